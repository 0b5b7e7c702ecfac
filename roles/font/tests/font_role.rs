//! The real font service in its sandbox, with the test as the broker and the renderers.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Once;

use contracts::{Face, Family, FontStyle, Fonts, Generic, font_control, fonts};
use dejavu::{sans, sans_mono, serif};
use ipc_core::process::{Child, Exit, Spawner};
use ipc_core::testing::Forgery;
use ipc_core::{Error, Role};

const ROOT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/font_role");
const MADE: &[&str] = &[concat!(env!("CARGO_TARGET_TMPDIR"), "/font_role/fonts")];
const ABSENT: &[&str] = &["/no/such/fonts"];

type Service = Role<font_control::Font>;
static ON_MADE: Service =
    Role::new("made", |broker| font::serve(broker, MADE)).policy(|| font::policy(MADE));
static ON_ABSENT: Service =
    Role::new("absent", |broker| font::serve(broker, ABSENT)).policy(|| font::policy(ABSENT));

ipc_core::register!(font::ROLE, ON_MADE, ON_ABSENT);

const REGULAR: FontStyle = FontStyle { weight: 400, is_italic: false };
const BOLD: FontStyle = FontStyle { weight: 700, is_italic: false };

/// Replaces text of the same length, in both encodings that a `name` table uses.
fn renamed(font: &[u8], from: &str, to: &str) -> Vec<u8> {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    let mut font = font.to_vec();
    for (from, to) in [(wide(from), wide(to)), (from.into(), to.into())] {
        let mut start = 0;
        while let Some(found) = font[start..].windows(from.len()).position(|it| it == from) {
            start += found + from.len();
            font[start - from.len()..start].copy_from_slice(&to);
        }
    }
    font
}

/// A font of three pieces.
fn padded() -> Vec<u8> {
    let padding = (0..2 * Fonts::PIECE).map(|index| (index % 251) as u8);
    renamed(serif::regular(), "DejaVu", "Padded").into_iter().chain(padding).collect()
}

fn make_fonts() {
    let directory = Path::new(MADE[0]);
    let _ = fs::remove_dir_all(ROOT);
    fs::create_dir_all(directory.join("deep")).unwrap();
    let mono = |name| renamed(sans_mono::regular(), "DejaVu Sans Mono", name);
    let files = [
        ("DejaVuSans.ttf", sans::regular().to_vec()),
        ("DejaVuSans-Bold.TTF", sans::bold().to_vec()),
        ("DejaVuSans-Oblique.ttf", sans::oblique().to_vec()),
        ("deep/unlike-its-family.ttf", mono("Only By Scanning")),
        ("arabic.ttf", mono("Noto Sans Arabic")),
        ("LiberationSerif.ttf", mono("Liberation Serif")),
        ("bitmaps.ttf", renamed(&mono("Without Outlines"), "glyf", "glyg")),
        ("padded.ttf", padded()),
        ("cut.ttf", sans::regular()[..300].to_vec()),
        ("empty.ttf", Vec::new()),
        ("../outside.ttf", mono("Outside The Wall")),
    ];
    files.iter().for_each(|(name, bytes)| fs::write(directory.join(name), bytes).unwrap());
    symlink("../outside.ttf", directory.join("outside.ttf")).unwrap();
    symlink("..", directory.join("deep/loop")).unwrap();
}

struct Running {
    child: Child,
    broker: font_control::Broker,
}

impl Running {
    fn start(spawner: Spawner, role: &Service) -> Self {
        static FONTS: Once = Once::new();
        FONTS.call_once(make_fonts);
        let (child, broker) = spawner.spawn(role).unwrap();
        Self { child, broker }
    }

    fn made() -> Self {
        Self::start(Spawner::processes(), &ON_MADE)
    }

    fn renderer(&self) -> Renderer {
        let (ours, theirs) = ipc_core::link::<fonts::Client>().unwrap();
        self.broker.admit(theirs).unwrap();
        Renderer(ours.open().unwrap())
    }
}

struct Renderer(fonts::Client);

impl Renderer {
    fn find(&self, name: &str, style: FontStyle) -> Option<Face> {
        self.0.find(Family::Named(name.into()), style).wait().unwrap()
    }

    fn fall_back(&self, character: char, language: &str) -> Option<String> {
        Some(self.0.fall_back(character, language.into(), REGULAR).wait().unwrap()?.family)
    }

    fn data(&self, face: &Face) -> Option<Vec<u8>> {
        let mut data = Vec::new();
        while data.len() < face.file.length as usize {
            let piece = self.0.read(face.file.number, data.len() as u32).wait().unwrap()?;
            data.extend_from_slice(&piece.map().unwrap());
        }
        Some(data)
    }
}

#[test]
fn a_face_comes_with_its_metrics_and_data_from_a_process_or_a_thread() {
    for spawner in [Spawner::processes(), Spawner::unsandboxed()] {
        let service = Running::start(spawner, &ON_MADE);
        let renderer = service.renderer();
        let italic = FontStyle { is_italic: true, ..REGULAR };
        let heavy = FontStyle { weight: u16::MAX, ..REGULAR };
        let faces = [
            (REGULAR, sans::regular()),
            (BOLD, sans::bold()),
            (heavy, sans::bold()),
            (italic, sans::oblique()),
        ];
        for (style, data) in faces {
            let face = renderer.find("dejavu SANS", style).unwrap();
            assert_eq!(face.family, "DejaVu Sans");
            assert_eq!(
                [face.metrics.ascent, face.metrics.descent].map(|em| em * 2048.),
                [1901., 483.]
            );
            assert!(renderer.data(&face).unwrap() == data, "{style:?}");
        }
        let large = renderer.find("Padded Serif", REGULAR).unwrap();
        assert!(renderer.data(&large).unwrap() == padded());
        drop(service.broker);
        assert_eq!(service.child.wait(), Exit::Success);
    }
}

#[test]
fn the_usual_names_resolve_to_a_family_with_the_same_metrics() {
    let service = Running::made();
    let renderer = service.renderer();
    let named = ["Times New Roman", "times", "Tinos"].map(|name| Family::Named(name.into()));
    for family in named.into_iter().chain([Family::Generic(Generic::Serif)]) {
        let face = renderer.0.find(family, BOLD).wait().unwrap().unwrap();
        assert_eq!(face.family, "Liberation Serif");
    }
    assert_eq!(renderer.find("Arial", REGULAR), None);
}

#[test]
fn a_family_is_found_by_its_own_name_and_never_by_a_path() {
    let service = Running::made();
    let renderer = service.renderer();
    assert!(renderer.find("Only By Scanning", REGULAR).is_some());
    for name in ["", "arabic.ttf", &format!("{}/arabic.ttf", MADE[0]), "Without Outlines"] {
        assert_eq!(renderer.find(name, REGULAR), None, "{name}");
    }
}

#[test]
fn fallback_prefers_a_family_made_for_the_script() {
    let service = Running::made();
    let renderer = service.renderer();
    assert_eq!(renderer.fall_back('ب', "").unwrap(), "Noto Sans Arabic");
    assert_eq!(renderer.fall_back('א', "").unwrap(), "DejaVu Sans");
    assert_eq!(renderer.fall_back('漢', ""), None);
}

#[test]
fn the_systems_cjk_fonts_give_each_language_its_regional_face() {
    let service = Running::start(Spawner::processes(), &font::ROLE);
    let renderer = service.renderer();
    if renderer.find("Noto Sans CJK HK", REGULAR).is_none() {
        return test_skip::skip("cjk-fonts", "Noto Sans CJK is not installed");
    }
    let cases = [
        ('直', "ja", "JP"),
        ('直', "ko", "KR"),
        ('直', "zh-Hant", "TC"),
        ('直', "zh-HK", "HK"),
        ('直', "en", "SC"),
        ('。', "ja", "JP"),
        ('か', "", "JP"),
        ('한', "", "KR"),
    ];
    for (character, language, region) in cases {
        let family = renderer.fall_back(character, language).unwrap();
        assert!(family.ends_with(region), "{character} in `{language}`: {family}");
    }
}

#[test]
fn a_link_out_of_the_directories_is_not_followed() {
    let service = Running::made();
    if !service.child.layers().has(ipc_core::sandbox::Layer::Landlock) {
        return test_skip::skip("landlock", "there is no Landlock");
    }
    assert_eq!(service.renderer().find("Outside The Wall", REGULAR), None);
    let unconfined = Running::start(Spawner::unsandboxed(), &ON_MADE);
    assert!(unconfined.renderer().find("Outside The Wall", REGULAR).is_some());
}

#[test]
fn a_system_without_fonts_has_no_answers() {
    let service = Running::start(Spawner::processes(), &ON_ABSENT);
    let renderer = service.renderer();
    assert_eq!((renderer.find("Arial", REGULAR), renderer.fall_back('a', "")), (None, None));
}

#[test]
fn a_renderer_reads_only_what_it_was_offered_and_within_its_budget() {
    let service = Running::made();
    let (greedy, other) = (service.renderer(), service.renderer());
    let face = greedy.find("Padded Serif", REGULAR).unwrap();
    assert_eq!(other.data(&face), None);
    let read = |offset| greedy.0.read(face.file.number, offset).wait().unwrap();
    assert!(read(u32::MAX).is_none());
    let sent: usize = std::iter::from_fn(|| read(0)).take(999).map(|piece| piece.len()).sum();
    assert_eq!(sent, Fonts::BUDGET as usize);
    assert!(other.data(&other.find("Padded Serif", REGULAR).unwrap()).is_some());
}

#[test]
fn a_renderer_that_breaks_the_protocol_ends_alone() {
    let service = Running::made();
    let (forger, honest) = (service.renderer(), service.renderer());
    Forgery::<Fonts>::named("Find").bytes(b"\xff").send(&forger.0).unwrap();
    assert!(matches!(forger.0.read(0, 0).wait(), Err(Error::Closed)));
    assert!(honest.find("DejaVu Sans", REGULAR).is_some());
}

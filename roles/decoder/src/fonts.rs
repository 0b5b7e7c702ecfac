//! The embedded fonts, for text in an SVG. None is read until a text needs it, so nothing warms up.

use dejavu::{sans, sans_mono, serif};
use resvg::usvg::{Font, FontData, FontFamily, FontKey, FontResolver, FontStyle};

type Face = fn() -> &'static [u8];

/// Regular, bold, slanted, and both, for each family. A [`FontKey`] is an index.
const FACES: [[Face; 4]; 3] = [
    [sans::regular, sans::bold, sans::oblique, sans::bold_oblique],
    [serif::regular, serif::bold, serif::italic, serif::bold_italic],
    [sans_mono::regular, sans_mono::bold, sans_mono::oblique, sans_mono::bold_oblique],
];

/// The lightest weight that is drawn bold, as in browsers.
const BOLD: u16 = 600;

#[derive(Clone, Copy)]
enum Family {
    Sans,
    Serif,
    Mono,
}

impl Family {
    fn like(family: &FontFamily) -> Option<Self> {
        use Family::{Mono, Sans, Serif};
        match family {
            FontFamily::Serif => Some(Serif),
            FontFamily::Monospace => Some(Mono),
            FontFamily::SansSerif | FontFamily::Cursive | FontFamily::Fantasy => Some(Sans),
            FontFamily::Named(name) => {
                let name = name.to_ascii_lowercase();
                [
                    ("mono", Mono),
                    ("courier", Mono),
                    ("sans", Sans),
                    ("serif", Serif),
                    ("times", Serif),
                ]
                .into_iter()
                .find_map(|(word, family)| name.contains(word).then_some(family))
            }
        }
    }

    fn face(self, font: &Font) -> FontKey {
        let (is_bold, is_slanted) = (font.weight() >= BOLD, font.style() != FontStyle::Normal);
        FontKey(self as u64 * 4 + u64::from(is_slanted) * 2 + u64::from(is_bold))
    }
}

pub(crate) struct Embedded;

impl FontResolver for Embedded {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        Some(font.families().iter().find_map(Family::like).unwrap_or(Family::Sans).face(font))
    }

    /// The sans family has the most characters, and its regular face most of all.
    fn select_fallback(&self, _: char, font: &Font, used: &[FontKey]) -> Option<FontKey> {
        [Family::Sans.face(font), FontKey(0)].into_iter().find(|face| !used.contains(face))
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        FACES.as_flattened().get(key.0 as usize).map(|face| FontData::new(face(), 0))
    }
}

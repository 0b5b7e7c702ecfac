//! The system's fonts, from a stand-in whose only face is a copy of the embedded monospace one.

use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use contracts::fonts::server::InOpen;
use contracts::{Face, Family, FontFile, FontMetrics, fonts};
use ipc_core::capability::SealedBytes;

use crate::services::Services;
use crate::tab::{Tab, page};

/// Bytes in a read, so few that the face takes several.
const PIECE: usize = 100_000;

/// Logs each question as a request. `Fatal` kills the first service that is asked for it.
pub(crate) fn serve(services: &Services, mut link: fonts::Server) {
    let data = dejavu::sans_mono::regular();
    let face = || Face {
        family: "Installed".into(),
        file: FontFile { number: 0, length: data.len() as u32 },
        index: 0,
        metrics: FontMetrics { ascent: 1.0, descent: 0.0, line_gap: 0.0 },
    };
    let is_new = |question: String| {
        let requests = &mut services.state.lock().requests;
        requests.push(question.clone());
        requests.iter().filter(|asked| **asked == question).count() == 1
    };
    while let Ok(call) = link.recv() {
        let _ = match call {
            InOpen::Find { family: Family::Named(name), reply, .. } => {
                if is_new(name.clone()) && name == "Fatal" {
                    let socket = link.as_fd().try_clone_to_owned().unwrap();
                    return UnixStream::from(socket).shutdown(Shutdown::Both).unwrap();
                }
                reply.send((name != "Absent").then(face))
            }
            InOpen::Find { reply, .. } => reply.send(None),
            InOpen::FallBack { character, language, reply, .. } => {
                is_new(format!("{character} {language}"));
                reply.send(Some(face()))
            }
            InOpen::Read { offset, reply, .. } => {
                reply.send(data[offset as usize..].chunks(PIECE).next().map(SealedBytes::new))
            }
        };
    }
}

fn with_fonts(html: &str) -> Tab {
    let setup = page(format!("<meta charset=utf-8>{html}"));
    setup.services.state.lock().fonts = Some(serve);
    setup.settle()
}

fn sample(families: &str) -> String {
    format!("<p style='font:20px {families};width:8ch;background:red'>Will it")
}

#[test]
fn the_first_installed_family_sets_the_text_and_its_ch() {
    let tab = with_fonts(&sample("Absent,Installed,Unneeded"));
    assert_eq!(tab.requests(), ["Absent", "Installed"]);
    assert!(tab.picture() == page(sample("monospace")).settle().picture());
    assert!(tab.picture() != page(sample("Absent,Installed")).settle().picture());
}

#[test]
fn a_service_that_died_is_asked_for_again() {
    let tab = with_fonts(&sample("Fatal"));
    assert_eq!(tab.requests(), ["Fatal", "Fatal"]);
    assert!(tab.picture() == page(sample("monospace")).settle().picture());
}

#[test]
fn generated_text_falls_back_with_one_question_for_its_script() {
    let html = "<style>p::before{content:'مرحبا'}</style><p lang=ar>✓";
    let tab = with_fonts(html);
    assert_eq!(tab.requests(), ["ا ar"]);
    assert!(tab.picture() != page(format!("<meta charset=utf-8>{html}")).settle().picture());
}

#[test]
fn a_service_that_keeps_dying_is_reported() {
    let setup = page(sample("Installed"));
    setup.services.state.lock().fonts = Some(|_, link| drop(link));
    let expected = "the picture lacks some system fonts, since the font service did not answer";
    assert_eq!(setup.settle().reported(), [expected]);
}

#[test]
fn a_renderer_waits_for_a_slow_service_and_stays_alive_until_it_is_stopped() {
    let setup = page(sample("Installed"));
    setup.services.state.lock().fonts = Some(|services, mut link| {
        let _unanswered = link.recv();
        services.state.lock().requests.push("asked".into());
        let _ = link.recv();
    });
    let mut tab = setup.open();
    while tab.requests().is_empty() {
        tab.ping();
    }
    (0..4).for_each(|_| tab.ping());
    assert_eq!(tab.services.state.lock().puts, 0, "it went on without the font");
    tab.link.stop().unwrap();
    tab.painted();
    assert!(matches!(tab.reports[..], [contracts::Report::Missing(_)]), "{:?}", tab.reports);
}

#[test]
fn text_that_no_font_has_is_reported_once_and_only_if_it_is_shown() {
    let reported = |html: &str| {
        page(format!("<meta charset=utf-8>{html}")).with(|it| it.scripts = true).settle().reported()
    };
    assert_eq!(reported("<p>漢漢<b>字</b>").len(), 1);
    assert_eq!(reported("<p>漢"), ["the picture lacks some text, since no font has U+6F22"]);
    assert_eq!(reported("<p>אב✓\u{200b}\u{e000}<i hidden>漢</i>"), [""; 0]);
    let measured = "<canvas id=c></canvas><script>x = c.getContext('2d'); x.measureText('国');";
    assert_eq!(reported(&format!("{measured}</script>")), [""; 0]);
    assert_eq!(reported(&format!("{measured} x.fillText('国', 9, 9)</script>")).len(), 1);
}

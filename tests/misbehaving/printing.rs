//! A renderer that gives another product than it was asked for, or an impossible one.

use contracts::{PageState, Printout, Progress};
use engine::Error;
use ipc_core::capability::SealedBytes;

use crate::rogue::*;
use crate::stage::Stage;
use crate::support::*;

pub(crate) fn print(rogue: &Rogue, sheets: u32) {
    let (pdf, page) = (SealedBytes::new(b"%PDF-"), PageState::new(Progress::Settled));
    rogue.broker.printed(Printout { pdf, sheets, is_cut_off: false, page }).unwrap();
    freeze();
}

pub(crate) fn paint(rogue: &Rogue) {
    let scene = open(rogue.grants.compositor());
    scene.put(0, dot()).unwrap();
    answer(scene.commit(vec![(0, CORNER)]));
    rogue.broker.painted(PageState::new(Progress::Settled)).unwrap();
    freeze();
}

#[track_caller]
fn assert_misbehaved(error: Error, expected: &str) {
    assert!(matches!(error, Error::Misbehaved("renderer", sent) if sent == expected), "{error:?}");
}

#[test]
fn a_pdf_that_nobody_asked_for_ends_only_its_own_tab_or_render() {
    let mut stage = Stage::set();
    assert_misbehaved(stage.play("print.1"), "a PDF for a tab");
    let render = stage.browser.engine.render(stage.serve("/rogue.print.1", Reply::ok("")), small());
    assert_misbehaved(render.wait().unwrap_err(), "a PDF in place of a picture");
    stage.assert_unharmed();
}

#[test]
fn a_print_takes_neither_a_picture_nor_an_impossible_number_of_sheets() {
    let mut stage = Stage::set();
    let print = |act: &str| {
        let url = stage.serve(&format!("/rogue.{act}"), Reply::ok(""));
        stage.browser.engine.print(url, small()).wait()
    };
    assert_eq!(print("print.2000").unwrap().sheets, Printout::MAX_SHEETS);
    for act in ["print.0", "print.2001", "print.4000000000"] {
        assert_misbehaved(print(act).unwrap_err(), "an impossible number of sheets");
    }
    assert_misbehaved(print("paint").unwrap_err(), "a picture in place of a PDF");
    stage.assert_unharmed();
}

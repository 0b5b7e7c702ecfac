//! What a hostile side can say on a swapchain's link, whose protocol is private.

use super::*;
use crate::Error;
use crate::testing::Forgery;

const BUFFERS: usize = 2;

const WHOLE: Rect = Rect { x: 0, y: 0, width: 8, height: 4 };

fn size() -> TileSize {
    TileSize::new(WHOLE.width, WHOLE.height).unwrap()
}

/// A real viewer, and the bare endpoint of its painter.
fn unchecked_painter() -> (swapchain::Painter, Viewer) {
    let memory = Shared::new(memory_for(size(), BUFFERS).unwrap()).unwrap();
    let (painter, link) = crate::link::<swapchain::Painter>().unwrap();
    (painter.open().unwrap(), ViewEnd { size: size(), memory, link }.open().unwrap())
}

#[track_caller]
fn assert_violation<T: std::fmt::Debug>(outcome: crate::Result<T>, reason: &str) {
    let Err(Error::Violation(violation)) = outcome else { panic!("it got through: {outcome:?}") };
    assert!(violation.to_string().contains(reason), "expected `{reason}` in: {violation}");
}

#[test]
fn presenting_a_buffer_that_the_viewer_holds_is_a_violation() {
    let (painter, mut viewer) = unchecked_painter();
    let _calls = [1, 1, 0].map(|buffer| painter.present(buffer, vec![WHOLE]));
    let _held = viewer.recv().unwrap();
    assert_violation(viewer.recv(), "it does not own buffer 1");
    assert_violation(viewer.recv(), "it does not own buffer 1");
}

#[test]
fn cancelling_a_frame_does_not_take_its_buffer_back() {
    let (painter, mut viewer) = unchecked_painter();
    let call = painter.present(0, vec![WHOLE]);
    let _held = viewer.recv().unwrap();
    drop(call);
    let _again = painter.present(0, vec![WHOLE]);
    assert_violation(viewer.recv(), "it does not own buffer 0");
}

#[test]
fn presenting_a_buffer_out_of_range_is_a_violation() {
    for buffer in [BUFFERS, MAX_BUFFERS, usize::MAX] {
        let (painter, mut viewer) = unchecked_painter();
        let _call = painter.present(buffer, vec![WHOLE]);
        assert_violation(viewer.recv(), &format!("it does not own buffer {buffer}"));
    }
}

#[test]
fn bad_damage_is_a_violation_and_an_honest_painter_cannot_send_it() {
    for (damage, reason) in [
        (vec![Rect { x: 1, ..WHOLE }], "outside the tile"),
        (vec![WHOLE, Rect { y: 1, ..WHOLE }], "outside the tile"),
        (vec![Rect { x: u32::MAX, width: 2, ..WHOLE }], "outside the tile"),
        (vec![Rect { y: 2, height: u32::MAX, ..WHOLE }], "outside the tile"),
        (vec![Rect { x: 9, width: 0, ..WHOLE }], "outside the tile"),
        (vec![WHOLE; MAX_DAMAGE + 1], "at most 16 damage rectangles"),
    ] {
        let (mut honest, _view_end) = pair(size(), 1).unwrap();
        assert!(matches!(honest.acquire().unwrap().present(&damage), Err(Error::Encode(_))));
        honest.acquire().unwrap().present(&[WHOLE; MAX_DAMAGE]).unwrap();

        let (painter, mut viewer) = unchecked_painter();
        let _call = painter.present(0, damage);
        assert_violation(viewer.recv(), reason);
    }
}

#[test]
fn releasing_a_frame_that_was_not_presented_is_a_violation() {
    let (mut painter, view_end) = pair(size(), 1).unwrap();
    let viewer = view_end.open().unwrap();
    painter.acquire().unwrap().present(&[WHOLE]).unwrap();
    Forgery::<Swapchain>::answer("Present", 2).send(&viewer).unwrap();
    assert_violation(painter.acquire(), "an answer to call 2, which awaits none");
}

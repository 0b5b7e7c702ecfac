//! What printing changes about pictures, with the real decoder in this process.

use contracts::Drawing;
use ipc_core::capability::SealedBytes;

use super::*;

const FIRST: PictureId = PictureId(0);

fn supply(pictures: &mut Pictures, bytes: &[u8]) -> Outbox {
    let mut outbox = Outbox::default();
    pictures.supply("https://a.test/".parse().unwrap(), "", bytes.into(), &mut outbox);
    outbox
}

fn decode(pictures: &mut Pictures, outbox: &mut Outbox) {
    while let Some(Effect::Decode(id, job)) = outbox.effects.pop_front() {
        let Job { bytes, viewport, scale, print_scale, .. } = job;
        let decoder::Bitmap { natural, size, pixels, svg, display_list } =
            decoder::decode(&bytes, Drawing { viewport, scale, print_scale, fonts: None }).unwrap();
        let pixels = SealedBytes::new(&pixels).map().unwrap();
        let display_list = display_list.as_deref().map(SealedBytes::new);
        let decoded = Decoded { natural, size, pixels, svg, display_list };
        pictures.all[id.0].take(decoded, &mut pictures.room_for_lists).unwrap();
    }
}

/// Shows an SVG of 10 pixels a side in a box of 20. Gives the width of its bitmap, and whether its
/// vector is whole.
fn show(mut pictures: Pictures, attribute: &str) -> (u32, Option<bool>) {
    let source = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 10 10'>\
        <circle r='5' {attribute}/></svg>"
    );
    let mut outbox = supply(&mut pictures, source.as_bytes());
    let mut shown = FIRST;
    for _ in 0..2 {
        decode(&mut pictures, &mut outbox);
        shown = pictures.fitted(FIRST, Size::new(20, 20).unwrap(), Scale::default(), &mut outbox);
    }
    let stand_in = shown.0.to_le_bytes();
    let is_whole = pictures.vector(&stand_in).map(|it| it.is_whole);
    (pictures.bitmap(&stand_in).unwrap().size().0, is_whole)
}

#[test]
fn a_printed_svg_is_drawn_again_with_more_pixels_only_if_it_cannot_be_shapes() {
    assert_eq!(show(Pictures::for_print(), ""), (20, Some(true)));
    assert_eq!(show(Pictures::for_print(), "filter='blur(1)'"), (60, Some(false)));
    assert_eq!(show(Pictures::default(), "filter='blur(1)'"), (20, None));
}

#[test]
fn an_svg_has_only_pixels_once_the_page_has_no_room_for_its_list() {
    assert_eq!(show(Pictures { room_for_lists: 9, ..Pictures::for_print() }, "").1, None);
}

#[test]
fn an_svg_that_loses_its_list_is_reported() {
    let svg = b"<svg xmlns='http://www.w3.org/2000/svg'><circle r='5'/></svg>";
    for (room_for_lists, expected) in [(MAX_LISTS, 0), (9, 1)] {
        let mut pictures = Pictures { room_for_lists, ..Pictures::for_print() };
        let mut outbox = supply(&mut pictures, svg);
        decode(&mut pictures, &mut outbox);
        pictures.vector(&FIRST.0.to_le_bytes());
        assert_eq!(pictures.gaps().count(), expected);
    }
}

#[test]
fn a_jpeg_is_known_by_its_first_bytes() {
    for (bytes, is_jpeg) in [(b"\xff\xd8\xff\xe0", true), (b"\x89PNG", false)] {
        let mut pictures = Pictures::for_print();
        supply(&mut pictures, bytes);
        assert_eq!(pictures.is_jpeg(&FIRST.0.to_le_bytes()), is_jpeg);
    }
}

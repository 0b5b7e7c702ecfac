//! Lists from the real decoder are painted and compared with its pixels. Hostile ones are refused.

use anyrender::ImageRenderer;
use anyrender_vello_cpu::VelloCpuImageRenderer;
use contracts::{Drawing, Scale, Size, SvgFace, SvgFonts};
use ipc_core::capability::SealedBytes;
use peniko::Blob;

use super::*;

/// A pixel differs if a channel is off by more than this. Edges are smoothed in different ways.
const TOLERANCE: u8 = 48;

const EVERY_STEP: &str = "<linearGradient id='a'>\
    <stop/><stop offset='1' stop-color='red'/></linearGradient>\
    <radialGradient id='b' href='#a' fx='.3'/><text y='30' x='5'>Hi</text>\
    <g opacity='.5'><path d='M5 5Q50 5 50 30C40 40 30 40 5 30z' fill='url(#a)' stroke='url(#b)' \
    stroke-dasharray='9 3'/></g>";

fn faces() -> [FontData; 1] {
    [FontData::new(Blob::new(std::sync::Arc::new(dejavu::sans::regular())), 0)]
}

fn svg(attributes: &str, body: &str) -> String {
    format!("<svg xmlns='http://www.w3.org/2000/svg' {attributes}>{body}</svg>")
}

fn decode(source: &[u8]) -> Option<decoder::Bitmap> {
    let (viewport, scale) = (Size::new(100, 60).ok(), Scale::try_from(4.0).unwrap());
    let drawing = |fonts| Drawing { viewport, scale, print_scale: Some(scale), fonts };
    let texts = decoder::decode(source, drawing(None)).ok()?.svg?.text;
    let file = dejavu::sans::regular();
    let fonts = SvgFonts {
        files: SealedBytes::new(file),
        faces: vec![SvgFace { file: 0..file.len(), index: 0 }],
        choices: texts.into_iter().map(|it| (it.clone(), vec![0; it.clusters.len()])).collect(),
    };
    decoder::decode(source, drawing(Some(fonts))).ok()
}

fn list_of(body: &str) -> Vec<u8> {
    decode(svg("", body).as_bytes()).unwrap().display_list.unwrap()
}

/// Premultiplied.
fn paint(vector: Vector, size: Size) -> Vec<u8> {
    let stretch = Affine::scale_non_uniform(size.width().into(), size.height().into());
    let mut pixels = vec![0; size.bytes()];
    VelloCpuImageRenderer::new(size.width(), size.height())
        .render(|scene| scene.append_scene(vector.scene, stretch), &mut pixels);
    pixels
}

/// How many pixels resvg has drawn, and how many of the scene's differ. `None` if it is not whole.
fn compare(bitmap: &decoder::Bitmap) -> Option<(usize, usize)> {
    let vector = Vector::read(bitmap.display_list.as_ref().unwrap(), &faces()).unwrap();
    let painted = paint(Some(vector).filter(|it| it.is_whole)?, bitmap.size);
    let expected = bitmap.pixels.as_chunks().0.iter().map(|&rgba| colour(rgba).premultiply());
    let expected = Vec::from_iter(expected.map(|it| it.to_rgba8().to_u8_array()));
    let pairs = expected.iter().zip(painted.as_chunks::<4>().0);
    let differing =
        pairs.filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > TOLERANCE));
    Some((expected.iter().filter(|it| it[3] > 0).count(), differing.count()))
}

#[track_caller]
fn assert_alike(attributes: &str, body: &str) {
    let bitmap = decode(svg(attributes, body).as_bytes()).unwrap();
    let (drawn, differing) = compare(&bitmap).expect(body);
    assert!(differing * 200 < drawn, "{differing} of {drawn} differ: {attributes} {body}");
}

#[test]
fn a_scene_is_placed_as_the_pixels_are() {
    for attributes in [
        "",
        "width='20' height='30'",
        "viewBox='5 5 20 20'",
        "viewBox='5 5 20 20' preserveAspectRatio='none'",
        "viewBox='5 5 20 20' preserveAspectRatio='xMaxYMax slice'",
    ] {
        assert_alike(attributes, "<path d='M8 2L40 9Q20 30 6 22z' transform='skewX(9)'/>");
    }
}

#[test]
fn fills_and_strokes_look_as_the_pixels_do() {
    for style in [
        "fill-rule='evenodd'",
        "stroke='red' stroke-width='9' paint-order='stroke'",
        "stroke='red' stroke-width='9' stroke-opacity='.5' stroke-linejoin='round'",
        "fill='none' stroke='red' stroke-width='9' stroke-linejoin='bevel' stroke-linecap='square'",
        "fill='none' stroke='red' stroke-width='9' stroke-miterlimit='9' stroke-linecap='round'",
        "fill='none' stroke='red' stroke-width='4' \
        stroke-dasharray='9 3 5' stroke-dashoffset='-40'",
    ] {
        assert_alike("", &format!("<path d='M50 8L65 52L25 22H75L35 52' {style}/>"));
    }
}

#[test]
fn gradients_look_as_the_pixels_do() {
    let stops = "<stop stop-color='red'/><stop offset='.8' stop-color='lime' stop-opacity='.1'/>";
    for (kind, attributes) in [
        ("linear", "gradientTransform='rotate(40)'"),
        ("linear", "x2='.3' spreadMethod='reflect'"),
        ("linear", "x2='30' gradientUnits='userSpaceOnUse' spreadMethod='repeat'"),
        ("radial", "fx='.3' fy='.4' fr='.1'"),
    ] {
        let gradient = format!("<{kind}Gradient id='a' {attributes}>{stops}</{kind}Gradient>");
        let shape = "<rect x='9' y='9' width='80' height='40' fill='url(#a)' fill-opacity='.7'/>";
        assert_alike("", &(gradient + shape));
    }
}

#[test]
fn groups_and_clips_look_as_the_pixels_do() {
    let clips = "<clipPath id='a' transform='translate(9)'><circle cx='20' cy='30' r='20'/>\
        <path d='M0 0h40v50H0zM9 9h9v9H9z' transform='translate(45)'/></clipPath>\
        <clipPath id='b' clip-path='url(#a)' clipPathUnits='objectBoundingBox'>\
        <path d='M0 0H1V1H0zM.2 .2H.8V.6H.2z' clip-rule='evenodd'/></clipPath>";
    let shapes =
        "<rect width='70' height='50'/><rect x='30' y='9' width='70' height='50' fill='red'/>";
    for attributes in [
        "opacity='.5'",
        "clip-path='url(#a)' transform='rotate(9)'",
        "clip-path='url(#b)' opacity='.6'",
    ] {
        assert_alike("", &format!("{clips}<g {attributes}>{shapes}</g>"));
    }
    let inner = svg("viewBox='0 0 60 60'", shapes).replace('<', "%3c");
    assert_alike("", &format!("<image x='20' width='40' height='40' href=\"data:,{inner}\"/>"));
}

#[test]
fn text_looks_as_the_pixels_do() {
    for body in [
        "<text x='50' y='30' text-anchor='middle' font-size='24'>\
        fix <tspan fill='red'>q\u{301}</tspan></text>",
        "<text x='9' y='20' dy='0 9' font-size='24' text-decoration='underline line-through'>\
        Wave</text>",
        "<text y='30' font-size='24' rotate='0 30' transform='rotate(9)scale(1.5 1)'>Wave</text>",
        "<path id='a' d='M5 50Q50 0 95 50' fill='none'/>\
        <text font-size='24'><textPath href='#a'>Wave</textPath></text>",
        "<text y='40' font-size='36' stroke='red' stroke-width='2'>Wave</text>",
    ] {
        assert_alike("", body);
    }
}

#[test]
fn a_line_is_one_run_and_each_glyph_stands_for_its_own_text() {
    let vector =
        Vector::read(&list_of("<text y='20'>fi q\u{301}q\u{ad}</text>"), &faces()).unwrap();
    let [_, RenderCommand::GlyphRun(run), _] = &vector.scene.commands[..] else { panic!() };
    let text_of = |id| vector.texts.iter().find(|it| it.1 == id).map(|it| &*it.2);
    let texts = Vec::from_iter(run.glyphs.iter().filter_map(|glyph| text_of(glyph.id)));
    assert_eq!((run.font_size, &texts[..]), (16.0, &["fi", " ", "q", "\u{301}", "q", " "][..]));
}

#[test]
fn a_picture_that_needs_its_pixels_has_text_that_paints_nothing() {
    let list = list_of("<text y='20' filter='blur(1)'>a</text><rect width='9' height='9'/>");
    let vector = Vector::read(&list, &faces()).unwrap();
    assert!(!vector.is_whole && vector.texts.len() == 1);
    assert!(paint(vector, Size::new(100, 60).unwrap()).iter().all(|&it| it == 0));
}

#[test]
fn a_face_or_a_glyph_that_was_not_lent_is_refused() {
    let read = |face, id, faces: &[FontData]| {
        let glyphs = vec![list::Glyph { id, place: [0.0; 2], text: "a".into() }];
        let run = GlyphRun { face, size: 9.0, variations: Vec::new(), colour: [0; 4], glyphs };
        let mut list = list::Writer::default();
        list.push(&Step::Text([0.01, 0.0, 0.0, 0.01, 0.0, 0.0], run)).unwrap();
        Vector::read(&list.finish(), faces).is_some()
    };
    let junk = [FontData::new(vec![0; 99].into(), 0)];
    assert!(read(0, 9, &faces()));
    assert!(!read(1, 9, &faces()) && !read(0, 60_000, &faces()) && !read(0, 9, &junk));
}

#[test]
fn a_damaged_list_is_refused_or_can_be_painted() {
    let (sound, mut random, mut painted) = (list_of(EVERY_STEP), fastrand::Rng::with_seed(1), 0);
    let numbers = [f32::NAN, f32::INFINITY, f32::MAX, 1e9, 9e4, 1e-9, 1e-38, 0.0, -1.0];
    for _ in 0..2000 {
        let (mut list, at) = (sound.clone(), random.usize(..sound.len() - 4));
        match random.u8(..3) {
            0 => list[at] = random.u8(..),
            1 => list.truncate(at),
            _ => list[at..at + 4].copy_from_slice(&random.choice(numbers).unwrap().to_le_bytes()),
        }
        if let Some(vector) = Vector::read(&list, &faces()) {
            paint(vector, Size::new(16, 16).unwrap());
            painted += 1;
        }
    }
    assert!((200..1800).contains(&painted), "{painted}");
}

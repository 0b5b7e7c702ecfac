//! Real decoders, forked from a zygote into their sandbox, with the test as the renderer.

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use contracts::decoding::broker::InWorking;
use contracts::display_list::{self, Step};
use contracts::{Drawing, Family, Generic, Scale, Sides, Size, Svg, SvgFace, SvgFonts, SvgGap};
use flate2::{Compression, write::GzEncoder};
use image::codecs::{gif::GifEncoder, jpeg::JpegEncoder};
use image::{DynamicImage, Frame, ImageEncoder, ImageFormat, RgbImage, Rgba, RgbaImage};
use ipc_core::capability::SealedBytes;
use ipc_core::process::{Exit, Spawner};

ipc_core::register!(decoder::ROLE);

const RED: Rgba<u8> = Rgba([255, 0, 0, 255]);
const BLUE: Rgba<u8> = Rgba([0, 0, 255, 255]);
const CLEAR: Rgba<u8> = Rgba([0; 4]);

static ZYGOTE: LazyLock<Spawner> =
    LazyLock::new(|| Spawner::processes().zygote(&[&decoder::ROLE]).unwrap());

/// The natural size and the pixels, or why there are none.
type Decoded = Result<((u32, u32), RgbaImage), String>;

fn ask(spawner: &Spawner, bytes: &[u8], drawing: Drawing) -> Result<contracts::Image, String> {
    let (child, idle) = spawner.spawn(&decoder::ROLE).unwrap();
    let answer =
        idle.decode(contracts::Encoded { bytes: SealedBytes::new(bytes), drawing }).unwrap().recv();
    assert_eq!(child.wait(), Exit::Success);
    match answer.unwrap() {
        InWorking::Broken(reason, _) => Err(reason.to_string()),
        InWorking::Decoded(image, _) => Ok(image),
    }
}

fn pixels(image: contracts::Image) -> RgbaImage {
    let ((width, height), pixels) = (image.size.into(), image.pixels.map().unwrap());
    assert_eq!(pixels.len(), image.size.bytes());
    RgbaImage::from_raw(width, height, pixels.to_vec()).unwrap()
}

fn decode_with(spawner: &Spawner, bytes: &[u8], viewport: Option<Size>) -> Decoded {
    let image = ask(spawner, bytes, Drawing { viewport, ..Drawing::default() })?;
    Ok((image.natural, pixels(image)))
}

fn facts(source: &str) -> Svg {
    ask(&ZYGOTE, source.as_bytes(), Drawing::default()).unwrap().svg.unwrap()
}

/// Draws text in the face that `choose` gives each cluster: 0 is sans, and 1 monospace.
fn lettered(source: &str, choose: fn(&str) -> u8) -> contracts::Image {
    let fonts = Some(fonts(source, choose));
    ask(&ZYGOTE, source.as_bytes(), Drawing { fonts, ..Drawing::default() }).unwrap()
}

fn fonts(source: &str, choose: fn(&str) -> u8) -> SvgFonts {
    let (sans, mono) = (dejavu::sans::regular(), dejavu::sans_mono::regular());
    let files = [sans, mono].concat();
    let faces = [0..sans.len(), sans.len()..files.len()].map(|file| SvgFace { file, index: 0 });
    let choices = facts(source).text.into_iter().map(|text| {
        let chosen = text.clusters.iter().map(|it| choose(it)).collect();
        (text, chosen)
    });
    SvgFonts { files: SealedBytes::new(&files), faces: faces.into(), choices: choices.collect() }
}

/// The pixels for each CSS pixel, and the steps but for segments. `W` is monospace, and `?` has no
/// face.
fn printed(body: &str) -> (u32, Vec<Step>) {
    let source = svg(40, 20, body);
    let drawing = Drawing {
        viewport: Size::new(40, 20).ok(),
        print_scale: Scale::try_from(3.0).ok(),
        fonts: Some(fonts(&source, |it| if it == "?" { u8::MAX } else { u8::from(it == "W") })),
        ..Drawing::default()
    };
    let (image, mut steps) = (ask(&ZYGOTE, source.as_bytes(), drawing).unwrap(), Vec::new());
    let list = image.display_list.unwrap().map().unwrap();
    display_list::read(&list, |step| {
        use Step::{Close, Cubic, Line, Move, Quad};
        let is_segment = matches!(step, Move(_) | Line(_) | Quad(_) | Cubic(_) | Close);
        steps.extend((!is_segment).then_some(step));
        Some(())
    })
    .unwrap();
    (image.size.width() / 40, steps)
}

/// Names each step, with a run's face and text. Transparent text is in brackets.
fn summary(steps: &[Step]) -> String {
    let names = steps.iter().map(|step| match step {
        Step::Text(_, run) => {
            let text = String::from_iter(run.glyphs.iter().map(|it| &*it.text));
            if run.colour[3] == 0 { format!("[{text}]") } else { format!("{}:{text}", run.face) }
        }
        other => format!("{other:?}").chars().take_while(|it| it.is_alphabetic()).collect(),
    });
    Vec::from_iter(names).join(" ")
}

fn decode(bytes: impl AsRef<[u8]>) -> Decoded {
    decode_with(&ZYGOTE, bytes.as_ref(), None)
}

/// Red on the left, and blue on the right.
fn flag(width: u32, height: u32) -> DynamicImage {
    RgbaImage::from_fn(width, height, |x, _| if x < width / 2 { RED } else { BLUE }).into()
}

fn encode(image: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn svg(width: u32, height: u32, body: &str) -> String {
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}'>{body}</svg>"
    )
}

fn embedding(bytes: impl AsRef<[u8]>) -> String {
    let escaped: String = bytes.as_ref().iter().map(|byte| format!("%{byte:02x}")).collect();
    svg(8, 8, &format!("<image width='8' height='8' href='data:image/png,{escaped}'/>"))
}

/// A GIF with one red pixel in the corner of a screen of this size.
fn gif_claiming(width: u16, height: u16) -> Vec<u8> {
    let mut gif = encode(&RgbaImage::from_pixel(1, 1, RED).into(), ImageFormat::Gif);
    gif[6..10].copy_from_slice([width.to_le_bytes(), height.to_le_bytes()].as_flattened());
    gif
}

#[track_caller]
fn assert_near(got: Rgba<u8>, expected: Rgba<u8>) {
    assert!(got.0.iter().zip(expected.0).all(|(a, b)| a.abs_diff(b) < 8), "{got:?}");
}

const FORMATS: [ImageFormat; 6] = {
    use ImageFormat::{Bmp, Gif, Ico, Jpeg, Png, WebP};
    [Png, Jpeg, Gif, WebP, Bmp, Ico]
};

#[test]
fn every_raster_format_decodes_in_a_fork_and_on_a_thread() {
    for spawner in [&ZYGOTE, &Spawner::unsandboxed()] {
        for format in FORMATS {
            let (natural, image) =
                decode_with(spawner, &encode(&flag(32, 16), format), None).unwrap();
            assert_eq!([natural, image.dimensions()], [(32, 16); 2], "{format:?}");
            assert_near(image[(2, 8)], RED);
            assert_near(image[(29, 8)], BLUE);
        }
    }
}

#[test]
fn a_png_can_do_without_its_last_chunk() {
    let png = encode(&flag(8, 8), ImageFormat::Png);
    assert_eq!(decode(&png[..png.len() - 12]).unwrap(), decode(&png).unwrap());
}

#[test]
fn alpha_is_not_premultiplied() {
    let faint = Rgba([255, 0, 0, 128]);
    let png = encode(&RgbaImage::from_pixel(1, 1, faint).into(), ImageFormat::Png);
    let svg = svg(1, 1, "<rect width='1' height='1' fill='red' fill-opacity='.5'/>");
    assert_eq!([png, svg.into()].map(|bytes| decode(bytes).unwrap().1[(0, 0)]), [faint; 2]);
}

#[test]
fn a_jpeg_is_turned_as_its_exif_says() {
    let quarter_turn = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new(&mut jpeg);
    encoder.set_exif_metadata(quarter_turn.to_vec()).unwrap();
    flag(32, 16).to_rgb8().write_with_encoder(encoder).unwrap();
    let (natural, image) = decode(jpeg).unwrap();
    assert_eq!([natural, image.dimensions()], [(16, 32); 2]);
    assert_near(image[(8, 2)], RED);
    assert_near(image[(8, 29)], BLUE);
}

#[test]
fn an_animation_gives_its_first_frame() {
    let mut gif = Vec::new();
    let frames = [RED, BLUE].map(|colour| Frame::new(RgbaImage::from_pixel(1, 1, colour)));
    GifEncoder::new(&mut gif).encode_frames(frames).unwrap();
    assert_eq!(decode(gif).unwrap().1[(0, 0)], RED);
}

#[test]
fn a_huge_or_very_long_image_is_shrunk_and_keeps_its_natural_size() {
    for (natural, size) in [((2900, 2900), (1450, 1450)), ((70_000, 1), (23_334, 1))] {
        let bytes = [0, 0, 255].repeat(natural.0 as usize * natural.1 as usize);
        let source = RgbImage::from_raw(natural.0, natural.1, bytes).unwrap();
        let (got, image) = decode(encode(&source.into(), ImageFormat::Png)).unwrap();
        assert_eq!((got, image.dimensions(), image[(size.0 - 1, 0)]), (natural, size, BLUE));
    }
}

#[test]
fn a_bomb_is_refused_by_its_header_with_the_limit_named() {
    let reason = decode(gif_claiming(65_535, 65_535)).unwrap_err();
    assert!(reason.contains("65535x65535") && reason.contains("67108864 pixels"), "{reason}");
    let reason = decode(gzip(&vec![b' '; 17 << 20])).unwrap_err();
    assert!(reason.contains("16 MiB"), "{reason}");
}

#[test]
fn what_is_no_image_is_broken_with_a_reason() {
    let long = format!("<{}></b>", "a".repeat(100_000));
    let inputs: [&[u8]; 6] =
        [b"", b"hello", b"<html/>", b"\x1f\x8b?", long.as_bytes(), &gif_claiming(0, 0)];
    let cut = FORMATS.map(|format| encode(&flag(32, 16), format)[..24].to_vec());
    for bytes in inputs.into_iter().chain(cut.iter().map(Vec::as_slice)) {
        assert!(!decode(bytes).unwrap_err().is_empty());
    }
}

#[test]
fn deep_nesting_is_broken_and_overflows_no_stack() {
    let nested = |depth| svg(1, 1, &("<g opacity='.9'>".repeat(depth) + &"</g>".repeat(depth)));
    assert!(decode(nested(200)).is_ok());
    assert!(decode(nested(100_000)).is_err());
}

#[test]
fn an_svg_is_drawn_in_the_size_wanted_within_the_limits() {
    for (natural, wanted, size) in [
        ((10, 5), None, (20, 10)),
        ((1000, 300), None, (1000, 300)),
        ((10, 5), Some((300, 150)), (300, 150)),
        ((10, 5), Some((10, 50)), (10, 50)),
        ((1_000_000_000, 1), None, (Size::MAX_SIDE, 1)),
        ((100_000, 50_000), None, (4096, 2048)),
    ] {
        let wanted = wanted.map(|size| Size::try_from(size).unwrap());
        let source = svg(natural.0, natural.1, "");
        let (got, image) = decode_with(&ZYGOTE, source.as_bytes(), wanted).unwrap();
        assert_eq!((got, image.dimensions()), (natural, size));
    }
}

#[test]
fn an_enlarged_svg_has_sharp_edges_gzipped_or_not() {
    let source = svg(2, 1, "<rect width='1' height='1' fill='red'/>");
    for bytes in [gzip(source.as_bytes()), format!("\u{feff}\n{source}").into()] {
        let (_, image) = decode_with(&ZYGOTE, &bytes, Size::new(200, 100).ok()).unwrap();
        assert_eq!([image[(99, 50)], image[(100, 50)]], [RED, CLEAR]);
    }
}

#[test]
fn an_svg_says_which_sides_it_has_and_takes_the_default_size_for_the_rest() {
    for (attributes, (width, height, ratio), natural) in [
        ("viewBox='0 0 24 24'", (None, None, Some(1.0)), (150, 150)),
        ("viewBox='0 0 2 1' height='1em' width='100%'", (None, Some(16.0), Some(2.0)), (32, 16)),
        ("viewBox='0 0 2 1' preserveAspectRatio='none'", (None, None, None), (300, 150)),
        ("width='1in'", (Some(96.0), None, None), (96, 150)),
    ] {
        let source = format!("<svg xmlns='http://www.w3.org/2000/svg' {attributes}/>");
        assert_eq!(facts(&source).sides, Sides { width, height, ratio }, "{attributes}");
        assert_eq!(decode(source).unwrap().0, natural, "{attributes}");
    }
}

#[test]
fn a_view_box_is_fitted_into_a_viewport_of_other_proportions_and_not_stretched() {
    let source = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 1 1' width='9' height='9'>\
        <rect width='1' height='1' fill='red'/></svg>";
    let (_, image) = decode_with(&ZYGOTE, source.as_bytes(), Size::new(30, 10).ok()).unwrap();
    assert_eq!([9, 10, 19, 20].map(|x| image[(x, 5)]), [CLEAR, RED, RED, CLEAR]);
}

#[test]
fn an_svg_with_text_asks_for_each_cluster_in_each_font() {
    let body = "<g xml:lang='ja' font-family='X, serif'>\
        <text y='9'>aa<tspan font-weight='bold'>e\u{301}漢</tspan></text></g>";
    let Svg { text, language, .. } = facts(&svg(60, 20, body));
    let asked = Vec::from_iter(text.iter().map(|it| (it.font.style.weight, it.clusters.join("|"))));
    assert_eq!(asked, [(400, " |a".into()), (700, " |e\u{301}|漢".into())]);
    assert_eq!(text[0].font.families, [Family::Named("X".into()), Family::Generic(Generic::Serif)]);
    assert_eq!(language, "ja");
}

#[test]
fn each_cluster_is_drawn_in_its_own_face_beside_ligatures_and_marks() {
    let at = |x, text| svg(90, 20, &format!("<text x='{x}' y='15'>{text}</text>"));
    let mixed = lettered(&at(0, "fi<![CDATA[<]]>W\u{301}"), |it| u8::from(it.starts_with('W')));
    assert_eq!(mixed.svg.as_ref().unwrap().gaps, []);
    let (mixed, sans) = (pixels(mixed), pixels(lettered(&at(0, "fi&lt;W\u{301}"), |_| 0)));
    let left = |image: &RgbaImage| image::imageops::crop_imm(image, 0, 0, 46, 40).to_image();
    assert!(left(&mixed) == left(&sans) && mixed != sans);
    assert!(left(&sans).pixels().any(|pixel| *pixel != CLEAR));
}

#[test]
fn a_letter_that_its_face_lacks_is_a_gap() {
    let image = lettered(&svg(60, 20, "<text y='15'>a漢</text>"), |_| 0);
    assert_eq!(image.svg.unwrap().gaps, [SvgGap::Glyphs]);
}

#[test]
fn more_text_than_fits_in_a_message_is_a_gap_and_not_an_error() {
    let texts = (0..100).map(|n| format!("<text y='9' font-family='a{n:0999}'>a</text>"));
    let image = lettered(&svg(9, 9, &String::from_iter(texts)), |_| 0);
    assert_eq!(image.svg.unwrap().gaps, [SvgGap::Glyphs]);
}

#[test]
fn what_browsers_draw_and_resvg_does_not_is_a_gap() {
    use SvgGap::{Animation, EmbeddedImage, ExternalFile, FontFace, ForeignObject, NewerCss};
    for (body, gap) in [
        (
            "<foreignObject><p xmlns='http://www.w3.org/1999/xhtml'/></foreignObject>",
            Some(ForeignObject),
        ),
        ("<foreignObject/>", None),
        ("<style>@font-face{src:url(data:,)}</style><text/>", Some(FontFace)),
        ("<style>@font-face{src:url(a.woff)}</style><text/>", None),
        ("<g font-size='2vw'/>", Some(NewerCss)),
        ("<g vector-effect='non-scaling-stroke'/>", Some(SvgGap::NonScalingStroke)),
        ("<image href='data:image/png,junk'/>", Some(EmbeddedImage)),
        ("<use href='icons.svg#a'/>", Some(ExternalFile)),
        ("<g><set/></g>", Some(Animation)),
        ("<g style='fill:var(--a)'/>", Some(NewerCss)),
        ("<g style='transform:rotate(9deg)'/>", Some(NewerCss)),
        ("<g style='text-transform:none;transform:scale(2)'/>", None),
    ] {
        assert_eq!(facts(&svg(9, 9, body)).gaps, Vec::from_iter(gap), "{body}");
    }
}

#[test]
fn an_svg_embeds_data_within_bounds() {
    let corner = |source: String| decode(source).unwrap().1[(1, 1)];
    let once = embedding(encode(&flag(8, 8), ImageFormat::Png));
    let twice = embedding(&once);
    assert_eq!([corner(once), corner(twice.clone())], [RED; 2]);
    assert_eq!(corner(embedding(twice)), CLEAR);
    for side in [8000, 65_535] {
        assert_eq!(corner(embedding(gif_claiming(side, side))), CLEAR);
    }
}

#[test]
fn an_svg_loads_no_file_even_where_no_sandbox_stops_it() {
    let bait = tempfile::NamedTempFile::with_suffix(".png").unwrap();
    flag(8, 8).save(&bait).unwrap();
    let path = bait.path().display();
    let source = svg(8, 8, &format!("<image width='8' height='8' href='{path}'/>"));
    for spawner in [&ZYGOTE, &Spawner::unsandboxed()] {
        assert_eq!(decode_with(spawner, source.as_bytes(), None).unwrap().1[(1, 1)], CLEAR);
    }
}

#[test]
fn an_svg_that_is_not_printed_has_no_display_list() {
    assert!(lettered(&svg(9, 9, "<circle r='5'/>"), |_| 0).display_list.is_none());
}

#[test]
fn a_printed_svg_is_shapes_and_glyphs_and_gets_no_more_pixels() {
    let nested = embedding(svg(8, 8, "<circle r='5'/>"));
    for (body, expected) in [
        ("<circle r='5' stroke='red'/>", "Fill Stroke"),
        ("<circle r='5' stroke='red' paint-order='stroke'/>", "Stroke Fill"),
        ("<line x2='9' y2='9' stroke='red'/><circle r='5' visibility='hidden'/>", "Stroke"),
        ("<circle r='5' opacity='.5'/>", "Push Fill Pop"),
        (
            "<clipPath id='a'><circle r='3'/></clipPath><circle r='5' clip-path='url(#a)'/>",
            "Push Fill Pop",
        ),
        (&nested, "Push Fill Pop"),
        ("<text y='15'>fit Wa<tspan visibility='hidden'>b</tspan></text>", "0:fit  1:W 0:a"),
        ("<text y='15' text-decoration='underline line-through'>a</text>", "Fill 0:a Fill"),
        ("<text y='15' stroke='red'>a</text>", "Fill Stroke [a]"),
        ("<text y='15'>a?</text>", "Fill Fill [a]"),
    ] {
        let (scale, steps) = printed(body);
        assert_eq!((scale, &*summary(&steps)), (1, expected), "{body}");
    }
}

#[test]
fn what_a_display_list_cannot_hold_is_printed_as_more_pixels_with_unseen_text() {
    let defs = "<mask id='mask'><circle r='5' fill='white'/></mask>\
        <pattern id='pattern' width='1' height='1'><circle r='5'/></pattern>\
        <clipPath id='union'><circle r='5'/><circle r='5' cx='2'/></clipPath>\
        <linearGradient id='light' color-interpolation='linearRGB'>\
        <stop/><stop offset='1'/></linearGradient>";
    let attributes = [
        "filter='blur(1)'",
        "mask='url(#mask)'",
        "fill='url(#pattern)'",
        "fill='url(#light)'",
        "clip-path='url(#union)'",
        "style='mix-blend-mode:multiply'",
        "stroke='red' stroke-dasharray='.00001'",
        "transform='translate(1e8)'",
    ];
    let others = [
        embedding(encode(&flag(8, 8), ImageFormat::Png)),
        "<g opacity='.9'>".repeat(99) + "<circle r='5'/>" + &"</g>".repeat(99),
        format!("<path id='a' d='M99 0{}'/>", "h1v1".repeat(999)) + &"<use href='#a'/>".repeat(250),
    ];
    for body in attributes.map(|it| format!("<circle r='9' {it}/>")).into_iter().chain(others) {
        let (scale, steps) = printed(&format!("{defs}{body}<text y='15'>ab</text>"));
        assert_eq!((scale, &*summary(&steps)), (3, "Pixels [ab]"), "{body:.99}");
    }
}

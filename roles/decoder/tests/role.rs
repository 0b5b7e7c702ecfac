//! Real decoders, forked from a zygote into their sandbox, with the test as the renderer.

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use contracts::Size;
use contracts::decoding::broker::InWorking;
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

fn decode_with(spawner: &Spawner, bytes: &[u8], wanted: Option<Size>) -> Decoded {
    let (child, idle) = spawner.spawn(&decoder::ROLE).unwrap();
    let answer =
        idle.decode(contracts::Encoded { bytes: SealedBytes::new(bytes), wanted }).unwrap().recv();
    assert_eq!(child.wait(), Exit::Success);
    match answer.unwrap() {
        InWorking::Broken(reason, _) => Err(reason.to_string()),
        InWorking::Decoded(image, _) => {
            let ((width, height), pixels) = (image.size.into(), image.pixels.map().unwrap());
            assert_eq!(pixels.len(), image.size.bytes());
            Ok((image.natural, RgbaImage::from_raw(width, height, pixels.to_vec()).unwrap()))
        }
    }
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
fn an_svg_is_drawn_to_cover_the_size_wanted_within_the_limits() {
    for (natural, wanted, size) in [
        ((10, 5), None, (20, 10)),
        ((1000, 300), None, (1000, 300)),
        ((10, 5), Some((300, 150)), (300, 150)),
        ((10, 5), Some((10, 50)), (100, 50)),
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
fn text_is_drawn_in_the_nearest_embedded_face() {
    let drawn = |style| {
        decode(svg(60, 20, &format!("<text y='15' style='{style}'>Will</text>"))).unwrap().1
    };
    let sans = drawn("font-family: sans-serif");
    assert!(sans.pixels().any(|pixel| *pixel != CLEAR));
    assert!(sans == drawn("font-family: Unheard Of"));
    for style in ["font-family: serif", "font-family: X, monospace", "font: bold 16px sans-serif"] {
        assert!(sans != drawn(style), "{style}");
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

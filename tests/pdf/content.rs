//! The text, the links and the drawing in a PDF.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage};

use super::{print, print_with};
use crate::support::{GREEN, RED, WHITE};

#[test]
fn text_is_read_back_once_however_it_is_drawn() {
    let body = "<p>Grüße, 1.234,50&nbsp;€ office Ω Ω\
        <p style='text-shadow:1px 1px red,0 0 4px blue'>shadow\
        <p style='-webkit-text-stroke:1px red'>stroke\
        <p style='background:linear-gradient(red,blue);background-clip:text;color:#0000'>clip\
        <p style=filter:blur(1px)>blur<p style=opacity:.5>faint\
        <p style=visibility:hidden>hidden<p style=text-indent:-9999px>aside\
        <p style=height:0;overflow:hidden>clipped<p><input value=field>\
        <ol><li>item</ol><svg height=30><text y=20>chart</text></svg>\
        <iframe srcdoc=inner height=40 style=display:block></iframe>";
    let Some(pdf) = print(body) else { return };
    let expected =
        "Grüße, 1.234,50 € office Ω Ω shadow stroke clip blur faint field 1. item chart inner";
    assert_eq!(pdf.sheets().join(" "), expected);
    let fonts = pdf.tool(&["pdffonts", "a.pdf"]);
    // Each is embedded, a subset, and mapped to Unicode.
    assert!(fonts.lines().skip(2).all(|it| it.contains("yes yes yes")), "{fonts}");
}

#[test]
fn links_lead_only_to_the_web_to_mail_and_into_the_document() {
    let body = "<title>Invoice\n(7)</title><a href=https://a.example/x>w<b>eb</b></a> <a href=mailto:m@a.example>m</a>\
        <a href=http://b.example style=display:block>box</a> <a href=javascript:1>j</a> <a href=other.html>f</a>\
        <a href=file:///etc/passwd>f</a> <a href=data:,x>d</a> <a href=smb://c.example/>s</a>\
        <a href=#end>in</a> <a href=#nowhere>no</a><p id=end style=break-before:page>end";
    let Some(pdf) = print(body) else { return };
    let urls = pdf.tool(&["pdfinfo", "-url", "a.pdf"]);
    let urls = Vec::from_iter(urls.lines().skip(1).filter_map(|it| it.split(' ').next_back()));
    assert_eq!(urls, ["https://a.example/x", "mailto:m@a.example", "http://b.example/"]);
    let objects = pdf.tool(&["qpdf", "--json", "--json-key=qpdf", "a.pdf"]);
    assert_eq!(objects.matches(r#""/Subtype": "/Link""#).count(), 4);
    let linked = pdf.tool(&["pdftohtml", "-stdout", "a.pdf"]);
    assert!(linked.contains(r#"#2">in"#), "{linked}");
    assert!(pdf.tool(&["pdfinfo", "a.pdf"]).contains(" Invoice (7)\n"));
}

#[test]
fn shapes_gradients_and_svg_take_no_pixels() {
    let body = "<style>p,svg{display:block;width:99px;height:40px}</style>\
        <p style=background:green;border-radius:9px><p style='background:linear-gradient(90deg,red 50%,#0000)'>\
        <p style='box-shadow:inset 0 0 0 9px green'></p><svg><circle cx=20 cy=20 r=20 fill=green /></svg>\
        <img src=\"data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='40' height='40'>\
        <path d='M0 0H40V40z' fill='red'/></svg>\">";
    let Some(pdf) = print(body) else { return };
    let places = [(50, 20), (0, 0), (9, 60), (4, 100), (50, 100), (20, 140), (35, 165), (5, 195)];
    let picture = pdf.picture(1);
    assert_eq!(
        places.map(|(x, y)| picture.at(x, y)),
        [GREEN, WHITE, RED, GREEN, WHITE, GREEN, RED, WHITE]
    );
    // A fade to nothing passes through no grey.
    assert_eq!(picture.at(75, 60)[0], 255);
    assert_eq!(pdf.images(), [""; 0]);
}

#[test]
fn an_svgs_gradient_fades_through_the_colour_of_its_clear_stop() {
    let body = "<svg><linearGradient id=g><stop stop-color=red /><stop offset=1 stop-color=blue stop-opacity=0 />\
        </linearGradient><rect width=100 height=40 fill=url(#g) /></svg>";
    let Some(pdf) = print(body) else { return };
    let [red, green, blue, _] = pdf.picture(1).at(50, 20);
    assert!(red.abs_diff(blue) < 9 && blue > green + 50, "{red} {green} {blue}");
}

#[test]
fn a_photo_is_encoded_anew_at_the_size_that_print_needs() {
    let mut jpeg = Vec::new();
    JpegEncoder::new(&mut jpeg)
        .encode_image(&RgbImage::from_pixel(600, 600, Rgb([0, 128, 0])))
        .unwrap();
    jpeg.extend(b"what the page put here");
    let url = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg));
    let Some(pdf) = print(&format!("<img width=50 src={url}>")) else { return };
    assert_eq!(pdf.images(), ["jpeg 150x150"]);
    assert!(pdf.picture(1).at(25, 25)[1].abs_diff(128) < 4);
    let bytes = std::fs::read(pdf.scratch.path("a.pdf")).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("what the page"));
}

#[test]
fn a_filter_changes_the_colours_of_a_photo_and_of_an_svg() {
    let mut jpeg = Vec::new();
    JpegEncoder::new(&mut jpeg)
        .encode_image(&RgbImage::from_pixel(40, 40, Rgb([255, 127, 255])))
        .unwrap();
    let url = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg));
    let body = format!(
        "<style>img,svg{{display:block;filter:invert(1)}}</style>\
        <img src={url}><svg height=40><rect width=40 height=40 fill=cyan /></svg>"
    );
    let Some(pdf) = print(&body) else { return };
    let picture = pdf.picture(1);
    let (photo, svg) = (picture.at(20, 20), picture.at(20, 60));
    assert!(photo.iter().zip(GREEN).all(|(own, wanted)| own.abs_diff(wanted) < 4), "{photo:?}");
    assert_eq!(svg, RED);
    assert_eq!(pdf.images(), ["image 40x40"]);
}

#[test]
fn a_font_that_cannot_be_embedded_is_reported() {
    let mut font = dejavu::sans_mono::regular().to_vec();
    let entry = font.windows(4).position(|tag| tag == b"glyf").unwrap();
    let number =
        |at: usize| u32::from_be_bytes(font[entry + at..][..4].try_into().unwrap()) as usize;
    let glyphs = number(8)..number(8) + number(12);
    font[glyphs].fill(0xff);
    let url = format!("data:font/ttf;base64,{}", BASE64_STANDARD.encode(font));
    let page = format!(
        "<style>@font-face{{font-family:f;src:url({url})}}</style>a <span style=font-family:f>b"
    );
    let Some(pdf) = print_with(&page, &[]) else { return };
    assert_eq!(pdf.sheets(), ["a"]);
    assert!(pdf.said.contains("cannot be embedded"), "{}", pdf.said);
}

#[test]
fn an_empty_page_is_one_sheet_and_the_same_page_gives_the_same_bytes() {
    let Some(pdf) = print_with("", &[]) else { return };
    assert_eq!(pdf.sheets(), [""]);
    let page = "<h1 style='box-shadow:0 0 9px red'>a <i>b</i> <a href=http://a.example>c</a>";
    let [first, second] =
        [(); 2].map(|()| std::fs::read(print(page).unwrap().scratch.path("a.pdf")).unwrap());
    assert!(first == second);
}

//! The paper, its margins, and what is said of print CSS that we lack.

use serde_json::Value;

use super::{SMALL, numbered, print, print_with};
use crate::support::{GREEN, RED, Scratch, WHITE};

#[test]
fn the_paper_is_the_commands_or_else_the_pages_or_else_a4() {
    let cases: [(_, &[&str], _); _] = [
        ("", &[], [595, 842]),
        ("@page{size:letter landscape}", &[], [792, 612]),
        (
            ":root{--a:A5}@media print{@page{size:var(--a)}}@media screen{@page{size:A3}}",
            &[],
            [420, 595],
        ),
        ("@page{size:A3}", &["--paper=4in 6in"], [288, 432]),
        ("@page{size:landscape}", &["--paper=letter"], [792, 612]),
        ("@page{size:A3}", &["--css=@page{size:legal}"], [612, 1008]),
    ];
    for (css, words, expected) in cases {
        let Some(pdf) = print_with(&format!("<style>{css}</style>a"), words) else { return };
        let facts = pdf.tool(&["pdfinfo", "a.pdf"]);
        let size = Vec::from_iter(facts.split("Page size:").nth(1).unwrap().split_whitespace());
        assert_eq!(
            [size[0], size[2]].map(|it| it.parse::<f64>().unwrap().round() as u32),
            expected
        );
        assert_eq!(pdf.said, "", "{css}");
    }
}

#[test]
fn margins_hold_page_numbers_and_differ_by_sheet() {
    let css = "<style>@page{counter-increment:page;margin:40px 20px;background:red;@bottom-center{content:counter(page)'/'counter(pages)}\
        @top-right{content:'Head'}}@page:first{margin-top:100px;@top-right{content:none}}\
        @page:left{@top-right{content:'Left'}}body{background:green}*{margin:0}</style>";
    let Some(pdf) = print(&format!("{css}{}", numbered("<p>a#", 20))) else { return };
    assert_eq!(pdf.ends(), ["a1-1/3", "Left-2/3", "Head-3/3"]);
    assert!(pdf.sheets()[1].starts_with("Left a9 ") && pdf.sheets()[2] == "Head a20 3/3");
    let (first, last) = (pdf.picture(1), pdf.picture(3));
    assert_eq!(
        [(200, 98), (200, 102), (18, 150), (378, 150)].map(|(x, y)| first.at(x, y)),
        [RED, GREEN, RED, GREEN]
    );
    assert_eq!([42, 258, 262].map(|y| last.at(100, y)), [GREEN, GREEN, RED]);
}

#[test]
fn media_queries_see_print_on_the_default_paper() {
    let body = "<style>p{display:none}@media print{#a{display:block}}@media screen{#b{display:block}}\
        @media(min-width:700px){#c{display:block}}@media(max-width:500px){#d{display:block}}</style>\
        <p id=a>print<p id=b>screen<p id=c>wide<p id=d>narrow";
    let Some(pdf) = print(body) else { return };
    assert_eq!(pdf.sheets(), ["print wide"]);
}

#[test]
fn a_wide_page_is_shrunk_to_fit() {
    let body = "<p style='width:400px;height:100px;background:green;border-right:100px solid red'>";
    let Some(pdf) = print(body) else { return };
    let picture = pdf.picture(1);
    assert_eq!(
        [(318, 78), (398, 78), (200, 82)].map(|(x, y)| picture.at(x, y)),
        [GREEN, RED, WHITE]
    );
}

#[test]
fn a_wide_page_that_runs_from_the_right_is_shrunk_too() {
    let body = "<html dir=rtl><p style=width:500px;display:flex;justify-content:space-between><i>a</i><i>b</i>";
    let Some(pdf) = print(body) else { return };
    assert_eq!(pdf.sheets(), ["b a"]);
}

#[test]
fn a_fixed_box_shows_in_the_margins() {
    let body = "<style>@page{margin:40px}i{position:fixed}</style><i style=top:-30px>H</i><i style=bottom:-30px>F</i>\
        <i style=right:100%>drawer</i><p>a<p style=break-before:page>b";
    let Some(pdf) = print(body) else { return };
    assert_eq!(pdf.sheets(), ["H a F", "H b F"]);
}

#[test]
fn what_a_pdf_lacks_is_reported() {
    for (body, report) in [
        ("<p style=page:cover>a", "a named `@page`"),
        ("<style>@page{size:1mm}</style>", "a `size` of `@page`"),
        ("<style>@page{marks:crop}</style>", "`marks: crop`"),
        ("<style>@page{@top-left{content:string(title)}}</style>", "`content: string(title)`"),
        (
            "<style>@page:first{margin:50px}</style><p style=break-after:page>a<p>b",
            "different widths",
        ),
        ("<p style=margin-left:2000px>far", "too wide for the paper"),
        ("<html dir=rtl><p style=margin-right:2000px>far", "too wide for the paper"),
        ("<canvas width=2000 height=9></canvas>", "too wide for the paper"),
        ("<p style=overflow:auto;height:20px>a<br>b", "has to be scrolled"),
        ("<p style=position:fixed;top:310px>a", "fixed box that reaches off"),
        ("<p>a<p style=break-before:page;margin-top:-20px>b", "a forced break between boxes"),
        (
            "<style>a::after{content:target-counter(attr(href),page)}</style><a href=#>a</a>",
            "target-counter",
        ),
        ("<style>@page{counter-increment:page 2}</style>", "a counter that"),
        ("<style>@page{page-orientation:rotate-left}</style>", "page-orientation"),
        ("<style>@page{width:99px}</style>", "a `width` or a `height`"),
        ("<style>@page:left{size:A5}</style>", "different sizes"),
        ("<style>@page{margin:190px}</style>", "leave no room"),
        ("<p style=height:999px><p style=columns:2>a", "column-count"),
    ] {
        let Some(pdf) = print_with(&format!("{SMALL}{body}"), &[]) else { return };
        assert!(pdf.said.contains(report), "{body}: {}", pdf.said);
    }
}

#[test]
fn a_page_selector_that_we_lack_is_reported_and_the_rest_of_its_list_applies() {
    let body = "<style>@page :nth(2), :first{@top-left{content:'Head'}}@page{margin:40px}</style>a";
    let Some(pdf) = print_with(&format!("{SMALL}{body}"), &[]) else { return };
    assert!(pdf.said.contains("`@page :nth()`"), "{}", pdf.said);
    assert_eq!(pdf.sheets(), ["Head a"]);
}

#[test]
fn a_documents_own_counter_in_a_margin_is_reported() {
    let body = "<style>@page{margin:40px;@top-left{content:counter(part)}}</style>\
        <p style=counter-increment:part>a";
    let Some(pdf) = print_with(&format!("{SMALL}{body}"), &[]) else { return };
    assert!(pdf.said.contains("a counter other than `page` and `pages`"), "{}", pdf.said);
}

#[test]
fn a_job_can_be_a_pdf_and_options_that_do_not_fit_are_refused() {
    let scratch = Scratch::new();
    scratch
        .write("jobs", r#"{"html":"<p style=break-after:page>a<p>b","format":"pdf","paper":"A5"}"#);
    let record =
        scratch.run(&["render", "--list=jobs", "-o", "out", "--json", "--size=9x9"]).succeeds();
    let record: Value = serde_json::from_str(&record).unwrap();
    assert_eq!((&record["sheets"], &record["complete"]), (&2.into(), &true.into()));
    let path = record["output"].as_str().unwrap();
    assert!(
        path.ends_with(".pdf") && std::fs::read(scratch.path(path)).unwrap().starts_with(b"%PDF-")
    );
    for (output, option, cause) in [
        ("a.png", "--paper=A4", "only PDF has a paper"),
        ("a.pdf", "--paper=A9", "expected A4"),
        ("a.pdf", "--selector=p", "`selector` is only for pictures"),
    ] {
        scratch.run(&["render", "a.html", "-o", output, option]).fails_with(2, cause);
    }
}

//! Where one sheet ends and the next begins.

use super::{SMALL, numbered, print, print_with};
use crate::support::{GREEN, RED, WHITE};

#[test]
fn each_rule_moves_a_break_as_css_says() {
    let [ten, thirteen, fourteen] = [10, 13, 14].map(|count| numbered("<p>a#</p>", count));
    let lines = |count| numbered("b#<br>", count);
    let cases: [(String, &[&str]); _] = [
        (numbered("<p>a#", 31), &["a1-a15", "a16-a30", "a31"]),
        (format!("<p style=height:5px></p>{}", numbered("<p>a#", 16)), &["a1-a14", "a15-a16"]),
        ("<p>a<p style=break-before:page>b<p style=page-break-before:always>c".into(), &["a", "b", "c"]),
        ("<div><p style=break-before:page>a</div><div><p style=break-after:page>b</div><p style=break-after:page>c".into(), &["a-b", "c"]),
        ("<p>a<div style=break-before:page><p>b<p>c</div>".into(), &["a", "b-c"]),
        ("<p>a<p style=break-before:right>b<p style=break-before:left>c".into(), &["a", "", "b", "c"]),
        (format!("{ten}<div style=break-inside:avoid>{}</div>", lines(6)), &["a1-a10", "b1-b6"]),
        (format!("<div style=break-inside:avoid>{}</div>", lines(20)), &["b1-b15", "b16-b20"]),
        (format!("{fourteen}<p style=break-after:avoid>h<p>x"), &["a1-a14", "h-x"]),
        (format!("{fourteen}<p>h<p style=break-before:avoid>x"), &["a1-a14", "h-x"]),
        (format!("{fourteen}<p>{}", lines(4)), &["a1-a14", "b1-b4"]),
        (format!("{ten}<p>{}", lines(6)), &["a1-b4", "b5-b6"]),
        (format!("{ten}<p style=widows:1>{}", lines(6)), &["a1-b5", "b6"]),
        (format!("{thirteen}<p style=orphans:3>{}", lines(6)), &["a1-a13", "b1-b6"]),
        (numbered("<p style=break-after:avoid>a#", 16), &["a1-a15", "a16"]),
        (format!("{ten}<table><tr><td>{}</table>", lines(6)), &["a1-a10", "b1-b6"]),
        (format!("{ten}<table><tr><td>{}</table>", lines(18)), &["a1-b5", "b6-b18"]),
        (format!("{thirteen}<table><tr><td rowspan=3 valign=top width=50>s<td>x<tr><td>y<tr><td>z</table>"), &["a1-a13", "s-z"]),
        (format!("{ten}<table style=display:block><tr><td>{}</table>", lines(6)), &["a1-a10", "b1-b6"]),
        (format!("<style>table::before{{content:''}}</style>{ten}<table><tr><td>{}</table>", lines(6)), &["a1-a10", "b1-b6"]),
        (format!("<div>{}<p>x</div>", lines(16)), &["b1-b14", "b15-x"]),
        (format!("<p style=float:left>{}</p><p style=break-before:page>x", lines(3)), &["b1-b3", "x"]),
        (numbered("<div style=break-after:page><p style=float:left>a#</div>", 2), &["a1", "a2"]),
        (format!("<p>a<table><thead><td>H<tbody><td>{}</table>", lines(15)), &["a-H", "b1-b15"]),
        ("<table><tr><td>a<tr style=break-before:page><td>b</table>".into(), &["a", "b"]),
        (format!("<p style=height:290px>a<p style=margin-top:50px>{}", lines(15)), &["a", "b1-b15"]),
        (numbered("<p style=height:100vh>a#", 2), &["a1", "a2"]),
    ];
    for (body, expected) in cases {
        let Some(pdf) = print(&body) else { return };
        assert_eq!(pdf.ends(), expected, "{body}");
    }
}

#[test]
fn lines_side_by_side_are_each_whole_on_one_sheet() {
    let body = format!(
        "<div style=display:flex;gap:99px><p>{}<p style=line-height:23px;padding-top:7px>{}</div>",
        numbered("a#<br>", 60),
        numbered("b#<br>", 60)
    );
    let Some(pdf) = print(&body) else { return };
    let text = pdf.sheets().join(" ");
    for column in ["a", "b"] {
        let words = text.split(' ').filter(|word| word.starts_with(column));
        assert_eq!(String::from_iter(words), numbered(&format!("{column}#"), 60));
    }
    let places = pdf.tool(&["pdftotext", "-tsv", "a.pdf", "-"]);
    for word in
        places.lines().map(|line| Vec::from_iter(line.split('\t'))).filter(|it| it[0] == "5")
    {
        let [top, height] = [word[7], word[9]].map(|it| it.parse::<f64>().unwrap() / 0.75);
        assert!(top >= 0.0 && top + height <= 300.0, "{word:?}");
    }
}

#[test]
fn an_image_moves_whole_and_a_broken_box_goes_on_to_the_end_of_its_sheet() {
    let body = "<div style=background:green><p style=height:200px>a</p>\
        <canvas width=50 height=150 style=display:block;background:red></canvas></div>";
    let Some(pdf) = print(body) else { return };
    let (first, second) = (pdf.picture(1), pdf.picture(2));
    assert_eq!([first.at(20, 250), first.at(20, 298)], [GREEN; 2]);
    assert_eq!([1, 148, 152].map(|y| second.at(20, y)), [RED, RED, WHITE]);
}

#[test]
fn a_tables_head_and_foot_are_on_each_of_its_sheets() {
    let table = |rows: &str| {
        format!(
            "<table><thead style=background:green><th width=99>H<tfoot><td>F<tbody>{rows}</table><p>end"
        )
    };
    let Some(pdf) = print(&table(&numbered("<tr><td>r# ", 27))) else { return };
    let rows = |from, to| String::from_iter((from..=to).map(|row| format!("r{row} ")));
    let expected = [(1, 13, ""), (14, 26, ""), (27, 27, " end")];
    assert_eq!(
        pdf.sheets(),
        expected.map(|(from, to, rest)| format!("H {}F{rest}", rows(from, to)))
    );
    assert_eq!([10, 30].map(|y| pdf.picture(2).at(95, y)), [GREEN, WHITE]);

    let tall = format!("<tr><td>r<tr><td>{}<tr><td>s", numbered("b#<br>", 15));
    assert_eq!(print(&table(&tall)).unwrap().ends(), ["H-F", "b1-b15", "H-end"]);
}

#[test]
fn collapsed_borders_start_with_the_repeated_head_and_end_with_the_last_row() {
    let css = "<style>table{border-collapse:collapse}table,td{border:4px solid green}td{height:80px}</style>";
    let Some(pdf) = print(&format!(
        "{css}<table width=99><thead><td style=height:20px>H<tbody>{}",
        numbered("<tr><td>r#", 9)
    )) else {
        return;
    };
    let second = pdf.picture(2);
    assert_eq!([(50, 1), (1, 100), (1, 295)].map(|(x, y)| second.at(x, y)), [GREEN, GREEN, WHITE]);
}

#[test]
fn a_repeated_foot_lies_over_nothing_and_takes_nothing_else_along() {
    let (left, right) = (numbered("a#<br>", 20), numbered("b#<br>", 20));
    let body = format!(
        "<table><td valign=top width=99>{left}<td style=padding-top:11px>{right}<tfoot><td><td>F</table>"
    );
    let Some(pdf) = print(&body) else { return };
    let places = pdf.tool(&["pdftotext", "-tsv", "-l", "1", "a.pdf", "-"]);
    let words = Vec::from_iter(places.lines().map(|line| Vec::from_iter(line.split('\t'))));
    let top = |word: &Vec<&str>| word[7].parse::<f64>().unwrap() / 0.75;
    let foot = top(words.iter().find(|it| it[11] == "F").unwrap());
    assert!(
        words.iter().filter(|it| it[11].starts_with('b')).all(|it| top(it) < foot - 19.0),
        "{places}"
    );

    let rows = numbered("<tr><td>r#", 20);
    let stamped = format!(
        "{SMALL}<i style=position:absolute;top:0;right:0>PAID</i><table width=400><thead><td>H<tbody>{rows}"
    );
    let pdf = print_with(&stamped, &[]).unwrap();
    assert_eq!(pdf.sheets().concat().matches("PAID").count(), 1);
    assert!(pdf.said.contains("with something else over it"), "{}", pdf.said);
}

#[test]
fn a_page_with_more_clips_than_one_drawing_has_keeps_them_all() {
    let cell = "<td><div style=overflow:hidden;height:20px;width:20px>#<br><br>hidden</div>";
    let rows = numbered(&format!("<tr>{}", cell.repeat(12)), 300);
    let body = format!(
        "<body style=background:white><table><thead><th style=background:green width=99>H<tbody>{rows}</table>"
    );
    let Some(pdf) = print(&body) else { return };
    let sheets = pdf.sheets();
    assert!(
        sheets.len() == 22 && sheets.iter().all(|it| it.starts_with('H') && !it.contains("hidden"))
    );
    assert_eq!(pdf.picture(22).at(95, 10), GREEN);
}

#[test]
fn a_fixed_box_is_on_every_sheet_in_its_place_in_the_stack() {
    let body = "<style>i{position:fixed;right:0;width:50px;height:20px}</style>\
        <i style=bottom:0;background:green>F</i><i style=top:0;z-index:-1;background:green></i>\
        <p style=background:red>a<p style=background:red;break-before:page>b";
    let Some(pdf) = print(body) else { return };
    assert_eq!(pdf.sheets(), ["a F", "b F"]);
    assert_eq!([10, 290].map(|y| pdf.picture(2).at(390, y)), [RED, GREEN]);
}

#[test]
fn an_endless_page_ends_at_the_limit_on_sheets_and_is_incomplete() {
    let Some(pdf) = print_with(&format!("{SMALL}<p style=height:9999999px>a"), &[]) else { return };
    assert_eq!(pdf.sheets().len(), 2000);
    assert_eq!(pdf.said, "warning: the PDF ends at its limit of 2000 sheets\n");
    pdf.scratch.run(&["render", "a.html", "-o", "b.pdf", "--fail"]).fails_with(1, "incomplete");
}

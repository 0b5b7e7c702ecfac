//! PDFs, read back with poppler and checked with qpdf.

mod breaks;
mod content;
mod paper;

use std::process::Command;

use crate::support::{ALLOW, Picture, Scratch};

/// Sheets of 400x300 CSS pixels with no margins, and lines of 20. So each sheet takes 15 lines.
const SMALL: &str = "<!doctype html><meta charset=utf-8><style>@page{size:400px 300px;margin:0}\
    html{font:12px/20px sans-serif}body,p{margin:0}table{border-spacing:0}td,th{padding:0}</style>";

struct Pdf {
    scratch: Scratch,
    /// What the command said of it.
    said: String,
}

/// `None` if this host cannot read a PDF.
fn print_with(html: &str, more: &[&str]) -> Option<Pdf> {
    if ["pdftotext", "qpdf"].iter().any(|tool| Command::new(tool).arg("--help").output().is_err()) {
        test_skip::skip("pdf-tools", "poppler-utils or qpdf is not installed");
        return None;
    }
    let scratch = Scratch::new();
    scratch.write("a.html", html);
    let ran =
        scratch.run(&[&["render", "a.html", "-o", "a.pdf", "--timeout=300", ALLOW], more].concat());
    ran.succeeds();
    let pdf = Pdf { scratch, said: ran.stderr() };
    pdf.tool(&["qpdf", "--check", "a.pdf"]);
    Some(pdf)
}

/// Prints a page on [`SMALL`] sheets, and expects no report.
fn print(body: &str) -> Option<Pdf> {
    print_with(&format!("{SMALL}{body}"), &[]).inspect(|pdf| assert_eq!(pdf.said, ""))
}

/// `template` once for each number from 1, which takes the place of `#`.
fn numbered(template: &str, count: usize) -> String {
    (1..=count).map(|number| template.replace('#', &number.to_string())).collect()
}

impl Pdf {
    #[track_caller]
    fn tool(&self, words: &[&str]) -> String {
        let mut command = Command::new(words[0]);
        let output =
            command.args(&words[1..]).current_dir(self.scratch.path(".")).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Each sheet's words, from the top down.
    fn sheets(&self) -> Vec<String> {
        let text = self.tool(&["pdftotext", "-layout", "a.pdf", "-"]);
        let sheets = text.split_terminator('\x0c');
        sheets.map(|sheet| Vec::from_iter(sheet.split_whitespace()).join(" ")).collect()
    }

    /// Each sheet's first and last word.
    fn ends(&self) -> Vec<String> {
        let ends = |sheet: &String| match Vec::from_iter(sheet.split(' '))[..] {
            [first, .., last] => format!("{first}-{last}"),
            _ => sheet.clone(),
        };
        self.sheets().iter().map(ends).collect()
    }

    /// A sheet, counted from 1, with a pixel for each CSS pixel.
    fn picture(&self, sheet: usize) -> Picture {
        let sheet = sheet.to_string();
        self.tool(&["pdftoppm", "-r", "96", "-singlefile", "-f", &sheet, "a.pdf", "sheet"]);
        Picture::read_ppm(&self.scratch.path("sheet.ppm"))
    }

    /// The kinds of its images, such as `jpeg`, and their sizes.
    fn images(&self) -> Vec<String> {
        let list = self.tool(&["pdfimages", "-list", "a.pdf"]);
        let rows = list.lines().skip(2).map(|line| Vec::from_iter(line.split_whitespace()));
        rows.filter(|it| it[2] == "image")
            .map(|it| format!("{} {}x{}", it[8], it[3], it[4]))
            .collect()
    }
}

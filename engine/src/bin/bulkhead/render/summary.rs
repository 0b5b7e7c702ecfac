//! The outcome of one input, as text for people and as JSON.

use std::io::{self, Write};
use std::path::PathBuf;

use engine::{Location, PageState, Printed, Progress, Rendered, Report};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::job::Label;
use super::settings::Settings;
use crate::Failure;
use crate::advice::describe;
use crate::streams::Stream::Stdout;

/// What became of one input.
pub(super) struct Outcome {
    pub label: Label,
    /// The error says why there is no picture.
    pub result: Result<Summary, String>,
}

/// A render's result, without its pixels.
pub(super) struct Summary {
    pub output: PathBuf,
    location: Location,
    page: PageState,
    /// Only a PDF has any.
    sheets: Option<u32>,
    /// What the user should read beside the picture.
    pub lines: Vec<String>,
    is_complete: bool,
}

impl Summary {
    pub(super) fn of_picture(rendered: Rendered, settings: &Settings) -> Self {
        let is_complete = rendered.is_complete();
        let Rendered { picture, location, page, reports, is_cut_off, .. } = rendered;
        let (size, is_plain) =
            (picture.size(), settings.page.full_page && settings.page.scale.get() == 1.0);
        let cut = is_cut_off.then(|| match is_plain {
            true => format!(
                "the page is {} pixels tall, and the picture ends at its limit of {}",
                page.height,
                size.height()
            ),
            false => format!("the picture ends at its limit of {size}"),
        });
        let lines = lines(&reports, &location, &page, cut, settings);
        Self { output: PathBuf::new(), location, page, sheets: None, lines, is_complete }
    }

    pub(super) fn of_pdf(printed: Printed, settings: &Settings) -> Self {
        let is_complete = printed.is_complete();
        let Printed { sheets, location, page, reports, is_cut_off, .. } = printed;
        let cut = is_cut_off.then(|| format!("the PDF ends at its limit of {sheets} sheets"));
        let lines = lines(&reports, &location, &page, cut, settings);
        Self { output: PathBuf::new(), location, page, sheets: Some(sheets), lines, is_complete }
    }

    /// Why `--fail` treats this render as a failure, if it does.
    pub(super) fn fault(&self) -> Option<&'static str> {
        match self.location.status {
            Some(status) if status.as_u16() >= 400 => Some("the page is an HTTP error"),
            _ => (!self.is_complete).then_some("the picture is incomplete"),
        }
    }
}

/// `cut` says where the file ends, if that is before the page does.
fn lines(
    reports: &[Report],
    location: &Location,
    page: &PageState,
    cut: Option<String>,
    settings: &Settings,
) -> Vec<String> {
    let (status, timeout) = (location.status.filter(|it| !it.is_success()), settings.timeout);
    let warnings = [
        status.map(|status| format!("the server answered {status}")),
        (page.progress != Progress::Settled).then(|| {
            format!(
                "the page was still loading after {timeout:?}; the picture shows what had arrived"
            )
        }),
        cut,
    ];
    let warnings = warnings.into_iter().flatten().map(|warning| format!("warning: {warning}"));
    reports.iter().map(ToString::to_string).chain(warnings).collect()
}

#[derive(Serialize)]
struct Record<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    facts: Value,
}

impl Outcome {
    pub(super) fn new(label: Label, result: Result<Summary, Failure>) -> Self {
        Self { label, result: result.map_err(|error| describe(&*error)) }
    }

    /// Writes one line to stdout. It is printable ASCII, so that no page's text can act on a
    /// terminal.
    pub(super) fn print_json(&self) -> io::Result<()> {
        let Label { input, id } = &self.label;
        let facts = match &self.result {
            Err(error) => json!({ "input": input, "complete": false, "error": error }),
            Ok(Summary { output, location, page, sheets, lines, is_complete }) => {
                let meta = page.meta.iter();
                let meta = meta.map(
                    |(name, content)| json!({ "name": name.as_raw(), "content": content.as_raw() }),
                );
                let mut facts = json!({
                    "input": input,
                    "url": location.url.as_str(),
                    "status": location.status.map(|status| status.as_u16()),
                    "title": page.title.as_raw(),
                    "meta": Vec::from_iter(meta),
                    "output": output.to_string_lossy(),
                    "reports": lines,
                    "complete": is_complete,
                });
                if let Some(sheets) = sheets {
                    facts["sheets"] = json!(sheets);
                }
                facts
            }
        };
        let record = serde_json::to_string(&Record { id: id.as_deref(), facts })?;
        let escape = |unit: u16| match u8::try_from(unit) {
            // JSON has these only as white space, here between the parts of an id.
            Ok(..b' ') => " ".to_owned(),
            Ok(ascii @ ..0x7f) => char::from(ascii).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        writeln!(Stdout, "{}", String::from_iter(record.encode_utf16().map(escape)))
    }
}

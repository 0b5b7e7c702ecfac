//! How one input is rendered, and the rules between its options that clap cannot check.

use std::path::Path;
use std::time::Duration;

use engine::{Size, Zone};

use super::flags::Flags;
use super::format::Format;
use super::page::Page;

/// The options that would do nothing to a PDF, though their user expects something of them.
const FOR_PICTURES: [&str; 3] = ["scale", "selector", "size"];

pub(super) struct Settings {
    pub page: Page,
    pub timeout: Duration,
    pub zone: Option<Zone>,
}

impl Settings {
    /// `output` is the picture's file, if the user named it.
    pub(super) fn new(flags: &Flags, output: Option<&Path>) -> Result<Self, String> {
        Self::of_job(&Flags::default(), flags.clone(), output)
    }

    /// Lays a job's `own` flags over the `defaults`. A default that the job's format has no use for
    /// is ignored, where a flag of its own would be an error.
    pub(super) fn of_job(
        defaults: &Flags,
        own: Flags,
        output: Option<&Path>,
    ) -> Result<Self, String> {
        let (has_format, has_quality) = (own.has("format"), own.has("quality"));
        let (has_paper, for_pictures) =
            (own.has("paper"), FOR_PICTURES.into_iter().find(|it| own.has(it)));
        let mut settings = own.over(defaults).parse()?;
        if let Some(format) = output.map(Format::of_path).transpose()?.flatten() {
            if has_format && settings.format() != format {
                return Err("the format is not the one that the output's extension names".into());
            }
            settings.page.format = Some(format);
        }
        let is_pdf = settings.format() == Format::Pdf;
        if let Some(flag) = for_pictures.filter(|_| is_pdf) {
            return Err(format!(
                "`{flag}` is only for pictures; a PDF has the whole page, on its `paper`"
            ));
        }
        let (page, is_jpeg) = (&settings.page, settings.format() == Format::Jpeg);
        let scaled = |side| contracts::scaled_side(side, page.scale);
        let problem = if has_quality && !is_jpeg {
            "only JPEG has a quality; name a .jpg file, or give the format as jpeg"
        } else if has_paper && !is_pdf {
            "only PDF has a paper; name a .pdf file, or give the format as pdf"
        } else if page.transparent && is_jpeg {
            "JPEG has no transparency; name a .png or .webp file"
        } else if Size::new(scaled(page.size.width()), scaled(page.size.height())).is_err() {
            "--size times --scale is over the limit of 32767 pixels a side or 33 million in all"
        } else {
            return Ok(settings);
        };
        Err(problem.into())
    }

    pub(super) fn format(&self) -> Format {
        self.page.format.unwrap_or_default()
    }
}

//! The kinds of file that a page can become.

use std::path::Path;

use clap::ValueEnum;
use engine::{Engine, Error, PageOptions, Source};

use super::settings::Settings;
use super::summary::Summary;

/// Extensions that promise a kind of picture which the command cannot write.
const UNWRITTEN: [&str; 9] = ["avif", "bmp", "gif", "heic", "ico", "jxl", "svg", "tif", "tiff"];

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Png,
    #[value(alias = "jpg")]
    Jpeg,
    Webp,
    Pdf,
}

impl Format {
    /// `None` if the path's extension says nothing of a format.
    pub(super) fn of_path(path: &Path) -> Result<Option<Self>, &'static str> {
        match &*path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase() {
            extension if UNWRITTEN.contains(&extension) => {
                Err("there is no output in that format; name a .png, .jpg, .webp or .pdf file")
            }
            extension => Ok(Self::from_str(extension, false).ok()),
        }
    }

    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpg",
            Self::Webp => "webp",
            Self::Pdf => "pdf",
        }
    }
}

/// Renders a page, and returns the bytes of its file.
pub(super) fn render(
    engine: &Engine,
    source: Source,
    options: PageOptions,
    settings: &Settings,
) -> Result<(Vec<u8>, Summary), Error> {
    let format = match settings.format() {
        Format::Png => engine::Format::Png,
        Format::Jpeg => engine::Format::Jpeg,
        Format::Webp => engine::Format::WebP,
        Format::Pdf => {
            let mut printed = engine.print(source, options).wait()?;
            return Ok((std::mem::take(&mut printed.pdf), Summary::of_pdf(printed, settings)));
        }
    };
    let rendered = engine.render(source, options).wait()?;
    let bytes = match (format, settings.page.quality) {
        (engine::Format::Jpeg, Some(quality)) => rendered.picture.to_jpeg(quality)?,
        _ => rendered.picture.encode(format)?,
    };
    Ok((bytes, Summary::of_picture(rendered, settings)))
}

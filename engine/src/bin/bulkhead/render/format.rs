//! The kinds of file that a page can become.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clap::ValueEnum;
use engine::{Engine, Error, PageOptions, Rendered, Source};

use super::page::Page;

/// Extensions that promise a kind of picture which the command cannot write.
const UNWRITTEN: [&str; 9] = ["avif", "bmp", "gif", "heic", "ico", "jxl", "svg", "tif", "tiff"];

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Png,
    #[value(alias = "jpg")]
    Jpeg,
    Webp,
}

impl Format {
    /// `None` if the path's extension says nothing of a format.
    pub(super) fn of_path(path: &Path) -> Result<Option<Self>, &'static str> {
        let extension = path.extension().unwrap_or_default().as_bytes();
        match &*String::from_utf8_lossy(extension).to_ascii_lowercase() {
            "pdf" => Err("there is no PDF output; name a .png, .jpg or .webp file"),
            extension if UNWRITTEN.contains(&extension) => {
                Err("there is no output in that format; name a .png, .jpg or .webp file")
            }
            extension => Ok(Self::from_str(extension, false).ok()),
        }
    }

    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpg",
            Self::Webp => "webp",
        }
    }

    /// Renders a page, and returns the bytes of its file too.
    pub(super) fn render(
        self,
        engine: &Engine,
        source: Source,
        options: PageOptions,
        page: &Page,
    ) -> Result<(Vec<u8>, Rendered), Error> {
        let rendered = engine.render(source, options).wait()?;
        let bytes = match (self, page.quality) {
            (Self::Png, _) => rendered.picture.encode(engine::Format::Png),
            (Self::Jpeg, None) => rendered.picture.encode(engine::Format::Jpeg),
            (Self::Jpeg, Some(quality)) => rendered.picture.to_jpeg(quality),
            (Self::Webp, _) => rendered.picture.encode(engine::Format::WebP),
        };
        Ok((bytes?, rendered))
    }
}

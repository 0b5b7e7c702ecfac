//! The options of `bulkhead render`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use engine::http::{HeaderMap, HeaderName, HeaderValue};
use engine::{Format, Locale, PageOptions, Scale, Size, TimeZone};

use super::Input;
use crate::Failure;
use crate::arguments::{Common, header};

/// Extensions that promise a kind of picture which the command cannot write.
const UNWRITTEN_FORMATS: [&str; 9] =
    ["avif", "bmp", "gif", "heic", "ico", "jxl", "svg", "tif", "tiff"];

#[derive(Args)]
pub(crate) struct Arguments {
    /// An http or https URL, the path of a file, or - for HTML on stdin
    #[arg(value_name = "URL|FILE", required_unless_present = "list", value_parser = OsStringValueParser::new().try_map(Input::parse))]
    pub inputs: Vec<Input>,
    /// Read inputs from this file, one a line, and answer each as it arrives; - is stdin
    #[arg(long, value_name = "FILE", conflicts_with = "inputs")]
    pub list: Option<PathBuf>,
    /// Where to write the picture: JPEG for .jpg, WebP for .webp, else PNG; - is stdout. With several inputs, a directory
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// The viewport in pixels
    #[arg(long, value_name = "WxH", default_value_t)]
    pub size: Size,
    /// Make the picture as tall as the page
    #[arg(long)]
    pub full_page: bool,
    /// Make the picture of the first element that matches
    #[arg(long, value_name = "SELECTOR", conflicts_with = "full_page")]
    selector: Option<String>,
    /// Draw this many pixels for each CSS pixel
    #[arg(long, value_name = "N", default_value = "1")]
    pub scale: Scale,
    /// Leave the picture transparent where the page draws nothing
    #[arg(long)]
    transparent: bool,
    /// Ask the page for its dark colour scheme
    #[arg(long)]
    dark: bool,
    /// The language of scripts' numbers and dates, and the one to ask servers for [default: en-US]
    #[arg(long, value_name = "TAG")]
    pub locale: Option<Locale>,
    /// The zone of scripts' local time, such as Europe/Berlin
    #[arg(long, value_name = "NAME", default_value_t)]
    time_zone: TimeZone,
    /// Let the page's timers fire until an element matches
    #[arg(long, value_name = "SELECTOR")]
    wait_for: Option<String>,
    /// Let the page's timers fire for this much longer
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = delay)]
    delay: Duration,
    /// Send this header to each URL's own origin; may be repeated
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = OsStringValueParser::new().try_map(header))]
    header: Vec<(HeaderName, Option<HeaderValue>)>,
    /// Let a file load from the web, and no other file
    #[arg(long)]
    web_resources: bool,
    /// Run no scripts, and show what pages offer in their place
    #[arg(long)]
    no_scripts: bool,
    /// Print a line of JSON for each input
    #[arg(long)]
    pub json: bool,
    /// Exit with 1 on an HTTP error or an incomplete picture, which is still written
    #[arg(short, long)]
    pub fail: bool,
    /// Render this many pages at once [default: two for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Let one page or one image take this much memory [default: 2048]
    #[arg(long, value_name = "MIB")]
    pub max_memory: Option<NonZeroU32>,
}

impl Arguments {
    /// Finds the conflicts that clap cannot.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let scaled = |side| (side as f32 * self.scale.get()).round().max(1.0) as u32;
        if self.extension() == b"pdf" {
            Err("there is no PDF output; name a .png, .jpg or .webp file")
        } else if UNWRITTEN_FORMATS.iter().any(|it| it.as_bytes() == self.extension()) {
            Err("there is no output in that format; name a .png, .jpg or .webp file")
        } else if self.transparent && self.format() == Format::Jpeg {
            Err("JPEG has no transparency; name a .png or .webp file")
        } else if self.json && self.output == *"-" {
            Err("--json and -o - cannot share stdout")
        } else if Size::new(scaled(self.size.width()), scaled(self.size.height())).is_err() {
            Err(
                "--size times --scale is over the limit of 32767 pixels a side or 33 million in all",
            )
        } else {
            Ok(())
        }
    }

    /// The input, if it is the only one and the output is no directory.
    pub(super) fn lone_input(&self) -> Option<&Input> {
        let is_directory =
            self.output.is_dir() || self.output.as_os_str().as_bytes().ends_with(b"/");
        self.inputs.first().filter(|_| self.inputs.len() == 1 && !is_directory)
    }

    fn extension(&self) -> Vec<u8> {
        let extension = self.lone_input().and_then(|_| self.output.extension());
        extension.unwrap_or_default().as_bytes().to_ascii_lowercase()
    }

    pub(super) fn format(&self) -> Format {
        match &self.extension()[..] {
            b"jpg" | b"jpeg" => Format::Jpeg,
            b"webp" => Format::WebP,
            _ => Format::Png,
        }
    }

    pub(super) fn headers(&self) -> Result<HeaderMap, Failure> {
        let mut headers = HeaderMap::new();
        for (name, value) in
            self.header.iter().filter_map(|(name, value)| Some((name, value.clone()?)))
        {
            headers.try_append(name, value)?;
        }
        Ok(headers)
    }

    pub(super) fn page_options(&self, common: &Common) -> PageOptions {
        let mut options = PageOptions::default()
            .size(self.size)
            .timeout(common.timeout)
            .full_page(self.full_page)
            .scripts(!self.no_scripts)
            .scale(self.scale)
            .transparent(self.transparent)
            .dark(self.dark)
            .locale(self.locale.clone().unwrap_or_default())
            .time_zone(self.time_zone.clone())
            .delay(self.delay)
            .web_resources(self.web_resources);
        if let Some(selector) = &self.selector {
            options = options.selector(selector);
        }
        if let Some(selector) = &self.wait_for {
            options = options.wait_for(selector);
        }
        if let Some(zone) = common.zone() {
            options = options.zone(zone);
        }
        options
    }
}

fn delay(text: &str) -> Result<Duration, &'static str> {
    let delay = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    delay.ok_or("expected a number of seconds, such as 2.5")
}

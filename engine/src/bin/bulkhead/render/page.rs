//! The options that shape a page. Each is both a flag of `bulkhead render` and a key of a job, so
//! none may widen what the process can do. `web_resources` would, and a job can only turn it off.

use std::time::Duration;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use engine::http::{HeaderMap, HeaderName, HeaderValue};
use engine::{Locale, PageOptions, Paper, Scale, Size, TimeZone};

use super::format::Format;
use crate::Failure;
use crate::arguments::header;

#[derive(Args)]
pub(super) struct Page {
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
    pub transparent: bool,
    /// Ask the page for its dark colour scheme
    #[arg(long)]
    dark: bool,
    /// Add this stylesheet to the page, as for hiding a cookie banner; may be repeated
    #[arg(long, value_name = "TEXT")]
    css: Vec<String>,
    /// The language of scripts' numbers and dates, and the one to ask servers for [default: en-US]
    #[arg(long, value_name = "TAG")]
    locale: Option<Locale>,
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
    /// The picture's format, where no extension gives it [default: png]
    #[arg(long, ignore_case = true)]
    pub format: Option<Format>,
    /// The quality of a JPEG, from 1 to 100 [default: 90]
    #[arg(long, value_name = "N", value_parser = quality)]
    pub quality: Option<u8>,
    /// The size of a PDF's sheets, such as letter or 'A5 landscape' [default: the page's own, or A4]
    #[arg(long, value_name = "SIZE")]
    paper: Option<Paper>,
}

impl Page {
    pub(super) fn headers(&self) -> Result<HeaderMap, Failure> {
        let mut headers = HeaderMap::new();
        for (name, value) in
            self.header.iter().filter_map(|(name, value)| Some((name, value.clone()?)))
        {
            headers.try_append(name, value)?;
        }
        Ok(headers)
    }

    pub(super) fn options(&self) -> PageOptions {
        let mut options = PageOptions::default()
            .size(self.size)
            .full_page(self.full_page)
            .scripts(!self.no_scripts)
            .scale(self.scale)
            .transparent(self.transparent)
            .dark(self.dark)
            .time_zone(self.time_zone.clone())
            .delay(self.delay)
            .web_resources(self.web_resources);
        if let Some(locale) = &self.locale {
            options = options.locale(locale.clone()).language(locale.clone());
        }
        if let Some(selector) = &self.selector {
            options = options.selector(selector);
        }
        if let Some(selector) = &self.wait_for {
            options = options.wait_for(selector);
        }
        if let Some(paper) = self.paper {
            options = options.paper(paper);
        }
        self.css.iter().fold(options, PageOptions::css)
    }
}

fn delay(text: &str) -> Result<Duration, &'static str> {
    let delay = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    delay.ok_or("expected a number of seconds, such as 2.5")
}

fn quality(text: &str) -> Result<u8, &'static str> {
    let quality = text.parse().ok().filter(|quality| (1..=100).contains(quality));
    quality.ok_or("expected a whole number from 1 to 100")
}

//! One input of `bulkhead render`, and the name of its picture.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fmt, thread};

use engine::{FetchError, NotWebUrl, Source, WebUrl};
use ipc_core::Untrusted;

use crate::Failure;
use crate::arguments::has_scheme;
use crate::output::FileId;

/// Characters in a picture's name, which at four bytes each still fit a file name.
const MAX_STEM: usize = 60;

#[derive(Clone)]
pub(crate) enum Input {
    Url(WebUrl),
    File(PathBuf),
    Stdin,
    Html(Arc<[u8]>),
}

impl Input {
    pub(super) fn parse(input: OsString) -> Result<Self, NotWebUrl> {
        let Some(text) = input.to_str().filter(|text| has_scheme(text)) else {
            return Ok(if input == "-" { Self::Stdin } else { Self::File(input.into()) });
        };
        // Here it is the user who names the file, so a `file:` URL is as good as a path.
        let local = url::Url::parse(text)
            .ok()
            .filter(|url| url.scheme() == "file")
            .and_then(|url| url.to_file_path().ok());
        local.map_or_else(|| text.parse().map(Self::Url), |path| Ok(Self::File(path)))
    }

    /// As [`parse`](Self::parse), for an input that a list names. The error does not repeat it,
    /// since a password with a bare `/` or `#` is what often spoils a URL.
    pub(super) fn parse_listed(input: OsString) -> Result<Self, String> {
        match Self::parse(input) {
            Ok(Self::Stdin) => Err("a list cannot name stdin".to_owned()),
            Err(NotWebUrl::Malformed(_, reason)) => Err(format!("it is not a URL: {reason}")),
            parsed => parsed.map_err(|error| error.to_string()),
        }
    }

    pub(super) fn file_id(&self) -> Option<FileId> {
        match self {
            Self::Url(_) | Self::Html(_) => None,
            Self::File(path) => FileId::of_input(path),
            Self::Stdin => FileId::of_input("-".as_ref()),
        }
    }

    pub(super) fn source(&self, max_stdin: u64, timeout: Duration) -> Result<Source, Failure> {
        Ok(match self {
            Self::Url(url) => Source::Url(url.clone()),
            Self::File(path) => Source::File(path.clone()),
            Self::Html(html) => Source::Html(html.clone()),
            Self::Stdin => {
                let (sender, read) = mpsc::channel();
                thread::spawn(move || {
                    let mut html = Vec::new();
                    let outcome = io::stdin().take(max_stdin).read_to_end(&mut html);
                    drop(sender.send(outcome.map(|_| html)));
                });
                Source::html(
                    read.recv_timeout(timeout).map_err(|_| FetchError::TimedOut(timeout))??,
                )
            }
        })
    }

    /// A file name without its extension. It has no separator, and does not start with a dot.
    pub(super) fn stem(&self) -> String {
        let name = match self {
            Self::Url(url) => format!("{}{}", url.host(), url.path()),
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into(),
            Self::Stdin => "stdin".to_owned(),
            Self::Html(_) => "html".to_owned(),
        };
        let words = name.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
        let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
        let stem = String::from_iter(name.trim_start_matches(['.', '-']).chars().take(MAX_STEM));
        if stem.is_empty() { "page".to_owned() } else { stem }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => url.without_credentials().fmt(f),
            Self::File(path) => Untrusted::from(path.display().to_string()).fmt(f),
            Self::Stdin => f.write_str("-"),
            Self::Html(_) => f.write_str("html"),
        }
    }
}

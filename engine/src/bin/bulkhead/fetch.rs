//! `bulkhead fetch`.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use engine::http::header::CONTENT_TYPE;
use engine::http::{HeaderName, HeaderValue, Method};
use engine::{NotWebUrl, Request, Response, Upload, WebUrl};
use ipc_core::capability::ReadFile;

use crate::arguments::{Common, header};
use crate::output::{FileId, Output};
use crate::{Failure, host};

/// Bytes copied at a time. They stay in the processor's cache between the ring and the output.
const CHUNK: usize = 256 << 10;

/// Bytes of a pipe that are read ahead, in case it is short enough to be sent with its length.
const READ_AHEAD: u64 = contracts::INLINE_LIMIT as u64;

#[derive(Args)]
pub(crate) struct Arguments {
    /// An http or https URL; without a scheme it is http
    #[arg(value_parser = url)]
    url: WebUrl,
    /// Write to this file in place of stdout
    #[arg(short, long, value_name = "PATH", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// Put the status line and headers before the body, without HttpOnly cookies
    #[arg(short, long)]
    include: bool,
    /// Fail, with no output, if the status is 400 or more
    #[arg(short, long)]
    fail: bool,
    /// Send this header; may be repeated. `Name;` sends it empty
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = OsStringValueParser::new().try_map(header))]
    header: Vec<(HeaderName, Option<HeaderValue>)>,
    /// Use this method in place of GET, or of POST when there is data
    #[arg(short = 'X', long, value_name = "METHOD")]
    request: Option<Method>,
    /// Upload these bytes; @PATH is a file's, and @- is stdin's
    #[arg(long, value_name = "DATA", allow_hyphen_values = true)]
    data_binary: Option<OsString>,
}

pub(crate) fn run(arguments: Arguments, common: &Common) -> Result<(), Failure> {
    let Arguments { url, output, include, fail, header, request: method, data_binary } = arguments;
    let uploaded =
        data_binary.as_deref().and_then(uploaded_path).and_then(|path| FileId::of_input(&path));
    let output = Output::prepare(&output, &common.inputs().chain(uploaded).collect())?;
    let engine = common.start_engine(common.config()?, output.directory())?.0;

    let mut request = Request::new(url);
    request.body = data_binary.map(upload).transpose()?;
    request.method =
        method.unwrap_or(if request.body.is_some() { Method::POST } else { Method::GET });
    (request.zone, request.timeout) = (common.zone.clone().unwrap_or_default(), common.timeout);
    let needs_type = request.body.is_some() && header.iter().all(|(name, _)| name != CONTENT_TYPE);
    let default_type = needs_type
        .then(|| (CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded")));
    for (name, value) in
        header.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(default_type)
    {
        request.headers.try_append(name, value)?;
    }

    let mut response = engine.fetch(request)?;
    if fail && response.status.as_u16() >= 400 {
        return Err(format!("the server answered {}", response.status).into());
    }
    let mut sink = output.open()?;
    if include {
        sink.write_all(&head(&response))?;
    }
    let mut chunk = vec![0; CHUNK];
    while let length @ 1.. = response.body.read(&mut chunk)? {
        sink.write_all(&chunk[..length])?;
    }
    Ok(sink.finish()?)
}

fn head(response: &Response) -> Vec<u8> {
    let reason = response.status.canonical_reason().unwrap_or_default();
    let mut head =
        format!("{} {} {reason}\r\n", response.version, response.status.as_str()).into_bytes();
    for (name, value) in &response.headers {
        head.extend([name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    head
}

fn uploaded_path(data: &OsStr) -> Option<PathBuf> {
    data.as_encoded_bytes().strip_prefix(b"@").map(|path| host::os_string(path).into())
}

fn upload(data: OsString) -> Result<Upload, Failure> {
    let Some(path) = uploaded_path(&data) else {
        return Ok(Upload::Bytes(data.into_encoded_bytes()));
    };
    let opened = || -> io::Result<Upload> {
        if path == *"-" {
            return from_pipe(io::stdin());
        }
        let file = File::open(&path)?;
        // Files under /proc have contents, and a length of zero.
        match file.metadata()? {
            regular if regular.is_file() && regular.len() > 0 => {
                ReadFile::try_from(file).map(Upload::File)
            }
            _ => from_pipe(file),
        }
    };
    opened().map_err(|error| format!("cannot read {}: {error}", path.display()).into())
}

fn from_pipe(mut pipe: impl Read + Send + 'static) -> io::Result<Upload> {
    let mut start = Vec::new();
    let is_short = pipe.by_ref().take(READ_AHEAD).read_to_end(&mut start)? < READ_AHEAD as usize;
    Ok(if is_short {
        Upload::Bytes(start)
    } else {
        Upload::Reader(Box::new(io::Cursor::new(start).chain(pipe)))
    })
}

fn url(text: &str) -> Result<WebUrl, NotWebUrl> {
    if crate::arguments::has_scheme(text) { text.parse() } else { format!("http://{text}").parse() }
}

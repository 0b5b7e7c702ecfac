//! `bulkhead render`.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use engine::{NotWebUrl, RenderOptions, Source};
use ipc_core::capability::TileSize;

use crate::Failure;
use crate::arguments::{Common, has_scheme};
use crate::output::Output;

#[derive(Args)]
pub(crate) struct Arguments {
    /// An http or https URL, or the path of an HTML file
    #[arg(value_name = "URL|FILE", value_parser = OsStringValueParser::new().try_map(source))]
    input: Source,
    /// Where to write the PNG; - is stdout
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// The viewport in pixels
    #[arg(long, value_name = "WxH", default_value = "1280x800", value_parser = size)]
    size: TileSize,
}

pub(crate) fn run(arguments: &Arguments, common: &Common) -> Result<(), Failure> {
    let output = Output::prepare(&arguments.output)?;
    let engine = common.start_engine(common.config()?, output.directory())?.0;
    let mut options = RenderOptions::default();
    (options.size, options.timeout) = (arguments.size, common.timeout);
    options.zone = Some(common.zone.clone());
    let rendered = engine.render(&arguments.input, &options)?;
    if !rendered.is_complete {
        eprintln!(
            "warning: the page was still loading after {:?}; the picture shows what had arrived",
            common.timeout
        );
    }
    Ok(output.open()?.write_all(&rendered.picture.to_png())?)
}

fn source(input: OsString) -> Result<Source, NotWebUrl> {
    let Some(text) = input.to_str().filter(|text| has_scheme(text)) else {
        return Ok(Source::File(input.into()));
    };
    // On the command line it is the user who names the file, so a `file:` URL is as good as a path.
    let local = url::Url::parse(text)
        .ok()
        .filter(|url| url.scheme() == "file")
        .and_then(|url| url.to_file_path().ok());
    local.map_or_else(|| text.parse().map(Source::Url), |path| Ok(Source::File(path)))
}

fn size(text: &str) -> Result<TileSize, String> {
    let sides = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
    let (width, height) = sides.ok_or("expected a width and a height, such as 1280x800")?;
    TileSize::new(width, height)
        .map_err(|_| format!("each side is 1 to {} pixels", TileSize::MAX_SIDE))
}

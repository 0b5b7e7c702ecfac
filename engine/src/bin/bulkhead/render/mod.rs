//! `bulkhead render`.

mod batch;
mod input;

use std::collections::HashSet;
use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use engine::{Engine, PageOptions, Progress, Rendered, Size};

use self::input::Input;
use crate::Failure;
use crate::arguments::Common;
use crate::output::{FileId, Output};

#[derive(Args)]
pub(crate) struct Arguments {
    /// An http or https URL, the path of a file, or - for HTML on stdin
    #[arg(value_name = "URL|FILE", required = true, value_parser = OsStringValueParser::new().try_map(Input::parse))]
    inputs: Vec<Input>,
    /// Where to write the PNG; - is stdout. With several inputs, a directory
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// The viewport in pixels
    #[arg(long, value_name = "WxH", default_value_t)]
    size: Size,
    /// Make the picture as tall as the page
    #[arg(long)]
    full_page: bool,
    /// Run no scripts, and show what pages offer in their place
    #[arg(long)]
    no_scripts: bool,
    /// Render this many pages at once [default: two for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Let one page or one image take this much memory [default: 2048]
    #[arg(long, value_name = "MIB")]
    max_memory: Option<NonZeroU32>,
}

/// Renders inputs, all in one way.
struct PngRenderer {
    engine: Engine,
    options: PageOptions,
    timeout: Duration,
    is_full_page: bool,
    /// Bytes read of HTML on stdin.
    max_stdin: u64,
    /// Pages at once.
    jobs: usize,
}

pub(crate) fn run(arguments: Arguments, common: &Common) -> Result<(), Failure> {
    let Arguments { inputs, output, size, full_page, no_scripts, jobs, max_memory } = arguments;
    let read: HashSet<FileId> =
        inputs.iter().filter_map(Input::file_id).chain(common.inputs()).collect();
    let options = PageOptions::default().size(size).timeout(common.timeout);
    let options = options.full_page(full_page).scripts(!no_scripts);
    let options = common.zone().into_iter().fold(options, PageOptions::zone);
    let start = |writable| {
        let mut config = common.config()?;
        let bounds = &mut config.bounds;
        bounds.renders = jobs.map_or(bounds.renders, NonZeroUsize::get);
        bounds.renderers = bounds.renderers.max(bounds.renders);
        bounds.memory = max_memory.map_or(bounds.memory, |mib| u64::from(mib.get()) << 20);
        let (timeout, max_stdin, jobs) = (common.timeout, bounds.download + 1, bounds.renders);
        let engine = common.start_engine(config, writable)?.0;
        Ok::<_, Failure>(PngRenderer {
            engine,
            options,
            timeout,
            is_full_page: full_page,
            max_stdin,
            jobs,
        })
    };
    let is_directory = output.is_dir() || output.as_os_str().as_bytes().ends_with(b"/");
    match &inputs[..] {
        [input] if !is_directory => {
            let output = Output::prepare(&output, &read)?;
            let renderer = start(output.directory())?;
            let warnings = renderer.shoot(input, output)?;
            Ok(warnings.iter().try_for_each(|line| writeln!(io::stderr(), "{line}"))?)
        }
        _ => {
            batch::create_directory(&output)?;
            batch::run(&start(Some(&output))?, &inputs, &read, &output)
        }
    }
}

impl PngRenderer {
    /// Writes the picture, and returns the lines that the user should read beside it.
    fn shoot(&self, input: &Input, output: Output) -> Result<Vec<String>, Failure> {
        let source = input.source(self.max_stdin, self.timeout)?;
        let Rendered { picture, location, page, reports, .. } =
            self.engine.render(source, self.options.clone()).wait()?;
        let (png, mut file) = (picture.to_png(), output.open()?);
        file.write_all(&png)?;
        file.finish()?;

        let (height, timeout) = (picture.size().height(), self.timeout);
        let status = location.status.filter(|status| !status.is_success());
        let warnings = [
            status.map(|status| format!("the server answered {status}")),
            (page.progress != Progress::Settled).then(|| {
                format!("the page was still loading after {timeout:?}; the picture shows what had arrived")
            }),
            (self.is_full_page && page.height > height).then(|| {
                format!("the page is {} pixels tall, and the picture ends at its limit of {height}", page.height)
            }),
        ];
        let warnings = warnings.into_iter().flatten().map(|warning| format!("warning: {warning}"));
        Ok(reports.iter().map(ToString::to_string).chain(warnings).collect())
    }
}

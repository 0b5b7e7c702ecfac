//! `bulkhead render`.

mod arguments;
mod batch;
mod input;
mod summary;

use std::collections::HashSet;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use engine::http::HeaderMap;
use engine::{Engine, PageOptions};

pub(crate) use self::arguments::Arguments;
use self::input::Input;
use self::summary::{Summary, print_json};
use crate::Failure;
use crate::arguments::Common;
use crate::output::{FileId, Output};
use crate::streams::Stream::Stderr;

/// Renders inputs, all with the same options.
struct Renderer<'a> {
    arguments: &'a Arguments,
    engine: Engine,
    options: PageOptions,
    headers: HeaderMap,
    timeout: Duration,
    /// The most bytes of HTML to read from stdin.
    max_stdin: u64,
    /// How many pages are rendered at once.
    jobs: usize,
}

pub(crate) fn run(arguments: Arguments, common: &Common) -> Result<(), Failure> {
    let Arguments { inputs, list, output, .. } = &arguments;
    let mut read =
        HashSet::from_iter(inputs.iter().filter_map(Input::file_id).chain(common.inputs()));
    read.extend(list.as_deref().and_then(FileId::of_input));
    let Some(input) = arguments.lone_input() else {
        let inputs = match list {
            Some(list) => input::read_list(list)?,
            None => Box::new(inputs.clone().into_iter().map(Ok)),
        };
        batch::create_directory(output)?;
        return batch::run(&Renderer::start(&arguments, common, Some(output))?, inputs, read);
    };
    let file = Output::prepare(output, &read)?;
    let outcome = Renderer::start(&arguments, common, file.directory())?.render_one(input, file);
    let outcome = outcome.map_err(|error| error.to_string());
    if arguments.json {
        print_json(&input.to_string(), output, outcome.as_ref().map_err(String::as_str))?;
    }
    let summary = outcome?;
    summary.lines.iter().try_for_each(|line| writeln!(Stderr, "{line}"))?;
    summary.fault().filter(|_| arguments.fail).map_or(Ok(()), |fault| Err(fault.into()))
}

impl<'a> Renderer<'a> {
    fn start(
        arguments: &'a Arguments,
        common: &Common,
        writable: Option<&Path>,
    ) -> Result<Self, Failure> {
        let (options, headers) = (arguments.page_options(common), arguments.headers()?);
        let mut config = common.config()?;
        config.net.language.clone_from(&arguments.locale);
        let bounds = &mut config.bounds;
        bounds.renders = arguments.jobs.map_or(bounds.renders, NonZeroUsize::get);
        bounds.renderers = bounds.renderers.max(bounds.renders);
        bounds.memory =
            arguments.max_memory.map_or(bounds.memory, |mib| u64::from(mib.get()) << 20);
        let (timeout, max_stdin, jobs) = (common.timeout, bounds.download + 1, bounds.renders);
        let engine = common.start_engine(config, writable)?.0;
        Ok(Self { arguments, engine, options, headers, timeout, max_stdin, jobs })
    }

    /// Renders one input, and writes its picture to `output`.
    fn render_one(&self, input: &Input, output: Output) -> Result<Summary, Failure> {
        let source = input.source(self.max_stdin, self.timeout)?;
        let options = match input {
            Input::Url(url) => self.options.clone().headers(url.origin(), self.headers.clone()),
            Input::File(_) | Input::Stdin => self.options.clone(),
        };
        let rendered = self.engine.render(source, options).wait()?;
        let (bytes, mut file) = (rendered.picture.encode(self.arguments.format())?, output.open()?);
        file.write_all(&bytes)?;
        file.finish()?;
        Ok(Summary::of(rendered, self.arguments, self.timeout))
    }
}

//! `bulkhead render`.

mod arguments;
mod batch;
mod directory;
mod flags;
mod format;
mod input;
mod job;
mod list;
mod names;
mod page;
mod settings;
mod summary;

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use engine::{Config, Engine, PageOptions, Zone};

pub(crate) use self::arguments::Arguments;
use self::directory::Directory;
use self::input::Input;
use self::job::{Entry, Label};
use self::list::List;
use self::settings::Settings;
use self::summary::{Outcome, Summary};
use crate::Failure;
use crate::arguments::Common;
use crate::output::{FileId, Output};
use crate::streams::Stream::Stderr;

/// Renders inputs, all in one engine.
struct Renderer<'a> {
    arguments: &'a Arguments,
    engine: Engine,
    /// The zone of a page that names none. Without one, such a page shares nothing.
    default_zone: Option<Zone>,
    /// The most bytes of HTML to read from stdin.
    max_stdin: u64,
    /// How many pages are rendered at once.
    jobs: usize,
}

pub(crate) fn run(arguments: Arguments, common: &Common) -> Result<(), Failure> {
    let Arguments { inputs, list, output, flags, .. } = &arguments;
    let config = common.config()?;
    let mut read =
        HashSet::from_iter(inputs.iter().filter_map(Input::file_id).chain(common.inputs()));
    read.extend(list.as_deref().and_then(FileId::of_input));
    let Some(input) = arguments.lone_input() else {
        let list = list.as_deref().map(|list| List::open(list, flags, config.bounds.download));
        let list = list.transpose()?;
        let directory = Directory::create(output, read, config.profile.clone())?;
        let renderer = Renderer::start(&arguments, common, config, Some(output))?;
        let plain = |input: &Input| Entry::plain(input.clone(), flags);
        return match list {
            Some(list) => batch::run(&renderer, list, directory),
            None => batch::run(&renderer, inputs.iter().map(plain), directory),
        };
    };
    let (settings, file) = (arguments.settings()?, Output::prepare(output, &read)?);
    let renderer = Renderer::start(&arguments, common, config, file.directory())?;
    let outcome = Outcome::new(Label::new(input), renderer.render_one(input, &settings, file));
    drop(renderer);
    if arguments.json {
        outcome.print_json()?;
    }
    let summary = outcome.result?;
    summary.lines.iter().try_for_each(|line| writeln!(Stderr, "{line}"))?;
    summary.fault().filter(|_| arguments.fail).map_or(Ok(()), |fault| Err(fault.into()))
}

impl<'a> Renderer<'a> {
    fn start(
        arguments: &'a Arguments,
        common: &Common,
        mut config: Config,
        writable: Option<&Path>,
    ) -> Result<Self, Failure> {
        let default_zone = config.profile.as_ref().map(|_| Zone::default());
        let bounds = &mut config.bounds;
        bounds.renders = arguments.jobs.map_or(bounds.renders, |jobs| jobs.get().into());
        bounds.renderers = bounds.renderers.max(bounds.renders);
        bounds.memory =
            arguments.max_memory.map_or(bounds.memory, |mib| u64::from(mib.get()) << 20);
        let (max_stdin, jobs) = (bounds.download + 1, bounds.renders);
        let engine = common.start_engine(config, writable)?.0;
        Ok(Self { arguments, engine, default_zone, max_stdin, jobs })
    }

    /// Renders one input, and writes its picture to `output`.
    fn render_one(
        &self,
        input: &Input,
        settings: &Settings,
        output: Output,
    ) -> Result<Summary, Failure> {
        let source = input.source(self.max_stdin, settings.timeout)?;
        let options = self.options(input, settings)?;
        let (bytes, mut summary) = format::render(&self.engine, source, options, settings)?;
        summary.output = output.path().to_owned();
        let mut file = output.open()?;
        file.write_all(&bytes)?;
        file.finish()?;
        Ok(summary)
    }

    fn options(&self, input: &Input, settings: &Settings) -> Result<PageOptions, Failure> {
        let Settings { page, timeout, zone } = settings;
        let mut options = page.options().timeout(*timeout);
        if let Some(zone) = zone.as_ref().or(self.default_zone.as_ref()) {
            options = options.zone(zone.clone());
        }
        let Input::Url(url) = input else { return Ok(options) };
        Ok(options.headers(url.origin(), page.headers()?))
    }
}

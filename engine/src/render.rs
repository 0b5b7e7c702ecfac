//! One page to one picture, in a tab that nobody else sees.

use std::pin::Pin;
use std::task::{Context, Poll};

use contracts::{PageState, Progress, Report};
use futures_channel::oneshot;

use crate::{Engine, Error, Location, PageOptions, Picture, Source, Tab};

/// The result of [`Engine::render`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Rendered {
    /// The pixels.
    pub picture: Picture,
    /// The final URL, and its status. An error page is a page too.
    pub location: Location,
    /// The title, the meta tags, and whether the page had settled when its time ran out.
    pub page: PageState,
    /// What the page had to say. Past [`Bounds::queue`](crate::Bounds::queue) of them, errors are kept
    /// before console messages, and a last [`Report::Omitted`] counts the rest.
    pub reports: Vec<Report>,
    /// Whether the picture ends at a limit of [`Size`](crate::Size), before what was asked for does.
    pub is_cut_off: bool,
}

impl Rendered {
    /// Whether the page had settled, nothing is cut off, and no report tells of something missing.
    pub fn is_complete(&self) -> bool {
        let is_harmless = |it: &Report| matches!(it, Report::Console(..) | Report::Omitted(_));
        self.page.progress == Progress::Settled
            && !self.is_cut_off
            && self.reports.iter().all(is_harmless)
    }
}

/// A render under way. [Wait](Self::wait) for it, or await it under any executor.
#[derive(Debug)]
#[must_use = "dropping a render cancels it; call `.wait()` or await it"]
pub struct Render {
    outcome: oneshot::Receiver<Result<Rendered, Error>>,
    tab: Tab,
}

impl Engine {
    /// Starts to render one page.
    ///
    /// At the bound on [renders](crate::Bounds::renders) or [renderers](crate::Bounds::renderers) it
    /// waits its turn, and its timeout runs from then. It fails if tabs alone hold every renderer for
    /// that long. It causes no tab's events.
    pub fn render(&self, source: impl Into<Source>, options: PageOptions) -> Render {
        let (tab, source, (sender, outcome)) = (Tab::new(self), source.into(), oneshot::channel());
        let id = tab.id();
        self.mailbox().post(move |broker| broker.render(id, options, source, sender));
        Render { outcome, tab }
    }
}

impl Render {
    /// Blocks until the page has settled, or its time has run out.
    pub fn wait(self) -> Result<Rendered, Error> {
        pollster::block_on(self)
    }
}

impl Future for Render {
    type Output = Result<Rendered, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let outcome = Pin::new(&mut self.outcome).poll(context);
        outcome.map(|outcome| match outcome {
            Ok(Err(Error::ShutDown)) | Err(oneshot::Canceled) => {
                Err(self.tab.engine.services().shutdown_error())
            }
            Ok(outcome) => outcome,
        })
    }
}

//! One page to one picture, in a tab that nobody else sees.

use std::pin::Pin;
use std::task::{Context, Poll};

use contracts::{PageState, Progress, Report};
use futures_channel::oneshot;
use ipc_core::capability::SealedBytes;

use crate::{Engine, Error, Location, PageOptions, Picture, Source, Tab};

/// The result of [`Engine::render`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Rendered {
    /// The pixels.
    pub picture: Picture,
    /// The final URL, and its status. A page with an HTTP error status is still rendered.
    pub location: Location,
    /// The title, the meta tags, and whether the page had settled when its time ran out.
    pub page: PageState,
    /// The page's console messages and problems. Past [`Bounds::queue`](crate::Bounds::queue) of
    /// them, errors are kept in preference to console messages, and a last [`Report::Omitted`]
    /// counts the rest.
    pub reports: Vec<Report>,
    /// Whether the picture is smaller than was asked for, because it reached a limit of
    /// [`Size`](crate::Size).
    pub is_cut_off: bool,
}

impl Rendered {
    /// Whether the page had settled, nothing is cut off, and no report tells of something missing.
    pub fn is_complete(&self) -> bool {
        !self.is_cut_off && is_complete(&self.page, &self.reports)
    }

    fn of(
        Finished { product, location, page, reports, is_cut_off }: Finished,
    ) -> Result<Self, Error> {
        let Product::Picture(picture) = product else {
            return Err(Error::Misbehaved("renderer", "a PDF in place of a picture"));
        };
        Ok(Self { picture, location, page, reports, is_cut_off })
    }
}

pub(crate) fn is_complete(page: &PageState, reports: &[Report]) -> bool {
    let is_harmless = |it: &Report| matches!(it, Report::Console(..) | Report::Omitted(_));
    page.progress == Progress::Settled && reports.iter().all(is_harmless)
}

/// What the broker has at the end of a render or a print.
#[derive(Debug)]
pub(crate) struct Finished {
    pub product: Product,
    pub location: Location,
    pub page: PageState,
    pub reports: Vec<Report>,
    pub is_cut_off: bool,
}

#[derive(Debug)]
pub(crate) enum Product {
    Picture(Picture),
    Pdf { bytes: SealedBytes, sheets: u32 },
}

/// A render or a [print](Engine::print) under way. [Wait](Self::wait) for it, or await it under any
/// executor. Both fail in the same ways.
///
/// # Cancelling
///
/// Dropping it cancels the render: its loads end and its renderer is killed, or it leaves the queue
/// if it had not started. Cookies and storage that the page has already written stay in a zone that
/// was given in its options.
#[derive(Debug)]
#[must_use = "dropping a render cancels it; call `.wait()` or await it"]
pub struct Render<T = Rendered> {
    outcome: oneshot::Receiver<Result<Finished, Error>>,
    /// Runs in the caller, so that the broker's loop copies nothing.
    unpack: fn(Finished) -> Result<T, Error>,
    tab: Tab,
}

impl Engine {
    /// Starts to render one page.
    ///
    /// At the bound on [renders](crate::Bounds::renders) or [renderers](crate::Bounds::renderers)
    /// the render waits its turn, and its timeout starts when its turn comes. It fails if open tabs
    /// hold every renderer for the length of its timeout. A render emits no tab events.
    pub fn render(&self, source: impl Into<Source>, options: PageOptions) -> Render {
        self.start_render(source.into(), options, Rendered::of)
    }

    pub(crate) fn start_render<T>(
        &self,
        source: Source,
        options: PageOptions,
        unpack: fn(Finished) -> Result<T, Error>,
    ) -> Render<T> {
        let (tab, (sender, outcome)) = (Tab::new(self), oneshot::channel());
        let id = tab.id();
        self.mailbox().post(move |broker| broker.render(id, options, source, sender));
        Render { outcome, unpack, tab }
    }
}

impl<T> Render<T> {
    /// Blocks until the page has settled, or its time has run out.
    ///
    /// # Errors
    ///
    /// An HTTP error status is not an error here. Nor is a timeout once some of the document has
    /// arrived: see [`Rendered::is_complete`].
    ///
    /// - [`Error::Fetch`] or [`Error::Open`] if the document cannot be fetched or opened. Closing
    ///   the render's zone also gives [`Error::Fetch`].
    /// - [`Error::Document`] if the document is cut short or cannot be shown, if
    ///   [`PageOptions::selector`] matches nothing, or if a PDF would be too large.
    /// - [`Error::Selector`] if a selector is not valid, and [`Error::OptionsTooLarge`] if there is
    ///   too much CSS.
    /// - [`Error::OutOfMemory`], [`Error::TooManyRenderers`] or [`Error::KeepsCrashing`] at one of
    ///   the [`Bounds`](crate::Bounds).
    /// - [`Error::Crashed`], [`Error::Hung`], [`Error::Misbehaved`] or [`Error::Link`] if the
    ///   renderer or a service fails.
    /// - [`Error::Settings`], [`Error::ExtraRoots`], [`Error::Profile`], [`Error::Spawn`] or
    ///   [`Error::Io`] if one cannot start.
    /// - [`Error::ShutDown`] if the engine has shut down.
    pub fn wait(self) -> Result<T, Error> {
        pollster::block_on(self)
    }
}

impl<T> Future for Render<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let outcome = Pin::new(&mut self.outcome).poll(context);
        outcome.map(|outcome| match outcome {
            Ok(Err(Error::ShutDown)) | Err(oneshot::Canceled) => {
                Err(self.tab.engine.services().shutdown_error())
            }
            Ok(outcome) => outcome.and_then(self.unpack),
        })
    }
}

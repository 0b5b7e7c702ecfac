//! One tab: the document that it shows, and who receives its results.

mod navigation;

use std::time::Instant;

use contracts::{
    FetchError, Framing, Input, PageState, Presentation, Printout, Progress, Report, Zone,
};

pub(super) use self::navigation::PendingDocument;
use super::history::History;
use super::reports::Reports;
use super::shown::ShownDocument;
use super::{Action, Command, Context, DocumentAction, DocumentId, Update, View};
use crate::render::{Finished, Product};
use crate::{Error, Event, Frame, PageOptions, Picture, TabId};

pub(super) struct Tab {
    id: TabId,
    zone: Zone,
    options: PageOptions,
    observer: Observer,
    history: History,
    serial: u64,
    pending: Option<PendingDocument>,
    shown: Option<ShownDocument>,
    /// When loading times out. A page cannot extend this by navigating to another page.
    deadline: Option<Instant>,
    hops: u8,
    was_clicked: bool,
}

enum Observer {
    /// The embedder, through events.
    Events,
    /// The caller of a render, who gets these reports with the picture.
    Render(Reports),
    /// The tab is closed.
    Nobody,
}

impl Tab {
    pub(super) fn live(id: TabId, options: PageOptions) -> Self {
        let Presentation { is_dark, css, locale, time_zone, .. } = options.presentation;
        let presentation = Presentation { is_dark, css, locale, time_zone, ..Default::default() };
        Self::new(id, PageOptions { presentation, ..options }, Observer::Events)
    }

    pub(super) fn for_render(id: TabId, options: PageOptions) -> Self {
        Self::new(id, options, Observer::Render(Reports::default()))
    }

    fn new(id: TabId, options: PageOptions, observer: Observer) -> Self {
        let zone = options.zone.clone().unwrap_or_else(Zone::throwaway);
        Self {
            id,
            zone,
            options,
            observer,
            history: History::default(),
            serial: 0,
            pending: None,
            shown: None,
            deadline: None,
            hops: 0,
            was_clicked: false,
        }
    }

    pub(super) fn zone(&self) -> &Zone {
        &self.zone
    }

    pub(super) fn is_render(&self) -> bool {
        matches!(self.observer, Observer::Render(_))
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.observer, Observer::Nobody)
    }

    pub(super) fn command(&mut self, command: Command, context: &mut Context) {
        match command {
            Command::Navigate(source) => self.navigate(source, context),
            Command::Traverse(steps) => self.traverse(steps, context),
            Command::Reload => self.revisit(self.history.index(), true, context),
            Command::Stop => self.stop(Error::Stopped, context),
            Command::Input(input) => {
                match input {
                    Input::Resize(size) => self.options.size = size,
                    Input::Click(_) => (self.hops, self.was_clicked) = (0, true),
                    Input::Scroll(_) | Input::Jump(..) => {}
                }
                if let Some(shown) = &mut self.shown {
                    shown.input(input, context);
                }
            }
            Command::Close => self.close(Err(Error::Stopped), context),
        }
    }

    pub(super) fn update(&mut self, id: DocumentId, update: Update, context: &mut Context) {
        if let Some(pending) = self.pending.take_if(|pending| pending.id == id) {
            return self.commit(pending, update, context);
        }
        let framing = self.framing();
        let Some(shown) = self.shown.as_mut().filter(|shown| shown.id == id) else { return };
        match update {
            Update::Arrived { .. } => {}
            Update::Spawned => {
                let (url, scripts) = (shown.location.url.clone(), shown.runs_scripts);
                let scroll = self.history.present().and_then(|entry| entry.scroll);
                shown.load(
                    View {
                        url,
                        viewport: self.options.size,
                        framing,
                        scroll,
                        scripts,
                        presentation: self.options.presentation.clone(),
                    },
                    context,
                );
            }
            Update::Painted(page) => self.compose(Some(page), context),
            Update::Composed(picture) => self.composed(picture, context),
            Update::Printed(Printout { pdf, sheets, is_cut_off, page }) => {
                self.finish(Product::Pdf { bytes: pdf, sheets }, page, is_cut_off, context);
            }
            Update::Report(report) => self.report(report, context),
            Update::Navigate(navigation) => self.follow(navigation, context),
            Update::OpenWindow(url) => self.request_window(url, context),
            Update::InputTaken => shown.input_taken(context),
            Update::Pong => shown.pong(context),
            Update::ScriptStuck => self.start_over_without_scripts(context),
            Update::Failed(error) => {
                tracing::info!(tab = ?self.id, %error, "a page failed");
                self.lose_page(|tab, error| Event::PageFailed { tab, error }, error, context)
            }
            Update::Crashed(error) => self.crash(error, context),
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.deadline.into_iter().chain(self.shown.as_ref().and_then(ShownDocument::deadline)).min()
    }

    pub(super) fn check_deadlines(&mut self, context: &mut Context) {
        if context.is_due(self.deadline) {
            let timeout = self.options.timeout;
            tracing::info!(tab = ?self.id, ?timeout, "a page ran out of time");
            self.stop(FetchError::TimedOut(timeout).into(), context);
        }
        if self.shown.as_mut().is_some_and(|shown| shown.ping_or_time_out(context)) {
            self.crash(Error::Hung(context.bounds.hang), context);
        }
    }

    /// `outcome` is for the caller of a render.
    pub(super) fn close(&mut self, outcome: Result<Box<Finished>, Error>, context: &mut Context) {
        let ids = [self.pending.take().map(|it| it.id), self.shown.take().map(|it| it.id)];
        ids.into_iter().flatten().for_each(|id| context.order(id, DocumentAction::Discard));
        context.actions.push_back(match std::mem::replace(&mut self.observer, Observer::Nobody) {
            Observer::Events => Action::Emit(Event::TabClosed { tab: self.id }),
            Observer::Render(_) | Observer::Nobody => Action::Finish(self.id, outcome),
        });
        if self.options.zone.is_none() {
            context.actions.push_back(Action::Forget(self.zone.clone()));
        }
    }

    fn framing(&self) -> Framing {
        match (&self.observer, self.options.full_page) {
            (Observer::Events, _) => Framing::Live,
            _ if self.options.is_printed => Framing::Sheets,
            (_, false) => Framing::Viewport,
            (_, true) => Framing::FullPage,
        }
    }

    fn emit(&self, event: Event, context: &mut Context) {
        if let Observer::Events = self.observer {
            context.actions.push_back(Action::Emit(event));
        }
    }

    /// Emits a failure as an event. A render has no events: it fails, but only if it has neither a
    /// shown nor a pending document left.
    fn tell_failure(
        &mut self,
        event: fn(TabId, Error) -> Event,
        error: Error,
        context: &mut Context,
    ) {
        let is_empty = self.shown.is_none() && self.pending.is_none();
        self.deadline.take_if(|_| {
            self.pending.is_none() && !self.shown.as_ref().is_some_and(ShownDocument::is_loading)
        });
        match self.observer {
            Observer::Render(_) if is_empty => self.close(Err(error), context),
            _ => self.emit(event(self.id, error), context),
        }
    }

    fn lose_page(&mut self, event: fn(TabId, Error) -> Event, error: Error, context: &mut Context) {
        if let Some(shown) = self.shown.take() {
            context.order(shown.id, DocumentAction::Discard);
        }
        self.tell_failure(event, error, context);
    }

    fn crash(&mut self, error: Error, context: &mut Context) {
        tracing::warn!(tab = ?self.id, %error, "a renderer crashed or was killed");
        if let Some(shown) = &self.shown {
            context.crashes.record(&self.zone, &shown.location, context.now);
        }
        self.lose_page(|tab, error| Event::TabCrashed { tab, error }, error, context);
    }

    fn report(&mut self, report: Report, context: &mut Context) {
        match (&mut self.observer, report) {
            // A truncated document fails the render, unless it was the timeout that cut it short.
            (Observer::Render(_), Report::Incomplete(reason)) if self.deadline.is_some() => {
                self.close(Err(Error::Document(reason)), context);
            }
            (Observer::Render(reports), report) => reports.push(report, context.bounds.queue),
            (_, report) => self.emit(Event::Reported { tab: self.id, report }, context),
        }
    }

    fn compose(&mut self, painted: Option<PageState>, context: &mut Context) {
        let (viewport, is_full) = (self.options.size, self.framing() == Framing::FullPage);
        let Presentation { scale, selector, .. } = &self.options.presentation;
        let size = |page: &PageState| {
            let whole = if is_full { viewport.grown_to(page.height) } else { viewport };
            contracts::scaled(page.selected.filter(|_| selector.is_some()).unwrap_or(whole), *scale)
        };
        if let Some(shown) = &mut self.shown {
            shown.compose(painted, size, context);
        }
    }

    /// Gives the caller of a render its result. A tab asks for no PDF.
    fn finish(
        &mut self,
        product: Product,
        page: PageState,
        is_cut_off: bool,
        context: &mut Context,
    ) {
        let (Observer::Render(reports), Some(shown)) = (&mut self.observer, &self.shown) else {
            return self.crash(Error::Misbehaved("renderer", "a PDF for a tab"), context);
        };
        let (location, reports) = (shown.location.clone(), reports.take());
        self.close(Ok(Finished { product, location, page, reports, is_cut_off }.into()), context);
    }

    fn composed(&mut self, picture: Option<Picture>, context: &mut Context) {
        let Some(shown) = &mut self.shown else { return };
        if let Some(Frame { picture, page }) = shown.composed(picture) {
            if page.progress != Progress::Loading {
                if let Observer::Render(_) = self.observer {
                    let is_cut_off = self.options.cuts_off(&page, picture.size());
                    return self.finish(Product::Picture(picture), page, is_cut_off, context);
                }
                shown.settle(context);
                self.deadline.take_if(|_| self.pending.is_none());
            }
            if let Some(entry) = self.history.present() {
                entry.scroll = Some(page.scroll);
            }
            self.emit(Event::FrameReady { tab: self.id, frame: Frame { picture, page } }, context);
        }
        self.compose(None, context);
    }
}

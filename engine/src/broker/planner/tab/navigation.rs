//! How a tab navigates from one document to the next, and where a page may navigate it.

use contracts::{HistoryStep, Input, Navigation, Origin, Report, WebUrl};
use ipc_core::Untrusted;
use url::{Position, Url};

use super::Tab;
use crate::broker::planner::history::{Entry, Place};
use crate::broker::planner::shown::ShownDocument;
use crate::broker::planner::{
    Context, DocumentAction, DocumentId, Fetch, Target, Update, no_origin,
};
use crate::{Error, Event, Link, Location, Source};

/// Navigations that pages may start in a row without a click or a navigation by the embedder. It is
/// the same limit as for redirects.
const MAX_HOPS: u8 = 20;

/// A document that has been asked for.
pub(in crate::broker::planner) struct PendingDocument {
    pub id: DocumentId,
    pub runs_scripts: bool,
    pub target: Target,
    initiator: Option<Origin>,
    place: Place,
    /// The entry in history that it brings back.
    entry: Option<Entry>,
}

enum Cause {
    /// The embedder navigates. If it grants a page's request for a window, this is that page's
    /// origin.
    Embedder(Option<Origin>),
    History(Box<Entry>),
    /// The page navigates, with the content type and data of the form that it posts, if any.
    Page(Option<(Untrusted, Vec<u8>)>),
}

impl Tab {
    pub(super) fn navigate(&mut self, source: Source, context: &mut Context) {
        self.start_afresh(context);
        let initiator =
            if let Source::Link(link) = &source { Some(link.initiator.clone()) } else { None };
        self.fetch(Target::Source(source), Place::Next, Cause::Embedder(initiator), context);
    }

    pub(super) fn traverse(&mut self, steps: isize, context: &mut Context) {
        let from = match self.pending {
            Some(PendingDocument { place: Place::At(index), .. }) => index,
            _ => self.history.cursor(),
        };
        if let Some(index) = from.checked_add_signed(steps) {
            self.revisit(index, false, context);
        }
    }

    /// Begins a navigation by the embedder: cancels the pending one, and resets the hop count and
    /// the timeout.
    fn start_afresh(&mut self, context: &mut Context) {
        self.abandon(Error::Stopped, context);
        (self.hops, self.was_clicked) = (0, false);
        self.deadline = context.after(self.options.timeout);
    }

    pub(super) fn stop(&mut self, reason: Error, context: &mut Context) {
        if let Some(shown) = &mut self.shown {
            shown.stop(context);
        }
        self.abandon(reason, context);
        self.deadline = None;
    }

    fn abandon(&mut self, reason: Error, context: &mut Context) {
        if let Some(pending) = self.pending.take() {
            self.give_up(pending, reason, context);
        }
    }

    fn give_up(&mut self, pending: PendingDocument, error: Error, context: &mut Context) {
        tracing::info!(tab = ?self.id, %error, "a navigation failed");
        context.order(pending.id, DocumentAction::Discard);
        self.stay(context);
        // A render has no events, so it tells of this with its picture.
        if self.is_render()
            && let Some(url) = pending.target.url()
        {
            let report =
                Report::NavigationFailed(url.as_str().into(), error.without_advice().into());
            self.report(report, context);
        }
        self.tell_failure(|tab, error| Event::NavigationFailed { tab, error }, error, context);
    }

    fn stay(&self, context: &mut Context) {
        if let Some(shown) = &self.shown {
            context.order(shown.id, DocumentAction::Stay);
        }
    }

    pub(super) fn revisit(&mut self, index: usize, is_reload: bool, context: &mut Context) {
        let Some(entry) = self.history.get(index).cloned() else { return };
        if let Some(shown) = self.shown.as_mut().filter(|it| it.id == entry.document && !is_reload)
        {
            shown.input(Input::Jump(entry.url.clone(), entry.scroll.unwrap_or_default()), context);
            self.abandon(Error::Stopped, context);
            return self.move_within(Place::At(index), entry, context);
        }
        if entry.was_posted {
            self.abandon(Error::Stopped, context);
            self.history.refuse(index);
            let event = Event::NavigationFailed { tab: self.id, error: Error::Posted };
            return self.emit(event, context);
        }
        self.start_afresh(context);
        self.fetch(entry.target.clone(), Place::At(index), Cause::History(entry.into()), context);
    }

    /// Kills the renderer, which is the only way to stop a stuck script, and loads the page again
    /// without scripts. If the page cannot be loaded again, it fails.
    pub(super) fn start_over_without_scripts(&mut self, context: &mut Context) {
        const STUCK: &str = "it ran past its time limit inside a builtin";
        let may_repeat = self
            .shown
            .as_ref()
            .is_some_and(|it| it.runs_scripts && (self.is_render() || !it.is_stopping()));
        let entry = self
            .history
            .present()
            .cloned()
            .filter(|entry| may_repeat && !entry.was_posted && self.pending.is_none());
        let Some(entry) = entry else {
            let error = Error::Document(format!("a script failed: {STUCK}").into());
            return self.lose_page(|tab, error| Event::PageFailed { tab, error }, error, context);
        };
        if let Some(shown) = self.shown.take() {
            // Past its timeout, a render has only the time that it had left to paint.
            let left = shown.deadline().filter(|_| shown.is_stopping());
            self.deadline = self.deadline.or(left).or(context.after(self.options.timeout));
            context.order(shown.id, DocumentAction::Discard);
        }
        let reason = format!("{STUCK}, so the page was loaded again without scripts");
        self.report(Report::ScriptFailed(reason.into()), context);
        let place = Place::At(self.history.index());
        self.fetch(entry.target.clone(), place, Cause::History(entry.into()), context);
        if let Some(pending) = &mut self.pending {
            pending.runs_scripts = false;
        }
    }

    fn move_within(&mut self, place: Place, entry: Entry, context: &mut Context) {
        let Some(shown) = &mut self.shown else { return };
        shown.location.url = entry.url.clone();
        let (tab, location) = (self.id, shown.location.clone());
        self.history.enter(place, entry);
        self.emit(Event::NavigationCommitted { tab, location, is_same_document: true }, context);
    }

    /// Handles a navigation that the page asked for.
    pub(super) fn follow(&mut self, navigation: Navigation, context: &mut Context) {
        let Navigation { url, post, history } = navigation;
        let place = match history {
            HistoryStep::Push => Place::Next,
            HistoryStep::Replace | HistoryStep::Reload => Place::At(self.history.index()),
        };
        let Some(present) = self.history.present().cloned() else { return };
        // The embedder's navigation outranks the page's, unless the user has clicked since.
        if self.pending.is_some() && self.hops == 0 && !self.was_clicked {
            return self.stay(context);
        }
        let is_same = url[..Position::AfterQuery] == present.url[..Position::AfterQuery];
        if is_same && url.fragment().is_some() && post.is_none() {
            let place = if url == present.url { Place::At(self.history.index()) } else { place };
            self.move_within(place, Entry { url, scroll: None, ..present }, context);
            return self.stay(context);
        }
        let shown = url.as_str().into();
        // A page that has given itself another URL with `pushState` asks for that one.
        if history == HistoryStep::Reload && present.was_posted && is_same {
            self.stay(context);
            let report = Report::NavigationFailed(shown, Error::Posted.to_string().into());
            return self.report(report, context);
        }
        match self.permit(url) {
            Ok(target) => {
                if let Some(pending) = self.pending.take() {
                    context.order(pending.id, DocumentAction::Discard);
                }
                (self.hops, self.was_clicked) = (self.hops + 1, false);
                self.deadline = self.deadline.or(context.after(self.options.timeout));
                self.fetch(target, place, Cause::Page(post), context);
            }
            Err(reason) => {
                tracing::debug!(tab = ?self.id, reason, "refused a page's navigation");
                self.stay(context);
                self.report(Report::NavigationFailed(shown, reason.into()), context);
            }
        }
    }

    pub(super) fn request_window(&mut self, url: Url, context: &mut Context) {
        if let Ok(Target::Source(Source::Url(url))) = self.permit(url) {
            let link = Link { url, initiator: self.origin() };
            let was_clicked = std::mem::take(&mut self.was_clicked);
            self.emit(Event::WindowRequested { tab: self.id, link, was_clicked }, context);
        }
    }

    /// The origin that counts as the initiator of the page's requests.
    fn origin(&self) -> Origin {
        let origin = self.shown.as_ref().and_then(|shown| shown.location.origin.clone());
        origin.unwrap_or_else(no_origin)
    }

    /// Checks that the page may go to `url`, by a navigation or in a new window.
    fn permit(&self, url: Url) -> Result<Target, &'static str> {
        let shown = self.shown.as_ref().ok_or("the page has been closed")?;
        let from = &shown.location.url;
        if shown.is_stopping() {
            return Err("the page has been stopped");
        }
        if self.hops == MAX_HOPS {
            return Err("there were over 20 navigations in a row without a click");
        }
        match (from.scheme() == "file", url.scheme() == "file") {
            (true, true) if self.options.web_resources => {
                Err("a local page that may use the web leads to no other file")
            }
            (true, true) => Ok(Target::Neighbour { from: from.clone(), url }),
            (true, false) if !self.was_clicked => {
                Err("a local page leads to the web only on a click")
            }
            _ => WebUrl::try_from(url)
                .map(|url| Target::Source(url.into()))
                .map_err(|_| "it is not an http or https URL"),
        }
    }

    fn fetch(&mut self, target: Target, place: Place, cause: Cause, context: &mut Context) {
        self.serial += 1;
        let id = DocumentId { tab: self.id, serial: self.serial };

        let (initiator, post, entry) = match cause {
            Cause::Embedder(initiator) => (initiator, None, None),
            Cause::History(entry) => (entry.initiator.clone(), None, Some(*entry)),
            Cause::Page(post) => (Some(self.origin()), post, None),
        };
        self.pending = Some(PendingDocument {
            id,
            runs_scripts: self.options.scripts,
            target: target.clone(),
            initiator: initiator.clone(),
            place,
            entry,
        });
        let (zone, timeout) = (self.zone.clone(), self.options.timeout);
        let headers = self.options.headers.clone();
        let web_resources = self.options.web_resources;
        context.order(
            id,
            DocumentAction::Fetch(
                Fetch { headers, web_resources, zone, target, initiator, post, timeout }.into(),
            ),
        );
    }

    pub(super) fn commit(
        &mut self,
        pending: PendingDocument,
        update: Update,
        context: &mut Context,
    ) {
        let (mut location, was_posted) = match self.admit(update, context) {
            Ok(arrival) => arrival,
            Err(error) => return self.give_up(pending, error, context),
        };
        if let Some(entry) = &pending.entry {
            location.url.set_fragment(entry.url.fragment());
        }
        if let Some(shown) = self.shown.take() {
            context.order(shown.id, DocumentAction::Discard);
        }
        self.shown = Some(ShownDocument::spawn(&pending, location.clone(), context));
        let PendingDocument { id, target, initiator, place, entry, .. } = pending;
        let target = target.redirected_to(&location.url);
        let (url, scroll) = (location.url.clone(), entry.and_then(|entry| entry.scroll));
        self.history
            .enter(place, Entry { target, initiator, url, was_posted, scroll, document: id });
        let tab = self.id;
        self.emit(Event::NavigationCommitted { tab, location, is_same_document: false }, context);
    }

    /// Where the document arrived from, and whether it answers a POST.
    fn admit(&self, update: Update, context: &mut Context) -> Result<(Location, bool), Error> {
        match update {
            Update::Arrived { location, .. }
                if location.status.is_some_and(|it| matches!(it.as_u16(), 204 | 205)) =>
            {
                Err(Error::Document("the server answered that it has no content".into()))
            }
            Update::Arrived { location, was_posted } => {
                context.crashes.check(&self.zone, &location, context.now, &context.bounds)?;
                Ok((location, was_posted))
            }
            Update::Failed(error) => Err(error),
            // Every other update comes from a renderer, and a pending document has none yet.
            _ => Err(Error::Stopped),
        }
    }
}

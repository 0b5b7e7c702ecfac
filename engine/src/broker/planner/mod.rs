//! The broker's decisions, with no I/O and no clock: commands and updates go in, actions come out.
//!
//! Every document has an id of its own and a renderer of its own. An update under the id of a
//! document that its tab has left is ignored, so nothing an old renderer queued can take effect.

mod crashes;
mod history;
mod inputs;
mod reports;
mod shown;
mod tab;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use contracts::{
    FetchError, Framing, Input, Navigation, Origin, PageState, Point, Presentation, Printout,
    Report, Size, WebUrl, Zone,
};
use ipc_core::Untrusted;
use url::Url;

use self::crashes::Crashes;
use self::tab::Tab;
use crate::config::EmbeddersHeaders;
use crate::render::Finished;
use crate::{Bounds, Error, Event, Location, PageOptions, Picture, Source, TabId};

/// One navigation, from its request to the end of its renderer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct DocumentId {
    pub tab: TabId,
    serial: u64,
}

/// What the embedder wants of a tab.
#[derive(Debug)]
pub(crate) enum Command {
    Navigate(Source),
    /// Moves this many entries in history.
    Traverse(isize),
    Reload,
    Stop,
    Input(Input),
    Close,
}

/// Something that happened to a document, which the loop tells the planner.
#[derive(Debug)]
pub(crate) enum Update {
    /// `was_posted` if the last request, after redirects, was a POST.
    Arrived {
        location: Location,
        was_posted: bool,
    },
    /// It cannot be fetched or shown, through no crash of its renderer.
    Failed(Error),
    /// Its renderer is running, and blank.
    Spawned,
    Painted(PageState),
    /// `None` if the compositor died, in which case the renderer paints again.
    Composed(Option<Picture>),
    Printed(Printout),
    Report(Report),
    Navigate(Navigation),
    OpenWindow(Url),
    InputTaken,
    Pong,
    /// A script has run past its limit, inside a builtin that its renderer cannot interrupt.
    ScriptStuck,
    Crashed(Error),
}

/// What the loop must do.
#[derive(Debug)]
pub(crate) enum Action {
    Emit(Event),
    /// Gives a render's result to its caller.
    Finish(TabId, Result<Box<Finished>, Error>),
    /// Tells the services to forget a closed tab's throwaway zone.
    Forget(Zone),
    Document(DocumentId, DocumentAction),
}

/// What the loop must do about one document.
#[derive(Debug, PartialEq)]
pub(crate) enum DocumentAction {
    Fetch(Box<Fetch>),
    Spawn,
    Load(View),
    Input(Input),
    Ping,
    Stop,
    /// Tells the renderer that the navigation it asked for will not replace its document.
    Stay,
    Compose(Size),
    /// Cancels the fetch, or kills the renderer.
    Discard,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Fetch {
    pub headers: EmbeddersHeaders,
    /// Whether a local file loads from the web, in place of its directory.
    pub web_resources: bool,
    pub zone: Zone,
    pub target: Target,
    /// The page that asked, if one did.
    pub initiator: Option<Origin>,
    pub post: Option<(Untrusted, Vec<u8>)>,
    pub timeout: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Target {
    Source(Source),
    /// A file that a local page links to. It must be beneath that page's directory.
    Neighbour {
        from: Url,
        url: Url,
    },
}

impl Target {
    /// The URL that a page gave, if it can have come from one.
    fn url(&self) -> Option<&Url> {
        match self {
            Self::Source(Source::Url(url)) => Some(url),
            Self::Neighbour { url, .. } => Some(url),
            Self::Source(Source::File(_) | Source::Html(_) | Source::Link(_)) => None,
        }
    }

    /// What history keeps: where the redirects ended. A page is never told the user name and
    /// password, so they are put back if that is at the origin that they were given for.
    fn redirected_to(self, end: &Url) -> Self {
        let mut end = end.clone();
        if let Some(start) = self.url().filter(|start| start.origin() == end.origin()) {
            // These fail only for a URL without a host.
            let _ = end.set_username(start.username()).and(end.set_password(start.password()));
        }
        WebUrl::try_from(end).map_or(self, |end| Self::Source(end.into()))
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct View {
    pub url: Url,
    pub viewport: Size,
    pub framing: Framing,
    pub scroll: Option<Point>,
    pub scripts: bool,
    pub presentation: Presentation,
}

/// The origin under which a page that has none meets the network. RFC 6761 reserves the name.
pub(crate) fn no_origin() -> Origin {
    "http://bulkhead.invalid".parse::<contracts::WebUrl>().expect("it is a web URL").origin()
}

/// The planner's state that all tabs share: the time, the bounds, the crashes and the action queue.
struct Context {
    now: Instant,
    bounds: Bounds,
    crashes: Crashes,
    actions: VecDeque<Action>,
}

impl Context {
    fn order(&mut self, document: DocumentId, order: DocumentAction) {
        self.actions.push_back(Action::Document(document, order));
    }

    /// The time `duration` from now, or `None` if that overflows.
    fn after(&self, duration: Duration) -> Option<Instant> {
        self.now.checked_add(duration)
    }

    fn is_due(&self, time: Option<Instant>) -> bool {
        time.is_some_and(|time| time <= self.now)
    }
}

struct QueuedRender {
    options: PageOptions,
    source: Source,
    since: Instant,
}

pub(crate) struct Planner {
    /// Open tabs and running renders. Each counts as one of `Bounds::renderers`.
    tabs: BTreeMap<TabId, Tab>,
    /// Renders that wait for their turn, oldest first.
    waiting: BTreeMap<TabId, QueuedRender>,
    /// Since when open tabs have held every renderer while a render waits. A tab may never close,
    /// so such a render has to time out.
    starved_since: Option<Instant>,
    context: Context,
}

impl Planner {
    pub(crate) fn new(bounds: Bounds, now: Instant) -> Self {
        Self {
            tabs: BTreeMap::new(),
            waiting: BTreeMap::new(),
            starved_since: None,
            context: Context { now, bounds, crashes: Crashes::default(), actions: VecDeque::new() },
        }
    }

    pub(crate) fn open_tab(&mut self, id: TabId, options: PageOptions) {
        let event = if self.has_room() {
            self.tabs.insert(id, Tab::live(id, options));
            Event::TabOpened { tab: id }
        } else {
            tracing::warn!(tab = ?id, "refused a tab at the bound on renderers");
            Event::TabRefused {
                tab: id,
                error: Error::TooManyRenderers(self.context.bounds.renderers),
            }
        };
        self.context.actions.push_back(Action::Emit(event));
    }

    pub(crate) fn render(&mut self, id: TabId, options: PageOptions, source: Source) {
        self.waiting.insert(id, QueuedRender { options, source, since: self.context.now });
        self.admit();
    }

    pub(crate) fn command(&mut self, id: TabId, command: Command) {
        if self.waiting.remove(&id).is_some() {
            // The only command that a render is ever sent is `Close`, which cancels it.
            return self.finish(id, Error::Stopped);
        }
        self.with_tab(id, |tab, context| tab.command(command, context));
    }

    pub(crate) fn update(&mut self, document: DocumentId, update: Update) {
        self.with_tab(document.tab, |tab, context| tab.update(document, update, context));
    }

    pub(crate) fn close_zone(&mut self, zone: &Zone) {
        self.close_where(|other| other == Some(zone), || FetchError::ZoneClosed.into());
    }

    pub(crate) fn close_all(&mut self) {
        self.close_where(|_| true, || Error::ShutDown);
    }

    /// Moves the clock, and acts on the deadlines that have passed.
    pub(crate) fn advance(&mut self, now: Instant) {
        self.context.now = now;
        let due = self.tabs.iter().filter(|(_, tab)| self.context.is_due(tab.next_deadline()));
        for id in Vec::from_iter(due.map(|(&id, _)| id)) {
            self.with_tab(id, Tab::check_deadlines);
        }
        let starved = self.starvation().filter(|&(_, time)| time <= now);
        for id in Vec::from_iter(starved.map(|(id, _)| id)) {
            tracing::warn!(tab = ?id, "refused a render at the bound on renderers");
            self.waiting.remove(&id);
            self.finish(id, Error::TooManyRenderers(self.context.bounds.renderers));
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let starvation = self.starvation().map(|(_, time)| time);
        self.tabs.values().filter_map(Tab::next_deadline).chain(starvation).min()
    }

    pub(crate) fn next_action(&mut self) -> Option<Action> {
        self.context.actions.pop_front()
    }

    fn close_where(&mut self, is_closed: impl Fn(Option<&Zone>) -> bool, reason: fn() -> Error) {
        let waiting = self.waiting.extract_if(.., |_, it| is_closed(it.options.zone.as_ref()));
        self.context.actions.extend(waiting.map(|(id, _)| Action::Finish(id, Err(reason()))));
        for (_, mut tab) in self.tabs.extract_if(.., |_, tab| is_closed(Some(tab.zone()))) {
            tab.close(Err(reason()), &mut self.context);
        }
        self.admit();
    }

    fn with_tab(&mut self, id: TabId, act: impl FnOnce(&mut Tab, &mut Context)) {
        let Some(tab) = self.tabs.get_mut(&id) else { return };
        act(tab, &mut self.context);
        if tab.is_closed() {
            self.tabs.remove(&id);
            self.admit();
        }
    }

    fn admit(&mut self) {
        while self.has_room()
            && self.tabs.values().filter(|tab| tab.is_render()).count()
                < self.context.bounds.renders.max(1)
            && let Some((id, QueuedRender { options, source, .. })) = self.waiting.pop_first()
        {
            let mut tab = Tab::for_render(id, options);
            tab.command(Command::Navigate(source), &mut self.context);
            self.tabs.insert(id, tab);
        }
        let is_starved = !self.waiting.is_empty() && !self.tabs.values().any(Tab::is_render);
        self.starved_since = is_starved.then(|| self.starved_since.unwrap_or(self.context.now));
    }

    /// When each waiting render times out. It is empty unless open tabs hold every renderer.
    fn starvation(&self) -> impl Iterator<Item = (TabId, Instant)> {
        self.starved_since.into_iter().flat_map(|since| {
            self.waiting.iter().filter_map(move |(&id, waiting)| {
                Some((id, since.max(waiting.since).checked_add(waiting.options.timeout)?))
            })
        })
    }

    fn has_room(&self) -> bool {
        self.tabs.len() < self.context.bounds.renderers
    }

    fn finish(&mut self, id: TabId, error: Error) {
        self.context.actions.push_back(Action::Finish(id, Err(error)));
    }
}

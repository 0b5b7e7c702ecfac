//! What the engine tells its embedder, and the bounded queue in which that waits.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::future::poll_fn;
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};
use std::time::Duration;

use contracts::{Origin, PageState, Report, WebUrl};
use http::StatusCode;
use ipc_core::process::Exit;
use parking_lot::{Condvar, Mutex};
use url::Url;

use crate::{Error, Picture, TabId};

/// Something that happened in the engine.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// The tab is open and empty.
    TabOpened(TabId),
    /// The tab was not opened, and its commands do nothing.
    TabRefused(TabId, Error),
    /// The tab has left its page for this one, or has moved within it.
    NavigationCommitted(TabId, Location),
    /// A navigation came to nothing. Unless it had been committed, the tab keeps its page.
    NavigationFailed(TabId, Error),
    /// The tab looks like this now. It takes the place of the tab's unread frame.
    FrameReady(TabId, Frame),
    /// The page has this to say.
    Reported(TabId, Report),
    /// The page would like a new tab for this URL. To refuse, do nothing.
    WindowRequested(TabId, WebUrl),
    /// The tab's renderer is gone, for this reason. The tab can be reloaded or navigated.
    TabCrashed(TabId, Error),
    /// The tab's last event.
    TabClosed(TabId),
    /// The service of this name ended in this way, and has been replaced.
    ServiceRestarted(&'static str, Exit),
    /// The engine's last event. Its processes have ended, and its profile is free.
    ShutDown,
}

/// Where a tab is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// After redirects. It is `about:blank` for [`Source::Html`](crate::Source::Html).
    pub url: Url,
    /// What the renderer is bound to. A page that is not from the web has none.
    pub origin: Option<Origin>,
    /// What the server answered, if one did.
    pub status: Option<StatusCode>,
}

/// A picture of a page.
#[derive(Debug)]
#[non_exhaustive]
pub struct Frame {
    /// The pixels.
    pub picture: Picture,
    /// What the renderer says of the page.
    pub page: PageState,
}

impl Event {
    /// The tab that it is about, if any.
    pub fn tab(&self) -> Option<TabId> {
        match *self {
            Self::TabOpened(tab)
            | Self::TabRefused(tab, _)
            | Self::NavigationCommitted(tab, _)
            | Self::NavigationFailed(tab, _)
            | Self::FrameReady(tab, _)
            | Self::Reported(tab, _)
            | Self::WindowRequested(tab, _)
            | Self::TabCrashed(tab, _)
            | Self::TabClosed(tab) => Some(tab),
            Self::ServiceRestarted(..) | Self::ShutDown => None,
        }
    }

    /// In a full queue the lowest rank makes room. `None` is for events that come once, and frames.
    fn rank(&self) -> Option<u8> {
        match self {
            Self::Reported(..) => Some(0),
            Self::WindowRequested(..) => Some(1),
            Self::NavigationCommitted(..)
            | Self::NavigationFailed(..)
            | Self::TabCrashed(..)
            | Self::ServiceRestarted(..) => Some(2),
            Self::TabOpened(_)
            | Self::TabRefused(..)
            | Self::FrameReady(..)
            | Self::TabClosed(_)
            | Self::ShutDown => None,
        }
    }
}

/// The engine's events, in order. As an iterator it blocks, and ends after [`Event::ShutDown`].
///
/// The engine never waits for its reader. An open tab keeps one unread frame and a closed tab
/// none. Past [`Bounds::queue`](crate::Bounds::queue) unread events of a tab, its oldest reports
/// are dropped first. Dropping this drops every event.
#[derive(Debug)]
pub struct Events(Arc<Shared>);

/// The broker's end. Dropping it tells of the shutdown.
#[derive(Debug)]
pub(crate) struct Emitter(Weak<Shared>);

#[derive(Debug)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct Queue {
    events: BTreeMap<u64, Event>,
    /// The keys in `events` of each source.
    sources: HashMap<Option<TabId>, VecDeque<u64>>,
    last: u64,
    bound: usize,
    has_ended: bool,
    waker: Option<Waker>,
}

pub(crate) fn channel(bound: usize) -> (Emitter, Events) {
    let queue = Queue { bound, ..Queue::default() }.into();
    let shared = Arc::new(Shared { queue, changed: Condvar::new() });
    (Emitter(Arc::downgrade(&shared)), Events(shared))
}

impl Queue {
    fn push(&mut self, event: Event) {
        let keys = self.sources.entry(event.tab()).or_default();
        let outdates_frame = matches!(event, Event::FrameReady(..) | Event::TabClosed(_));
        self.has_ended |= matches!(event, Event::ShutDown);
        let frame = keys.iter().position(|key| matches!(self.events[key], Event::FrameReady(..)));
        self.last += 1;
        keys.push_back(self.last);
        self.events.insert(self.last, event);

        let cheapest = || {
            let ranks = keys.iter().map(|key| self.events[key].rank()).enumerate();
            ranks.filter_map(|(index, rank)| Some((rank?, index))).min().map(|(_, index)| index)
        };
        let surplus = frame
            .filter(|_| outdates_frame)
            .or_else(|| (keys.len() > self.bound).then(cheapest).flatten());
        if let Some(key) = surplus.and_then(|index| keys.remove(index)) {
            self.events.remove(&key);
        }
    }

    fn pop(&mut self) -> Option<Event> {
        let (_, event) = self.events.pop_first()?;
        let mut keys = self.sources.remove(&event.tab()).unwrap_or_default();
        keys.pop_front();
        self.sources.extend((!keys.is_empty()).then_some((event.tab(), keys)));
        Some(event)
    }

    fn is_ready(&self) -> bool {
        self.has_ended || !self.events.is_empty()
    }
}

impl Emitter {
    pub(crate) fn emit(&self, event: Event) {
        let Some(shared) = self.0.upgrade() else { return };
        let waker = {
            let mut queue = shared.queue.lock();
            queue.push(event);
            queue.waker.take()
        };
        shared.changed.notify_one();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        self.emit(Event::ShutDown);
    }
}

impl Events {
    /// Blocks until there is an event. It gives `None` after `timeout`, and after the last event.
    pub fn next_timeout(&mut self, timeout: Duration) -> Option<Event> {
        let mut queue = self.0.queue.lock();
        self.0.changed.wait_while_for(&mut queue, |queue| !queue.is_ready(), timeout);
        queue.pop()
    }

    /// Completes with the next event, under any executor. Dropping the future loses nothing.
    pub async fn next_async(&mut self) -> Option<Event> {
        poll_fn(|context| {
            let mut queue = self.0.queue.lock();
            if queue.is_ready() {
                return Poll::Ready(queue.pop());
            }
            queue.waker = Some(context.waker().clone());
            Poll::Pending
        })
        .await
    }
}

impl Iterator for Events {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        self.next_timeout(Duration::MAX)
    }
}

#[cfg(test)]
mod tests {
    use contracts::{Level, Progress};

    use super::*;

    fn frame(tab: TabId, height: u32) -> Event {
        let mut page = PageState::new(Progress::Settled);
        page.height = height;
        Event::FrameReady(tab, Frame { picture: Picture::dot(), page })
    }

    fn log(tab: TabId, number: u32) -> Event {
        Event::Reported(tab, Report::Console(Level::Info, number.to_string().into()))
    }

    #[test]
    fn an_open_tab_pins_its_latest_frame_and_a_closed_tab_none() {
        let ((emitter, events), open, closed) = (channel(64), TabId::new(), TabId::new());
        for height in 0..100 {
            emitter.emit(frame(open, height));
            emitter.emit(frame(closed, height));
        }
        emitter.emit(Event::TabClosed(closed));
        drop(emitter);
        let events = Vec::from_iter(events);
        let [Event::FrameReady(tab, frame), Event::TabClosed(_), Event::ShutDown] = &events[..]
        else {
            panic!("{events:?}")
        };
        assert_eq!((*tab, frame.page.height), (open, 99));
    }

    #[test]
    fn a_flood_of_reports_pushes_out_only_that_tabs_older_reports() {
        let ((emitter, events), noisy, quiet) = (channel(3), TabId::new(), TabId::new());
        emitter.emit(log(quiet, 0));
        emitter.emit(Event::NavigationFailed(noisy, Error::ShutDown));
        (1..=100).for_each(|number| emitter.emit(log(noisy, number)));
        drop(emitter);
        let told = events.map(|event| match event {
            Event::Reported(_, Report::Console(_, text)) => text.to_string(),
            other => format!("{other:?}").chars().take(4).collect(),
        });
        assert_eq!(Vec::from_iter(told), ["0", "Navi", "99", "100", "Shut"]);
    }
}

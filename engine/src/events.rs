//! The events that the engine sends its embedder, and the bounded queue that holds them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::future::poll_fn;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};
use std::time::Duration;

use contracts::{Origin, PageState, Report};
use http::StatusCode;
use ipc_core::process::Exit;
use parking_lot::{Condvar, Mutex};
use url::Url;

use crate::{Error, Link, Picture, TabId};

/// Unread events that a tab may always have: its opening, a commit, a frame and its closing.
const MIN_QUEUE: usize = 4;

/// Something that happened in the engine. `tab` is the tab that it happened in.
#[derive(Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant tells of its fields")]
pub enum Event {
    /// The tab is open and empty.
    #[non_exhaustive]
    TabOpened { tab: TabId },
    /// The tab was not opened, and its commands do nothing.
    #[non_exhaustive]
    TabRefused { tab: TabId, error: Error },
    /// The tab is at `location`: in a new document, or at another fragment of the same one.
    #[non_exhaustive]
    NavigationCommitted { tab: TabId, location: Location, is_same_document: bool },
    /// A navigation failed or was stopped, and the tab keeps its page.
    #[non_exhaustive]
    NavigationFailed { tab: TabId, error: Error },
    /// The tab looks like `frame` now. It takes the place of the tab's unread frame.
    #[non_exhaustive]
    FrameReady { tab: TabId, frame: Frame },
    /// The page logged to its console or met a problem, and keeps running.
    #[non_exhaustive]
    Reported { tab: TabId, report: Report },
    /// The page would like a new tab for `link`. To refuse, do nothing. `was_clicked` says whether
    /// the user has clicked since the page last asked for anything.
    #[non_exhaustive]
    WindowRequested { tab: TabId, link: Link, was_clicked: bool },
    /// The committed document cannot be shown, and the tab is empty.
    #[non_exhaustive]
    PageFailed { tab: TabId, error: Error },
    /// The tab's renderer died, hung or broke its protocol. The tab can be reloaded or navigated.
    #[non_exhaustive]
    TabCrashed { tab: TabId, error: Error },
    /// The tab's last event.
    #[non_exhaustive]
    TabClosed { tab: TabId },
    /// The service `role` ended as `exit` says, and has been replaced.
    #[non_exhaustive]
    ServiceRestarted { role: &'static str, exit: Exit },
    /// The engine's last event. Its processes have ended, and its profile is free.
    ShutDown,
}

/// Where a tab is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// After redirects. It is `about:blank` for [`Source::Html`](crate::Source::Html).
    pub url: Url,
    /// The origin that the renderer is bound to. A page that is not from the web has none.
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
            Self::TabOpened { tab }
            | Self::TabRefused { tab, .. }
            | Self::NavigationCommitted { tab, .. }
            | Self::NavigationFailed { tab, .. }
            | Self::FrameReady { tab, .. }
            | Self::Reported { tab, .. }
            | Self::WindowRequested { tab, .. }
            | Self::PageFailed { tab, .. }
            | Self::TabCrashed { tab, .. }
            | Self::TabClosed { tab } => Some(tab),
            Self::ServiceRestarted { .. } | Self::ShutDown => None,
        }
    }

    /// When a queue is full, the oldest event of the lowest rank is dropped. So a page cannot push
    /// out a `NavigationCommitted` by flooding the queue.
    fn rank(&self) -> u8 {
        match self {
            Self::Reported { report, .. } => report.is_error().into(),
            Self::WindowRequested { .. } | Self::NavigationFailed { .. } => 2,
            Self::PageFailed { .. } | Self::TabCrashed { .. } | Self::ServiceRestarted { .. } => 3,
            Self::NavigationCommitted { .. } => 4,
            Self::TabOpened { .. }
            | Self::TabRefused { .. }
            | Self::FrameReady { .. }
            | Self::TabClosed { .. }
            | Self::ShutDown => 5,
        }
    }

    /// Whether it makes an unread event of the same tab pointless.
    fn outdates(&self, earlier: &Self) -> bool {
        matches!(
            (self, earlier),
            (Self::FrameReady { .. } | Self::TabClosed { .. }, Self::FrameReady { .. })
                | (Self::TabClosed { .. }, Self::Reported { .. } | Self::WindowRequested { .. })
        )
    }
}

/// The engine's events, in order. As an iterator it blocks, and ends after [`Event::ShutDown`].
///
/// The engine never waits for its reader. An open tab keeps one unread frame, and a closed tab
/// neither frames nor reports. Past [`Bounds::queue`](crate::Bounds::queue) unread events of a tab,
/// its oldest console messages go first and then its errors, and a [`Report::Omitted`] counts them.
/// Dropping this drops every event.
#[derive(Debug)]
pub struct Events(Arc<Shared>);

/// The broker's end of the queue. Dropping it emits `Event::ShutDown`.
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
    /// The keys in `events` of each tab, and under `None` those of the engine itself.
    sources: HashMap<Option<TabId>, VecDeque<u64>>,
    /// The reports of each tab that have been dropped since its reader was last told.
    omitted: HashMap<TabId, u64>,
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
        keys.retain(|key| !event.outdates(&self.events[key]) || self.events.remove(key).is_none());
        self.has_ended |= matches!(event, Event::ShutDown);
        self.last += 1;
        keys.push_back(self.last);
        self.events.insert(self.last, event);
        if keys.len() > self.bound.max(MIN_QUEUE) {
            let cheapest = (0..keys.len()).min_by_key(|&index| self.events[&keys[index]].rank());
            let dropped = cheapest.and_then(|index| self.events.remove(&keys.remove(index)?));
            if let Some(Event::Reported { tab, report }) = dropped {
                let omitted = self.omitted.entry(tab).or_default();
                let count = if let Report::Omitted(count) = report { count } else { 1 };
                *omitted = omitted.saturating_add(count);
            }
        }
    }

    fn pop(&mut self) -> Option<Event> {
        let next = self.events.first_key_value()?.1;
        if let Some(tab) = next.tab().filter(|_| !matches!(next, Event::TabOpened { .. }))
            && let Some(count) = self.omitted.remove(&tab)
        {
            return Some(Event::Reported { tab, report: Report::Omitted(count) });
        }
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
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        self.emit(Event::ShutDown);
    }
}

impl Events {
    /// Blocks until there is an event, for at most `timeout`.
    ///
    /// # Errors
    ///
    /// [`RecvTimeoutError::Timeout`] if no event came in time, and
    /// [`RecvTimeoutError::Disconnected`] once [`Event::ShutDown`] has been read.
    pub fn next_timeout(&mut self, timeout: Duration) -> Result<Event, RecvTimeoutError> {
        let mut queue = self.0.queue.lock();
        self.0.changed.wait_while_for(&mut queue, |queue| !queue.is_ready(), timeout);
        let end = if queue.has_ended {
            RecvTimeoutError::Disconnected
        } else {
            RecvTimeoutError::Timeout
        };
        queue.pop().ok_or(end)
    }

    /// Waits for the next event, under any executor. Returns `None` after [`Event::ShutDown`].
    ///
    /// # Cancelling
    ///
    /// Dropping the future loses no event: an event leaves the queue only when the future
    /// completes.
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
        self.next_timeout(Duration::MAX).ok()
    }
}

#[cfg(test)]
mod tests {
    use contracts::{Level, Progress};

    use super::*;

    fn frame(tab: TabId, height: u32) -> Event {
        let mut page = PageState::new(Progress::Settled);
        page.height = height;
        Event::FrameReady { tab, frame: Frame { picture: Picture::dot(), page } }
    }

    fn log(tab: TabId, number: u32) -> Event {
        Event::Reported { tab, report: Report::Console(Level::Info, number.to_string().into()) }
    }

    #[test]
    fn an_open_tab_pins_its_latest_frame_and_a_closed_tab_none() {
        let ((emitter, events), open, closed) = (channel(64), TabId::new(), TabId::new());
        for height in 0..100 {
            emitter.emit(frame(open, height));
            emitter.emit(frame(closed, height));
        }
        emitter.emit(Event::TabClosed { tab: closed });
        drop(emitter);
        let events = Vec::from_iter(events);
        let [Event::FrameReady { tab, frame }, Event::TabClosed { .. }, Event::ShutDown] =
            &events[..]
        else {
            panic!("{events:?}")
        };
        assert_eq!((*tab, frame.page.height), (open, 99));
    }

    #[test]
    fn an_awaited_event_wakes_its_reader_and_the_last_ends_the_stream() {
        let (emitter, mut events) = channel(64);
        let mut emitter = Some(emitter);
        let first = {
            let mut next = std::pin::pin!(events.next_async());
            // The event comes only once the reader has found none.
            pollster::block_on(poll_fn(|context| {
                let polled = next.as_mut().poll(context);
                emitter.take();
                polled
            }))
        };
        assert!(matches!(first, Some(Event::ShutDown)));
        assert!(pollster::block_on(events.next_async()).is_none());
    }

    #[test]
    fn a_flood_of_messages_pushes_out_only_that_tabs_older_ones_and_is_counted() {
        let ((emitter, events), noisy, quiet) = (channel(4), TabId::new(), TabId::new());
        emitter.emit(log(quiet, 0));
        emitter.emit(Event::NavigationFailed { tab: noisy, error: Error::ShutDown });
        emitter.emit(Event::Reported {
            tab: noisy,
            report: Report::Console(Level::Error, "oh".into()),
        });
        (1..=100).for_each(|number| emitter.emit(log(noisy, number)));
        drop(emitter);
        let told = events.map(|event| match event {
            Event::Reported { report: Report::Console(_, text), .. } => text.to_string(),
            Event::Reported { report, .. } => report.to_string(),
            other => format!("{other:?}").chars().take(4).collect(),
        });
        assert_eq!(
            Vec::from_iter(told),
            ["0", "98 more reports were left out", "Navi", "oh", "99", "100", "Shut"]
        );
    }
}

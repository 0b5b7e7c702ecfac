//! The renderer's link to the broker. Each message fits its limit, and none is lost: while the
//! broker is behind, the renderer waits.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::error::Error;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;
use std::{io, thread};

use contracts::rendering::renderer::{InShowing, Showing};
use contracts::{Navigation, PageState, Printout, Refusal, Report};
use ipc_core::process::Outcome;
use ipc_core::{Endpoint, LinkSet, Pending, TryError, Untrusted};
use scripting::processor_time;
use url::Url;

use super::Key;
use crate::page::BadSelector;

/// Bytes in one piece of text. Two of them fit in a message, with room to spare.
const MAX_TEXT: usize = 4 << 10;

/// Bytes of `<meta>` in a frame's state, which may take 64 KiB in all.
const MAX_META: usize = 48 << 10;

/// Bytes that the lengths of a name and a content can take.
const META_OVERHEAD: usize = 16;

/// How soon to try again to write to a broker that is behind.
const RETRY: Duration = Duration::from_millis(2);

/// How often a wait for a service checks the broker's link. Once the page has been stopped, it is
/// also the longest such wait.
const SERVICE_WAIT: Duration = Duration::from_secs(1);

/// Processor time that a turn may run over its limit before it counts as stuck. The deadline that
/// the broker is told is later by as much again, so that several short turns need only one message.
const OVERRUN: Duration = Duration::from_millis(500);

/// Clones share the link.
#[derive(Clone)]
pub(crate) struct Broker(Rc<RefCell<State>>);

struct State {
    link: Showing,
    /// Orders that came during a wait for a service. `waker` tells the session about them.
    orders: VecDeque<InShowing>,
    waker: Waker,
    /// Whether the page has been stopped, and its frame is yet to be painted.
    is_finishing_stop: bool,
    /// The script deadline that the broker was last told.
    script_deadline: Option<Duration>,
}

impl Broker {
    pub(crate) fn new(link: Showing) -> Self {
        Self(Rc::new(RefCell::new(State {
            link,
            orders: VecDeque::new(),
            waker: Waker::noop().clone(),
            is_finishing_stop: false,
            script_deadline: None,
        })))
    }

    /// From here on, `set` reports [`Key::Broker`] when there may be an order.
    pub(crate) fn join(&self, set: &mut LinkSet<Key>) -> io::Result<()> {
        let state = &mut *self.0.borrow_mut();
        state.waker = set.waker(Key::Broker);
        set.insert(Key::Broker, &state.link)
    }

    pub(crate) fn next_order(&self) -> ipc_core::Result<Option<InShowing>> {
        let state = &mut *self.0.borrow_mut();
        state.listen()?;
        let order = state.orders.pop_front();
        if !state.orders.is_empty() {
            state.waker.wake_by_ref();
        }
        Ok(order)
    }

    /// Whether a `Stop` has come that the session has yet to take.
    pub(crate) fn is_stopping(&self) -> bool {
        let state = &mut *self.0.borrow_mut();
        let has_ended = state.listen().is_err();
        if has_ended || !state.orders.is_empty() {
            state.waker.wake_by_ref();
        }
        has_ended || state.orders.iter().any(|order| matches!(order, InShowing::Stop))
    }

    /// Set it while a stopped page has yet to paint its frame. A service then gets only
    /// `SERVICE_WAIT` to answer.
    pub(crate) fn set_finishing_stop(&self, is_finishing_stop: bool) {
        self.0.borrow_mut().is_finishing_stop = is_finishing_stop;
    }

    /// Waits for a service's answer. Only the page's timeout bounds that, so that a busy machine
    /// changes no result. The broker replaces a service that hangs, which fails the call.
    pub(crate) fn wait_for<T>(&self, mut call: Pending<T>) -> ipc_core::Result<T> {
        loop {
            match call.wait_timeout(SERVICE_WAIT) {
                Err(TryError::Again(again, _))
                    if !self.is_stopping() && !self.0.borrow().is_finishing_stop =>
                {
                    call = again;
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    /// Has the broker end this renderer if scripts are still running well past that processor time.
    pub(crate) fn begin_scripts(&self, deadline: Duration) {
        if self.0.borrow().script_deadline.is_none_or(|told| told < deadline + OVERRUN) {
            self.tell_script_deadline(Some(deadline + 2 * OVERRUN));
        }
    }

    pub(crate) fn end_scripts(&self) {
        if self.0.borrow().script_deadline.is_some() {
            self.tell_script_deadline(None);
        }
    }

    fn tell_script_deadline(&self, deadline: Option<Duration>) {
        self.0.borrow_mut().script_deadline = deadline;
        // The broker's clock for this process may also count other threads, so it is told what is left.
        let left = deadline.map(|deadline| deadline.saturating_sub(processor_time()));
        self.send(|link| link.script_deadline(left));
    }

    pub(crate) fn report(&self, report: Report) {
        let report = match report {
            Report::Console(level, text) => Report::Console(level, clip(text)),
            Report::ScriptFailed(reason) => Report::ScriptFailed(clip(reason)),
            Report::LoadFailed(url, error) => Report::LoadFailed(clip(url), error),
            Report::BrokenImage(url, reason) => Report::BrokenImage(clip(url), clip(reason)),
            Report::FrameBlocked(url) => Report::FrameBlocked(clip(url)),
            Report::Incomplete(reason) => Report::Incomplete(clip(reason)),
            Report::Missing(what) => Report::Missing(clip(what)),
            Report::Unsupported(what) => Report::Unsupported(clip(what)),
            other => other,
        };
        self.send(|link| link.report(report));
    }

    /// A URL that is too long for a message opens nothing.
    pub(crate) fn open_window(&self, url: Url) {
        self.send(|link| link.open_window(url));
    }

    pub(crate) fn navigate(&self, navigation: Navigation) -> Pending<()> {
        self.0.borrow().link.navigate(navigation)
    }

    pub(crate) fn painted(&self, state: PageState) {
        self.send(|link| link.painted(clip_state(state)));
    }

    pub(crate) fn printed(&self, printout: Printout) {
        self.send(|link| link.printed(Printout { page: clip_state(printout.page), ..printout }));
    }

    /// Ends the session, so every clone must have been dropped.
    pub(crate) fn fail(self, reason: Box<dyn Error + Send + Sync>) -> Outcome {
        let Some(state) = Rc::into_inner(self.0) else { return Err(reason) };
        let refusal = match reason.downcast::<BadSelector>() {
            Ok(selector) => Refusal::Selector(clip(selector.0.into())),
            Err(reason) => Refusal::Document(clip(reason.to_string().into())),
        };
        Ok(state.into_inner().link.failed(refusal).map(drop)?)
    }

    /// Returns once the message has been written. A closed link is noticed by the next read.
    fn send(&self, send: impl FnOnce(&Showing) -> ipc_core::Result<()>) {
        let link = &self.0.borrow().link;
        let _ = send(link);
        while let Ok(false) = link.flush() {
            thread::sleep(RETRY);
        }
    }
}

impl State {
    /// Takes one message, and answers pings.
    fn listen(&mut self) -> ipc_core::Result<()> {
        self.orders.extend(self.link.try_recv()?);
        Ok(())
    }
}

fn clip_state(mut state: PageState) -> PageState {
    state.title = clip(state.title);
    let mut room = MAX_META;
    let meta = state.meta.into_iter().map(|(name, content)| (clip(name), clip(content)));
    let fitting = meta.map_while(|(name, content)| {
        room = room.checked_sub(name.as_raw().len() + content.as_raw().len() + META_OVERHEAD)?;
        Some((name, content))
    });
    state.meta = fitting.collect();
    state
}

fn clip(text: Untrusted) -> Untrusted {
    text.truncated(MAX_TEXT)
}

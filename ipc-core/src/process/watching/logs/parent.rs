//! The parent's side: one thread hands all children's records to the logger.
//!
//! A logger is foreign code and may block, so the thread that reaps children never calls it.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak, mpsc};
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{io, thread};

use parking_lot::Mutex;

use super::logging::{self, parent::InOpen};
use super::{Facade, Forwarding, Level, Levels, Record};
use crate::sys::{PerProcess, Socket};
use crate::{Endpoint, LinkSet};

/// How many records a child may log in one burst.
const BURST: u32 = 5000;

/// How often a child may log one more after that.
const INTERVAL: Duration = Duration::from_millis(1);

/// Records that [`Source::deliver_waiting`] takes: more than a socket and an inbox hold.
const MAX_WAITING: usize = 1024;

/// How long [`Source::deliver_waiting`] waits for the logs' thread, whose logger may want a lock
/// that the caller holds.
const LOCK_TIMEOUT: Duration = Duration::from_millis(200);

/// One child's records.
#[derive(Debug)]
pub(in crate::process) struct Source {
    role: &'static str,
    #[cfg(feature = "tracing")]
    subscriber: tracing::Dispatch,
    socket: Weak<Socket>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    /// `None` once it has closed.
    link: Option<logging::Parent>,
    allowance: Allowance,
    /// Records over the allowance that have not been reported, and the facade of the last.
    dropped: Option<(u64, Facade)>,
}

impl Source {
    /// Both ends for a new child, unless this process has no logger.
    pub(in crate::process) fn open(
        role: &'static str,
    ) -> crate::Result<Option<(Arc<Self>, Forwarding)>> {
        let levels = Levels::wanted();
        if levels == Levels::default() {
            return Ok(None);
        }
        let (link, ours) = crate::link_over::<logging::Child>(crate::Transport::Socket)?;
        let ours = ours.open()?;
        let socket = Arc::downgrade(&ours.__link().hold.socket);
        let state =
            State { link: Some(ours), allowance: Allowance::new(Instant::now()), dropped: None };
        let source = Arc::new(Self {
            role,
            #[cfg(feature = "tracing")]
            subscriber: tracing::dispatcher::get_default(Clone::clone),
            socket,
            state: Mutex::new(state),
        });
        THREAD.try_get(LogThread::start)?.ask(Request::Adopt(source.clone()));
        Ok(Some((source, Forwarding { link, levels })))
    }

    /// Closes the link once the child has ended. What it has logged can still be read.
    ///
    /// The child's death alone may not close the link: the child can keep its own end open by
    /// sending that descriptor in an unfinished frame.
    pub(in crate::process) fn hang_up(&self) {
        if let Some(socket) = self.socket.upgrade() {
            socket.shut_down();
        }
    }

    /// Hands over, on the calling thread, what the child has logged so far.
    pub(in crate::process) fn deliver_waiting(&self) {
        if let Some(mut state) = self.state.try_lock_for(LOCK_TIMEOUT) {
            for _ in 0..MAX_WAITING {
                if !self.deliver_one(&mut state) {
                    break;
                }
            }
            self.report_dropped(&mut state);
        }
    }

    /// `false` means that there was none.
    fn deliver_one(&self, state: &mut State) -> bool {
        let record = match state.link.as_mut().map(logging::Parent::try_recv) {
            Some(Ok(Some(InOpen::Emit(record)))) => record.bounded(),
            Some(Ok(None)) | None => return false,
            Some(Err(_)) => {
                state.link = None;
                self.report_dropped(state);
                return false;
            }
        };
        if !self.is_enabled(&record) {
            return true;
        }
        if state.allowance.take(Instant::now()) {
            self.emit(&record);
        } else {
            let before = state.dropped.map_or(0, |(count, _)| count);
            state.dropped = Some((before + 1, record.facade));
            // A flood that never ends is still reported.
            if before + 1 == u64::from(BURST) * 100 {
                self.report_dropped(state);
            }
        }
        true
    }

    fn report_dropped(&self, state: &mut State) {
        let Some((count, facade)) = state.dropped.take() else { return };
        let message = format!("dropped {count} log records, which came too fast").into();
        let warning = Record { message, ..Record::new(facade, Level::Warn, "ipc_core") };
        if self.is_enabled(&warning) {
            self.emit(&warning);
        }
    }

    fn is_enabled(&self, record: &Record) -> bool {
        match record.facade {
            #[cfg(feature = "log")]
            Facade::Log => super::with_log::is_enabled(record),
            #[cfg(feature = "tracing")]
            Facade::Tracing => super::with_tracing::is_enabled(&self.subscriber, self.role, record),
            #[allow(unreachable_patterns, reason = "each facade is a feature")]
            _ => false,
        }
    }

    fn emit(&self, record: &Record) {
        match record.facade {
            #[cfg(feature = "log")]
            Facade::Log => super::with_log::emit(self.role, record),
            #[cfg(feature = "tracing")]
            Facade::Tracing => super::with_tracing::emit(&self.subscriber, self.role, record),
            #[allow(unreachable_patterns, reason = "each facade is a feature")]
            _ => {}
        }
    }
}

/// Admits [`BURST`] records at once, and one for each [`INTERVAL`] after that.
#[derive(Debug)]
struct Allowance {
    /// When the full burst will be available again, if nothing more is taken.
    whole_at: Instant,
}

impl Allowance {
    fn new(now: Instant) -> Self {
        Self { whole_at: now }
    }

    fn take(&mut self, now: Instant) -> bool {
        let whole_at = self.whole_at.max(now) + INTERVAL;
        let is_admitted = whole_at - now <= INTERVAL * BURST;
        if is_admitted {
            self.whole_at = whole_at;
        }
        is_admitted
    }
}

/// Waits until the logger has all that children have logged so far. `false` means that it has not
/// after `timeout`.
#[cfg(linux_backend)]
pub(in crate::process) fn catch_up(timeout: Duration) -> bool {
    let Ok(thread) = THREAD.try_get(|| Err(())) else { return true };
    let (done, outcome) = mpsc::channel();
    thread.ask(Request::CatchUp(done));
    outcome.recv_timeout(timeout).is_ok()
}

static THREAD: PerProcess<LogThread> = PerProcess::new();

/// The handle on the logs' thread.
struct LogThread {
    requests: mpsc::Sender<Request>,
    waker: Waker,
}

enum Request {
    Adopt(Arc<Source>),
    /// It is answered once every record that was waiting has been delivered.
    #[cfg(linux_backend)]
    CatchUp(mpsc::Sender<()>),
}

impl LogThread {
    fn ask(&self, request: Request) {
        let _ = self.requests.send(request);
        self.waker.wake_by_ref();
    }

    fn start() -> io::Result<Self> {
        let (set, (requests, queue)) = (LinkSet::new()?, mpsc::channel());
        let waker = set.waker(None);
        thread::Builder::new().name("child logs".into()).spawn(move || relay(set, &queue))?;
        Ok(Self { requests, waker })
    }
}

/// A key is a source's number, or `None` when a request has arrived.
fn relay(mut set: LinkSet<Option<u64>>, requests: &mpsc::Receiver<Request>) -> io::Result<()> {
    let (mut sources, mut last) = (HashMap::new(), 0);
    loop {
        let Some(number) = set.wait()? else {
            // A caller that found a link closed took it out of the set.
            sources.retain(|_, source: &mut Arc<Source>| source.state.lock().link.is_some());
            for request in requests.try_iter() {
                match request {
                    Request::Adopt(source) => {
                        last += 1;
                        // A link that cannot be watched is closed, or its child would block once it
                        // was full.
                        let cannot_watch =
                            |link: &mut logging::Parent| set.insert(Some(last), link).is_err();
                        source.state.lock().link.take_if(cannot_watch);
                        sources.insert(last, source);
                    }
                    #[cfg(linux_backend)]
                    Request::CatchUp(done) => {
                        sources.values().for_each(|source| source.deliver_waiting());
                        let _ = done.send(());
                    }
                }
            }
            continue;
        };
        if let Some(source) = sources.get(&number) {
            // A logger that panics loses that record, and not those of every child from then on.
            let _ = catch_unwind(AssertUnwindSafe(|| source.deliver_one(&mut source.state.lock())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_admits_a_burst_and_then_one_record_for_each_interval() {
        let start = Instant::now();
        let mut allowance = Allowance::new(start);
        let mut admitted = |at| (0..2 * BURST).filter(|_| allowance.take(start + at)).count();
        assert_eq!(admitted(Duration::ZERO), BURST as usize);
        assert_eq!(admitted(INTERVAL * 7), 7);
        assert_eq!(admitted(Duration::from_secs(3600)), BURST as usize);
    }
}

//! Whether a child still runs, shared by its handles, its deadline and whoever sees it end.

use std::collections::BTreeMap;
use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::process::watching::debugger;
use crate::process::watching::timer::Timer;
use crate::process::{Exit, Signal, Usage};
use crate::sys::{Deadline, Maker};

/// How long a child that has timed out gets to send its frames, where they are wanted. One that
/// has sent them ends at once, so this is spent only on a busy machine or on a child that refuses.
const FRAMES_TIMEOUT: Duration = Duration::from_millis(200);

/// The process or thread behind a [`Liveness`].
pub(in crate::process) trait Runner: fmt::Debug + Send + Sync {
    /// `true` means that it now counts as ended, since nothing will report its end.
    fn stop(&self) -> bool;

    /// Tells it to end by itself, if closing its link does not.
    fn ask_to_stop(&self) {}

    /// Tells it to send its stack frames and end. `false` means that they are not wanted.
    fn ask_for_frames(&self) -> bool {
        false
    }

    /// Lets it go on, if a signal has stopped it.
    #[cfg(feature = "multi-process")]
    fn resume(&self) {}

    fn id(&self) -> Option<u32> {
        None
    }

    fn processor_time(&self) -> Option<Duration>;

    fn usage(&self) -> Usage {
        Usage { processor_time: self.processor_time(), peak_memory: None }
    }

    /// What it had used by its end, when its ID may already be another's.
    fn total_usage(&self) -> Usage {
        Usage::default()
    }
}

/// To a fork, a child of its parent's has ended as [`Exit::Unknown`], and cannot be killed.
#[derive(Debug)]
pub(in crate::process) struct Liveness {
    pub name: &'static str,
    parent: Maker,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Debug, Default)]
struct State {
    /// Dropped at the end, so that a handle which is kept holds no descriptor.
    runner: Option<Arc<dyn Runner>>,
    exit: Option<Exit>,
    /// What it had used at its end.
    usage: Usage,
    /// Why this process killed it, if it did.
    verdict: Option<Exit>,
    deadline: Deadline,
    /// The deadline has passed once, and has been [extended](Deadline::extended).
    is_extended: bool,
    /// At the deadline or sooner. Moving a deadline later, as each job of a pool does, leaves it be.
    timer: Option<Timer>,
    /// Set once it has been asked for its frames. It then kills the child.
    frames_timer: Option<Timer>,
    /// Woken at the end, in the order of their numbers.
    wakers: BTreeMap<u64, Waker>,
    last_number: u64,
}

struct Stop(Arc<dyn Runner>);

impl Wake for Stop {
    fn wake(self: Arc<Self>) {
        self.0.stop();
    }
}

impl Liveness {
    pub(in crate::process) fn new(name: &'static str, runner: Arc<dyn Runner>) -> Arc<Self> {
        Arc::new(Self {
            name,
            parent: Maker::this_process(),
            state: Mutex::new(State { runner: Some(runner), ..State::default() }),
            ended: Condvar::new(),
        })
    }

    /// Whether it is a child of the process that this one was forked from.
    pub(in crate::process) fn is_inherited(&self) -> bool {
        !self.parent.is_this_process()
    }

    fn own_state(&self) -> Option<MutexGuard<'_, State>> {
        (!self.is_inherited()).then(|| self.state.lock())
    }

    fn runner(&self) -> Option<Arc<dyn Runner>> {
        self.own_state()?.runner.clone()
    }

    /// Whether it has neither ended nor been killed.
    #[inline]
    pub(in crate::process) fn is_running(&self) -> bool {
        self.own_state().is_some_and(|state| state.exit.is_none() && state.verdict.is_none())
    }

    pub(in crate::process) fn id(&self) -> Option<u32> {
        self.runner()?.id()
    }

    pub(in crate::process) fn processor_time(&self) -> Option<Duration> {
        self.runner()?.processor_time()
    }

    pub(in crate::process) fn usage(&self) -> Usage {
        match self.runner() {
            Some(runner) => runner.usage(),
            None => self.own_state().map(|state| state.usage).unwrap_or_default(),
        }
    }

    #[cfg(feature = "multi-process")]
    pub(in crate::process) fn resume(&self) {
        if let Some(runner) = self.runner() {
            runner.resume();
        }
    }

    pub(in crate::process) fn ask_to_stop(&self) {
        if let Some(runner) = self.runner() {
            runner.ask_to_stop();
        }
    }

    /// Why this process has killed it, while its end has yet to be seen.
    pub(in crate::process) fn verdict(&self) -> Option<Exit> {
        self.own_state()?.verdict.clone()
    }

    /// When it is killed, or was to be.
    pub(in crate::process) fn deadline(&self) -> Deadline {
        self.own_state().map_or(Deadline::NEVER, |state| state.deadline)
    }

    /// Records the end. SIGKILL is put down to this process, if it sent one, and so is any end
    /// of a child that was asked for its frames.
    pub(in crate::process) fn end(&self, exit: Exit) {
        let mut state = self.state.lock();
        let was_killed = exit == Exit::Signalled(Signal::KILL) || state.frames_timer.is_some();
        let exit = state.verdict.take().filter(|_| was_killed).unwrap_or(exit);
        self.settle(state, exit);
    }

    pub(in crate::process) fn kill(&self, verdict: Exit) {
        if let Some(state) = self.own_state() {
            self.stop(state, verdict);
        }
    }

    fn stop(&self, mut state: MutexGuard<'_, State>, verdict: Exit) {
        let has_just_timed_out = state.verdict.is_none() && verdict == Exit::TimedOut;
        let verdict = state.verdict.get_or_insert(verdict).clone();
        if has_just_timed_out
            && let Some(runner) = state.runner.clone()
            && runner.ask_for_frames()
        {
            let stop = Arc::new(Stop(runner)).into();
            state.frames_timer = Timer::new(Instant::now() + FRAMES_TIMEOUT, stop).ok();
        }
        if state.frames_timer.is_some() {
            return;
        }
        // The lock is kept, or a thread could see its link cut and report success first.
        if state.runner.as_ref().is_some_and(|runner| runner.stop()) {
            self.settle(state, verdict);
        }
    }

    fn settle(&self, mut state: MutexGuard<'_, State>, exit: Exit) {
        state.exit.get_or_insert(exit);
        if let Some(runner) = state.runner.take() {
            state.usage = runner.total_usage();
        }
        (state.timer, state.frames_timer) = (None, None);
        let wakers = std::mem::take(&mut state.wakers);
        drop(state);
        self.ended.notify_all();
        wakers.into_values().for_each(Waker::wake);
    }

    /// Lets `change` move the time at which the child is killed.
    pub(in crate::process) fn set_deadline(
        self: &Arc<Self>,
        change: impl FnOnce(Deadline) -> Deadline,
    ) {
        if let Some(mut state) = self.own_state() {
            (state.deadline, state.is_extended) = (change(state.deadline), false);
            self.set_timer(state);
        }
    }

    fn set_timer(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        let Some(at) = state.deadline.instant().filter(|_| state.exit.is_none()) else { return };
        if state.timer.as_ref().is_none_or(|timer| at < timer.at) {
            match Timer::new(at, self.clone().into()) {
                Ok(timer) => state.timer = Some(timer),
                // A deadline that cannot be kept fails closed.
                Err(_) => self.stop(state, Exit::Killed),
            }
        }
    }

    pub(in crate::process) fn wait(&self, deadline: Deadline) -> Option<Exit> {
        let Some(mut state) = self.own_state() else { return Some(Exit::Unknown) };
        if !deadline.has_passed() {
            self.ended.wait_while_for(&mut state, |state| state.exit.is_none(), deadline.left());
        }
        state.exit.clone()
    }

    /// The exit, or else a promise to wake `waker` when there is one.
    pub(in crate::process) fn poll(&self, waker: &Waker) -> Option<Exit> {
        self.exit_or_watch(waker).ok()
    }

    /// Completes at the end. Dropping the future drops its waker too, which would otherwise keep
    /// its task's memory for as long as the child runs.
    pub(in crate::process) async fn exited(&self) -> Exit {
        let mut _watch = None;
        poll_fn(|task| match self.exit_or_watch(task.waker()) {
            Ok(exit) => Poll::Ready(exit),
            Err(number) => {
                _watch = Some(Watch { liveness: self, number });
                Poll::Pending
            }
        })
        .await
    }

    /// The exit, or else the number under which `waker` waits for it.
    fn exit_or_watch(&self, waker: &Waker) -> Result<Exit, u64> {
        let Some(mut state) = self.own_state() else { return Ok(Exit::Unknown) };
        state.exit.clone().ok_or_else(|| {
            state.last_number += 1;
            let number = state.last_number;
            state.wakers.insert(number, waker.clone());
            number
        })
    }
}

/// Withdraws a waker when it is dropped.
struct Watch<'a> {
    liveness: &'a Liveness,
    number: u64,
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        // Dropping a waker runs foreign code, so it outlives the lock.
        let _waker = self.liveness.own_state().map(|mut state| state.wakers.remove(&self.number));
    }
}

/// Its timer has run out.
impl Wake for Liveness {
    fn wake(self: Arc<Self>) {
        let mut state = self.state.lock();
        state.timer = None;
        if state.deadline.has_passed()
            && debugger::holds(state.runner.as_ref().and_then(|it| it.id()))
        {
            (state.deadline, state.is_extended) = (Deadline::after(debugger::RECHECK), false);
        } else if state.deadline.has_passed() {
            if std::mem::replace(&mut state.is_extended, true) {
                return self.stop(state, Exit::TimedOut);
            }
            state.deadline = state.deadline.extended();
        }
        self.set_timer(state);
    }
}

//! Whether a child still runs, shared by its handles, its deadline and whoever sees it end.

use std::fmt;
use std::sync::Arc;
use std::task::Waker;
use std::thread;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Exit, Signal};
use crate::sys::Deadline;

/// The process or thread behind a [`Liveness`].
pub(super) trait Runner: fmt::Debug + Send + Sync {
    /// `true` means that it now counts as ended, since nothing will report its end.
    fn stop(&self) -> bool;

    fn id(&self) -> Option<u32> {
        None
    }
}

#[derive(Debug)]
pub(super) struct Liveness {
    pub name: &'static str,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    /// Dropped at the end, so that a handle which is kept holds no descriptor.
    runner: Option<Arc<dyn Runner>>,
    exit: Option<Exit>,
    /// Why this process killed it, if it did.
    verdict: Option<Exit>,
    deadline: Deadline,
    has_timer: bool,
    wakers: Vec<Waker>,
}

impl Liveness {
    pub(super) fn new(name: &'static str, runner: Arc<dyn Runner>) -> Arc<Self> {
        Arc::new(Self {
            name,
            state: Mutex::new(State { runner: Some(runner), ..State::default() }),
            changed: Condvar::new(),
        })
    }

    pub(super) fn id(&self) -> Option<u32> {
        let runner = self.state.lock().runner.clone();
        runner?.id()
    }

    /// Records the end. SIGKILL is put down to this process, if it sent one.
    pub(super) fn end(&self, exit: Exit) {
        let mut state = self.state.lock();
        let was_killed = exit == Exit::Signalled(Signal::KILL);
        let exit = state.verdict.take().filter(|_| was_killed).unwrap_or(exit);
        self.settle(state, exit);
    }

    pub(super) fn kill(&self, verdict: Exit) {
        let mut state = self.state.lock();
        let verdict = state.verdict.get_or_insert(verdict).clone();
        // The lock is kept, or a thread could see its link cut and report success first.
        if state.runner.as_ref().is_some_and(|runner| runner.stop()) {
            self.settle(state, verdict);
        }
    }

    fn settle(&self, mut state: MutexGuard<'_, State>, exit: Exit) {
        state.exit.get_or_insert(exit);
        state.runner = None;
        let wakers = std::mem::take(&mut state.wakers);
        drop(state);
        self.changed.notify_all();
        wakers.into_iter().for_each(Waker::wake);
    }

    /// Lets `change` move the time at which the child is killed.
    pub(super) fn set_deadline(self: &Arc<Self>, change: impl FnOnce(Deadline) -> Deadline) {
        let mut state = self.state.lock();
        state.deadline = change(state.deadline);
        let needs_timer =
            state.exit.is_none() && state.deadline != Deadline::NEVER && !state.has_timer;
        state.has_timer |= needs_timer;
        drop(state);
        self.changed.notify_all();
        let liveness = self.clone();
        // A deadline that cannot be kept fails closed.
        if needs_timer
            && thread::Builder::new()
                .name("deadline".into())
                .spawn(move || liveness.run_timer())
                .is_err()
        {
            self.kill(Exit::Killed);
        }
    }

    fn run_timer(&self) {
        let mut state = self.state.lock();
        while state.exit.is_none() && !state.deadline.has_passed() {
            let deadline = state.deadline;
            self.sleep(&mut state, deadline);
        }
        drop(state);
        self.kill(Exit::TimedOut);
    }

    pub(super) fn wait(&self, deadline: Deadline) -> Option<Exit> {
        let mut state = self.state.lock();
        while state.exit.is_none() && !deadline.has_passed() {
            self.sleep(&mut state, deadline);
        }
        state.exit.clone()
    }

    /// The exit, or else a promise to wake `waker` when there is one.
    pub(super) fn poll(&self, waker: &Waker) -> Option<Exit> {
        let mut state = self.state.lock();
        if state.exit.is_none() && !state.wakers.iter().any(|known| known.will_wake(waker)) {
            state.wakers.push(waker.clone());
        }
        state.exit.clone()
    }

    fn sleep(&self, state: &mut MutexGuard<'_, State>, until: Deadline) {
        match until.instant() {
            Some(instant) => drop(self.changed.wait_until(state, instant)),
            None => self.changed.wait(state),
        }
    }
}

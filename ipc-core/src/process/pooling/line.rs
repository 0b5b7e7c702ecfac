//! Lends a bounded number of places to threads and tasks, in the order of asking.
//!
//! A place comes with an idle worker or else a *spare*, which has had no job, if there is either. Idle
//! workers that nobody asks for are let go.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::blocking::Waiter;
use super::calls::call::{Call, unless_cancelled};
use crate::process::Failure;
use crate::process::watching::timer::Timer;
use crate::sys::{PerProcess, descriptor_limit};

/// A worker is let go once it has been idle from one sweep to the next.
const SWEEP_PERIOD: Duration = Duration::from_secs(4);

/// Descriptors that are set aside for each worker: those that it takes while it starts, and as many
/// again for the rest of the program.
const DESCRIPTORS_PER_WORKER: usize = 24;

/// Descriptors that are reckoned for a worker that has started. It keeps four or five.
const DESCRIPTORS_KEPT: usize = 6;

/// How many may be lent at once.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bound {
    pub size: usize,
    /// Whether it also stays within what this process has descriptors for, together with other lines.
    pub is_shared: bool,
    /// How long the line may stand still before a warning says so.
    pub stall: Duration,
}

/// Counts one worker of this process, from before it starts until it is dropped.
pub(super) type Share = Arc<()>;

pub(super) fn share() -> Share {
    static ALL: PerProcess<()> = PerProcess::new();
    ALL.get(|| ())
}

/// Counts one worker of this process while it starts.
pub(super) fn starter() -> Share {
    static STARTING: PerProcess<()> = PerProcess::new();
    STARTING.get(|| ())
}

/// How many hold a share besides `share` and its static.
#[inline]
fn others(share: &Share) -> usize {
    Arc::strong_count(share) - 2
}

pub(super) struct Line<T> {
    name: &'static str,
    bound: Bound,
    state: Mutex<State<T>>,
}

struct State<T> {
    /// Workers that have had a job. The last is the most recently used.
    idle: Vec<T>,
    /// How many of those have been idle since the last sweep.
    unused: usize,
    spares: Vec<T>,
    wanted_spares: usize,
    sweep: Option<Timer>,
    /// One for each place that is lent, with its thread if that blocks while it waits.
    borrowers: Vec<Option<ThreadId>>,
    /// By ticket, so the first has waited longest.
    waiting: BTreeMap<u64, (Waker, Option<ThreadId>)>,
    tickets: u64,
    /// Counts the places that were given back, and the stalls.
    moves: u64,
    /// How many workers the process may have since the line stood still, until a place is given back.
    allowance: usize,
    /// Places that are lent to start a spare.
    starting: usize,
    has_warned: bool,
}

/// A place. It is given back when this is dropped, and so is the worker if that is in it.
pub(super) struct Loan<T: Send + 'static> {
    pub worker: Option<T>,
    /// Counts the worker that is yet to be started here.
    pub share: Option<Share>,
    line: Arc<Line<T>>,
    borrower: Option<ThreadId>,
    is_spare: bool,
}

impl<T: Send + 'static> Line<T> {
    pub(super) fn new(name: &'static str, bound: Bound) -> Self {
        let state = State {
            idle: Vec::new(),
            unused: 0,
            spares: Vec::new(),
            wanted_spares: 0,
            sweep: None,
            borrowers: Vec::new(),
            waiting: BTreeMap::new(),
            tickets: 0,
            moves: 0,
            allowance: 0,
            starting: 0,
            has_warned: false,
        };
        Self { name, bound, state: Mutex::new(state) }
    }

    /// Waits until a place is free. It fails if only threads that wait here could free one. Dropping
    /// the future leaves the line.
    #[inline]
    pub(super) async fn borrow(
        self: Arc<Self>,
        waiter: Waiter,
        call: Option<&Call>,
    ) -> Result<Loan<T>, Failure> {
        match self.join((waiter == Waiter::Thread).then(|| thread::current().id())) {
            Ok(loan) => Ok(loan),
            Err(turn) => Box::pin(unless_cancelled(call, turn)).await?,
        }
    }

    /// A place for this thread, if one is free.
    pub(super) fn try_borrow(self: Arc<Self>) -> Option<Loan<T>> {
        self.join(Some(thread::current().id())).ok()
    }

    /// An empty place, if fewer than `count` spares are ready or starting, and there is room for another.
    pub(super) fn place_for_a_spare(self: &Arc<Self>, count: usize) -> Option<Loan<T>> {
        let mut state = self.state.lock();
        state.wanted_spares = count;
        let has_room = state.borrowers.len() + state.ready() < self.bound.size;
        if !has_room || state.spares.len() + state.starting >= count || !state.waiting.is_empty() {
            return None;
        }
        state.borrowers.push(None);
        state.starting += 1;
        let (share, line) = (Some(share()), self.clone());
        Some(Loan { worker: None, share, line, borrower: None, is_spare: true })
    }

    /// Takes a spare out for good.
    pub(super) fn take_spare(&self) -> Option<T> {
        self.state.lock().spares.pop()
    }

    #[inline]
    fn join(self: Arc<Self>, borrower: Option<ThreadId>) -> Result<Loan<T>, Turn<T>> {
        let mut state = self.state.lock();
        if state.waiting.is_empty() && self.has_place(&state, self.bound.is_shared) {
            let (worker, share) = state.lend(borrower);
            drop(state);
            return Ok(Loan { worker, share, line: self, borrower, is_spare: false });
        }
        state.tickets += 1;
        let ticket = state.tickets;
        state.waiting.insert(ticket, (Waker::noop().clone(), borrower));
        drop(state);
        Err(Turn { line: self, ticket, borrower, watch: None })
    }

    /// A line always gets one worker, whatever the others have.
    #[inline]
    fn has_place(&self, state: &State<T>, is_shared: bool) -> bool {
        let lent = state.borrowers.len();
        let most = || (descriptor_limit() / DESCRIPTORS_PER_WORKER).max(state.allowance);
        let is_affordable = || others(&share()) < most();
        lent < self.bound.size && (state.ready() > 0 || lent == 0 || !is_shared || is_affordable())
    }
}

impl<T> State<T> {
    /// How many workers could be lent with no spawn.
    #[inline]
    fn ready(&self) -> usize {
        self.idle.len() + self.spares.len()
    }

    /// How many idle workers a sweep may let go. It leaves one, so that what a warm-up or a cache has built
    /// up outlasts a pause, or else enough to stand in for the spares that are missing.
    #[inline]
    fn surplus(&self) -> usize {
        let missing_spares = self.wanted_spares.saturating_sub(self.spares.len());
        self.idle.len().saturating_sub(missing_spares.max(1))
    }

    #[inline]
    fn lend(&mut self, borrower: Option<ThreadId>) -> (Option<T>, Option<Share>) {
        self.borrowers.push(borrower);
        let worker = self.idle.pop().or_else(|| self.spares.pop());
        self.unused = self.unused.min(self.idle.len());
        let share = worker.is_none().then(share);
        (worker, share)
    }

    /// The calls of a line that stands still may wait for each other, or may only be slow. So at each
    /// stall it adds as many workers as can start with the descriptors that are left. If none can,
    /// it adds one once the others have started.
    fn yield_to_a_stall(&mut self) {
        self.moves += 1;
        let (workers, starting) = (others(&share()), others(&starter()));
        let taken = workers * DESCRIPTORS_KEPT + starting * DESCRIPTORS_PER_WORKER;
        let more = descriptor_limit().saturating_sub(taken) / DESCRIPTORS_PER_WORKER;
        self.allowance = workers + more.max(usize::from(starting == 0));
    }

    fn is_deadlocked(&self) -> bool {
        let is_waiting = |thread| self.waiting.values().any(|&(_, other)| other == Some(thread));
        self.borrowers.iter().all(|borrower| borrower.is_some_and(is_waiting))
    }
}

/// A waker runs foreign code, so the lock is released first.
#[inline]
fn wake_first<T>(state: MutexGuard<'_, State<T>>) {
    let first = state.waiting.first_key_value().map(|(_, (waker, _))| waker.clone());
    drop(state);
    first.into_iter().for_each(Waker::wake);
}

impl<T: Send + 'static> Loan<T> {
    /// From now on another thread may give it back, so it is no part of a deadlock.
    pub(super) fn leave_thread(&mut self) {
        let Some(thread) = self.borrower.take() else { return };
        let mut state = self.line.state.lock();
        if let Some(borrower) = state.borrowers.iter_mut().find(|it| **it == Some(thread)) {
            *borrower = None;
        }
    }
}

impl<T: Send + 'static> Drop for Loan<T> {
    #[inline]
    fn drop(&mut self) {
        self.share = None;
        let mut state = self.line.state.lock();
        if let Some(index) = state.borrowers.iter().position(|&it| it == self.borrower) {
            state.borrowers.swap_remove(index);
        }
        state.moves += 1;
        state.allowance = 0;
        if self.is_spare {
            state.starting -= 1;
            state.spares.extend(self.worker.take());
        } else {
            state.idle.extend(self.worker.take());
        }
        if state.sweep.is_none() && state.surplus() > 0 {
            Sweep::schedule(&self.line, &mut state);
        }
        wake_first(state);
    }
}

/// A wait in the line.
struct Turn<T> {
    line: Arc<Line<T>>,
    ticket: u64,
    borrower: Option<ThreadId>,
    /// When to look whether the line has moved, and its count of moves before.
    watch: Option<(Timer, u64)>,
}

impl<T: Send + 'static> Future for Turn<T> {
    type Output = Result<Loan<T>, Failure>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { line, ticket, borrower, watch } = self.get_mut();
        let (Line { name, bound, .. }, mut state) = (&**line, line.state.lock());
        let looked = watch.take_if(|(timer, _)| timer.at <= Instant::now());
        let is_deadlocked = state.borrowers.contains(borrower) && state.is_deadlocked();
        let is_next = is_deadlocked || state.waiting.keys().next() == Some(ticket);
        let is_stalled = is_next && looked.is_some_and(|(_, moves)| moves == state.moves);
        if is_stalled {
            state.yield_to_a_stall();
        }
        // Running short of descriptors is only a risk, so that limit yields to a deadlock.
        if is_next && line.has_place(&state, bound.is_shared && !is_deadlocked) {
            state.waiting.remove(ticket);
            let (worker, share) = state.lend(*borrower);
            let (line, borrower) = (line.clone(), *borrower);
            return Poll::Ready(Ok(Loan { worker, share, line, borrower, is_spare: false }));
        }
        if is_deadlocked {
            return Poll::Ready(Err(Failure::Deadlocked { role: name, workers: bound.size }));
        }
        let before = state.waiting.insert(*ticket, (context.waker().clone(), *borrower));
        let must_warn = is_stalled && !std::mem::replace(&mut state.has_warned, true);
        let next_look = (Instant::now().checked_add(bound.stall), state.moves);
        drop(state);
        if watch.is_none() || before.is_some_and(|(waker, _)| !waker.will_wake(context.waker())) {
            let (due, moves) = watch.take().map_or(next_look, |(it, moves)| (Some(it.at), moves));
            let timer = due.and_then(|due| Timer::new(due, context.waker().clone()).ok());
            *watch = timer.map(|it| (it, moves));
        }
        if must_warn {
            let _ = writeln!(
                io::stderr(),
                "warning: calls of `{name}` have waited {:?} for one of its {} workers; if its calls wait \
                 for each other, raise `max_workers` or the pool's size",
                bound.stall,
                bound.size
            );
        }
        Poll::Pending
    }
}

impl<T> Drop for Turn<T> {
    fn drop(&mut self) {
        let mut state = self.line.state.lock();
        let _waker = state.waiting.remove(&self.ticket);
        wake_first(state);
    }
}

struct Sweep<T>(Weak<Line<T>>);

impl<T: Send + 'static> Sweep<T> {
    fn schedule(line: &Arc<Line<T>>, state: &mut State<T>) {
        let sweep = Arc::new(Self(Arc::downgrade(line)));
        state.unused = state.idle.len();
        state.sweep = Timer::new(Instant::now() + SWEEP_PERIOD, sweep.into()).ok();
    }
}

impl<T: Send + 'static> Wake for Sweep<T> {
    fn wake(self: Arc<Self>) {
        let Some(line) = self.0.upgrade() else { return };
        let mut state = line.state.lock();
        let count = state.unused.min(state.surplus());
        let unused: Vec<_> = state.idle.drain(..count).collect();
        state.sweep = None;
        if state.surplus() > 0 {
            Self::schedule(&line, &mut state);
        }
        drop((state, unused));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line_of(size: usize) -> Arc<Line<&'static str>> {
        Arc::new(Line::new("test", Bound { size, is_shared: false, stall: Duration::MAX }))
    }

    #[test]
    fn a_spare_counts_from_when_it_starts_until_it_fails_or_is_taken() {
        let line = line_of(10);
        let [mut started, failed] = [(); 2].map(|()| line.place_for_a_spare(2).unwrap());
        assert!(line.place_for_a_spare(2).is_none());

        started.worker = Some("spare");
        drop((started, failed));
        let _starting = line.place_for_a_spare(2).unwrap();
        assert!(line.place_for_a_spare(2).is_none());

        assert_eq!(line.take_spare(), Some("spare"));
        assert!(line.place_for_a_spare(2).is_some());
    }

    #[test]
    fn a_sweep_leaves_idle_workers_in_place_of_spares_that_had_no_room() {
        let line = line_of(4);
        let mut loans = [(); 4].map(|()| line.clone().try_borrow().unwrap());
        assert!(line.place_for_a_spare(3).is_none());
        loans.iter_mut().for_each(|loan| loan.worker = Some("used"));
        drop(loans);
        Arc::new(Sweep(Arc::downgrade(&line))).wake();
        assert_eq!(line.state.lock().ready(), 3);
    }
}

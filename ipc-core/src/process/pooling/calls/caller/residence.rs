//! The process in which objects live, and whose turn it is to call them.
//!
//! Calls go one at a time, so that each has its whole timeout. The exception is a call that a callback
//! makes: the call that it is inside is waiting for it, so it goes at once, on that call's time.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use parking_lot::Mutex;

use super::super::call::Call;
use super::super::head::{Id, Key, Route};
use super::callbacks::Kept;
use super::clock::Clock;
use super::object::Object;
use super::seat::Memory;
use crate::__private::OnDrop;
use crate::process::pooling::blocking::Waiter;
use crate::process::pooling::line::{Bound, Line, Loan};
use crate::process::{Caller, Child, Failure};
use crate::session::Outstanding;

const ONE_AT_A_TIME: Bound = Bound { size: 1, is_shared: false, stall: Duration::MAX };

/// The most calls inside one another. A child decides how deep they go, and each takes some of the
/// caller's stack.
const MAX_DEPTH: usize = 64;

pub(super) struct Residence {
    pub child: Child,
    pub endpoint: Caller<(), ()>,
    pub timeout: Duration,
    /// What the constructor's `Call` asked for.
    pub first_call: Option<Call>,
    line: Arc<Line<Memory>>,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    calls: Id,
    pub kept: BTreeMap<Key, Kept>,
    /// What is to be dropped before the next call.
    pub unwanted: VecDeque<Route>,
    /// A call whose future was dropped. It runs on, and is finished before the next.
    pub abandoned: Option<(Outstanding, Clock)>,
    callback: Option<InCallback>,
}

/// A thread that is running a callback.
#[derive(Debug, Clone, Copy)]
pub(super) struct InCallback {
    thread: ThreadId,
    depth: usize,
    /// What is left of the time of the call that waits for it.
    left: Duration,
}

impl Residence {
    pub(super) fn new(
        (child, endpoint): (Child, Caller<(), ()>),
        timeout: Duration,
        first_call: Option<Call>,
    ) -> Arc<Self> {
        let line = Arc::new(Line::new(child.name(), ONE_AT_A_TIME));
        Arc::new(Self { child, endpoint, timeout, first_call, line, state: Mutex::default() })
    }

    pub(super) fn new_id(&self) -> Id {
        let calls = &mut self.state.lock().calls;
        *calls += 1;
        *calls
    }

    pub(super) fn refuse(&self, reason: &'static str) -> Failure {
        Failure::Refused { role: self.child.name(), reason }
    }
}

/// Waits for the child to exit, so that all its output has come.
impl Drop for Residence {
    fn drop(&mut self) {
        self.child.shutdown(self.timeout);
    }
}

/// One call's use of a residence. An iterator has its turn only while it is asked for an item.
pub(super) struct Visit {
    /// It comes first, since dropping the target may be a call.
    turn: Option<Turn>,
    /// `None` for a constructor.
    pub target: Option<Object>,
    pub residence: Arc<Residence>,
}

enum Turn {
    Own(Loan<Memory>),
    /// `granted` is the part of the outer call's time that this one may use, and `spare` the part of
    /// its own that it may not.
    Inside {
        depth: usize,
        granted: Duration,
        spare: Duration,
    },
}

impl Visit {
    pub(super) fn new(residence: Arc<Residence>, target: Option<Object>) -> Self {
        Self { turn: None, target, residence }
    }

    /// Waits for its turn. `left` is the call's time, which the call that it is inside may shorten.
    pub(super) async fn enter(
        &mut self,
        waiter: Waiter,
        call: Option<&Call>,
        left: &mut Duration,
    ) -> Result<(), Failure> {
        if !self.enter_inside(waiter, left)? {
            self.turn = Some(Turn::Own(self.residence.line.clone().borrow(waiter, call).await?));
        }
        Ok(())
    }

    /// Takes its turn, if that needs no wait.
    pub(super) fn try_enter(&mut self, left: &mut Duration) -> bool {
        if self.enter_inside(Waiter::Thread, left).is_ok_and(|is_inside| !is_inside) {
            self.turn = self.residence.line.clone().try_borrow().map(Turn::Own);
        }
        self.turn.is_some()
    }

    fn enter_inside(&mut self, waiter: Waiter, left: &mut Duration) -> Result<bool, Failure> {
        let residence = &self.residence;
        let callback = residence.state.lock().callback;
        let Some(outer) = callback.filter(|it| it.thread == thread::current().id()) else {
            return Ok(false);
        };
        if waiter == Waiter::Task {
            return Err(
                residence.refuse("a callback cannot call an `async` method; call a blocking one")
            );
        } else if outer.depth == MAX_DEPTH {
            return Err(residence.refuse("its calls and callbacks are nested over 64 deep"));
        }
        let granted = outer.left.min(*left);
        self.turn = Some(Turn::Inside { depth: outer.depth + 1, granted, spare: *left - granted });
        *left = granted;
        Ok(true)
    }

    /// Ends its turn, and takes the time that it used from the call that it is inside.
    pub(super) fn leave(&mut self, left: &mut Duration) {
        if let Some(Turn::Inside { granted, spare, .. }) = self.turn.take() {
            if let Some(outer) = &mut self.residence.state.lock().callback {
                outer.left = outer.left.saturating_sub(granted.saturating_sub(*left));
            }
            *left = left.saturating_add(spare);
        }
    }

    pub(super) fn memory(&mut self) -> Option<&mut Memory> {
        let Some(Turn::Own(loan)) = &mut self.turn else { return None };
        Some(loan.worker.get_or_insert_default())
    }

    /// Runs `callback`, which may call the objects again on `left` of the call's time.
    pub(super) fn in_callback<T>(&self, left: &mut Duration, callback: impl FnOnce() -> T) -> T {
        let depth = if let Some(Turn::Inside { depth, .. }) = self.turn { depth } else { 1 };
        let (state, thread) = (&self.residence.state, thread::current().id());
        let outer = state.lock().callback.replace(InCallback { thread, depth, left: *left });
        let _restore = OnDrop(&mut (state, outer), |(state, outer)| state.lock().callback = *outer);
        let outcome = callback();
        *left = state.lock().callback.map_or(*left, |own| own.left);
        outcome
    }
}

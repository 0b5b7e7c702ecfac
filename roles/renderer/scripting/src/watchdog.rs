//! Stops a turn of scripts that goes over a limit, whatever the scripts do about it.

use std::cell::Cell;
use std::iter;
use std::time::{Duration, Instant};

use rquickjs::{Ctx, Function};

/// What a page's scripts may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// For one script, timer or event, with its microtasks. The default is 2 s.
    pub turn: Duration,
    /// Bytes of JavaScript heap. The default is 128 MiB.
    pub heap: usize,
    /// Bytes that added nodes and text are reckoned to take once laid out. The default is 64 MiB.
    pub dom: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { turn: Duration::from_secs(2), heap: 128 << 20, dom: 64 << 20 }
    }
}

/// The limit that a turn went over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overrun {
    Time,
    Heap,
    Dom,
}

#[derive(Debug, Default)]
pub(crate) struct Watchdog {
    deadline: Cell<Option<Instant>>,
    overrun: Cell<Option<Overrun>>,
}

impl Watchdog {
    pub(crate) fn start(&self, limit: Duration) {
        self.deadline.set(Some(Instant::now() + limit));
    }

    pub(crate) fn trip(&self, overrun: Overrun) {
        self.overrun.set(self.overrun.get().or(Some(overrun)));
    }

    pub(crate) fn has_tripped(&self) -> bool {
        if self.deadline.get().is_some_and(|deadline| Instant::now() >= deadline) {
            self.trip(Overrun::Time);
        }
        self.overrun.get().is_some()
    }

    pub(crate) fn finish(&self) -> Option<Overrun> {
        self.deadline.set(None);
        self.overrun.take()
    }
}

/// Makes QuickJS interrupt the very next call or jump. The watchdog must have tripped.
///
/// No `catch` sees an interruption, but some builtins swallow one: a promise's executor turns it
/// into a rejection. QuickJS then counts thousands of steps before it asks again, so a loop around
/// such a builtin would never be the one that is interrupted. This uses those steps up.
pub(crate) fn interrupt_next_step(ctx: &Ctx<'_>) -> rquickjs::Result<()> {
    /// Far more than QuickJS takes between two questions.
    const MAX_STEPS: usize = 1 << 16;
    let step = Function::prototype(ctx.clone()).into_value().get::<Function>()?;
    let take = |limit| {
        iter::repeat_with(|| step.call::<_, ()>(())).take(limit).take_while(Result::is_ok).count()
    };
    take(MAX_STEPS);
    take(take(MAX_STEPS));
    ctx.catch();
    Ok(())
}

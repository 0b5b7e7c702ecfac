//! Stops a turn of scripts that goes over a limit, whatever the scripts do about it.

use std::cell::Cell;
use std::iter;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use rquickjs::{Ctx, Function};

/// What a page's scripts may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Processor time for one script, timer or event, with its microtasks. The default is 2 s.
    pub turn: Duration,
    /// Bytes of JavaScript heap. The default is 128 MiB.
    pub heap: usize,
    /// Bytes that added nodes and text are reckoned to take once laid out. The default is 64 MiB.
    pub dom: usize,
    /// Bytes of canvases' pixels, paths and pending drawing. The default is 512 MiB.
    pub canvases: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { turn: Duration::from_secs(2), heap: 128 << 20, dom: 64 << 20, canvases: 512 << 20 }
    }
}

/// The limit that a turn went over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overrun {
    Time,
    Heap,
    Dom,
}

/// The processor time that this thread has used, which a busy machine does not add to.
pub fn processor_time() -> Duration {
    ThreadTime::now().as_duration()
}

#[derive(Debug, Default)]
pub(crate) struct Watchdog {
    deadline: Cell<Option<Deadline>>,
    overrun: Cell<Option<Overrun>>,
}

#[derive(Debug, Clone, Copy)]
struct Deadline {
    processor_time: Duration,
    /// The earliest wall-clock time at which the deadline can pass. That clock is much quicker to
    /// read than the processor time.
    earliest: Instant,
}

impl Watchdog {
    /// Gives the processor time at which the turn is to be stopped.
    pub(crate) fn start(&self, limit: Duration) -> Duration {
        let (processor_time, earliest) = (processor_time() + limit, Instant::now() + limit);
        self.deadline.set(Some(Deadline { processor_time, earliest }));
        processor_time
    }

    pub(crate) fn trip(&self, overrun: Overrun) {
        self.overrun.set(self.overrun.get().or(Some(overrun)));
    }

    pub(crate) fn has_tripped(&self) -> bool {
        if let Some(deadline) = self.deadline.get().filter(|it| Instant::now() >= it.earliest) {
            match deadline.processor_time.checked_sub(processor_time()) {
                None => self.trip(Overrun::Time),
                Some(left) => self
                    .deadline
                    .set(Some(Deadline { earliest: Instant::now() + left, ..deadline })),
            }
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
    /// Far more steps than QuickJS takes between two calls of the interrupt handler.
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

//! Kills a child that has used up its processor time or its memory.
//!
//! The systems' own limits would not do. A child on macOS can ignore the signal for its time, and
//! nothing there limits memory. Windows counts only time in user mode.

use std::sync::{Arc, Weak};
use std::task::Wake;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::process::Exit;
use crate::process::watching::FILL_RATE;
use crate::process::watching::liveness::Liveness;
use crate::process::watching::timer::Timer;
use crate::sandbox::Policy;
use crate::sandbox::policy::Resource;
use crate::sys::os::{self, Process};

/// The least time between two looks at a child, and the most.
const PAUSES: (Duration, Duration) = (Duration::from_millis(5), Duration::from_secs(3600));

/// The limits that the parent keeps. The default is none.
#[derive(Default)]
pub(super) struct Limits {
    processor_time: Option<Duration>,
    memory: Option<u64>,
}

impl Limits {
    pub(super) fn of(policy: &Policy) -> Self {
        let limit = |resource| Some(policy.limit_on(resource)).filter(|&limit| limit != u64::MAX);
        let processor_time = limit(Resource::ProcessorTime).map(Duration::from_secs);
        Self { processor_time, memory: limit(Resource::Memory) }
    }
}

/// It watches until it is dropped.
pub(super) struct Budget {
    child: Arc<Liveness>,
    process: Arc<Process>,
    limits: Limits,
    timer: Mutex<Option<Timer>>,
}

struct Look(Weak<Budget>);

impl Wake for Look {
    fn wake(self: Arc<Self>) {
        if let Some(budget) = self.0.upgrade() {
            budget.look();
        }
    }
}

impl Budget {
    pub(super) fn new(child: Arc<Liveness>, process: Arc<Process>, limits: Limits) -> Arc<Self> {
        let budget = Arc::new(Self { child, process, limits, timer: Mutex::new(None) });
        budget.look();
        budget
    }

    fn look(self: &Arc<Self>) {
        if let Err(exit) = self.look_again_in_time() {
            self.child.kill(exit);
        }
    }

    /// Sets the timer for when the child could first have used up what it has left.
    fn look_again_in_time(self: &Arc<Self>) -> Result<(), Exit> {
        let pauses = [self.time_lasts()?, self.memory_lasts()?];
        let Some(pause) = pauses.into_iter().flatten().min() else { return Ok(()) };
        let at = Instant::now() + pause.clamp(PAUSES.0, PAUSES.1);
        let mut timer = self.timer.lock();
        let next = Timer::new(at, Arc::new(Look(Arc::downgrade(self))).into());
        // A limit that cannot be kept fails closed.
        *timer = Some(next.map_err(|_| Exit::Killed)?);
        Ok(())
    }

    fn time_lasts(&self) -> Result<Option<Duration>, Exit> {
        let Some(limit) = self.limits.processor_time else { return Ok(None) };
        let used = self.process.processor_time().unwrap_or_default();
        let left = limit.checked_sub(used).ok_or(Exit::OutOfProcessorTime)?;
        Ok(Some(left / thread::available_parallelism().map_or(1, |cores| cores.get() as u32)))
    }

    fn memory_lasts(&self) -> Result<Option<Duration>, Exit> {
        let Some((limit, used)) = self.limits.memory.zip(os::memory_to_watch(&self.process)) else {
            return Ok(None);
        };
        let left = limit.checked_sub(used).ok_or(Exit::OutOfMemory)?;
        Ok(Some(Duration::from_secs_f64(left as f64 / FILL_RATE)))
    }
}

//! Kills a child that has used up its processor time.
//!
//! The systems' own limits would not do. A child on macOS can ignore the signal, and Windows counts
//! only time in user mode.

use std::sync::{Arc, Weak};
use std::task::Wake;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::process::Exit;
use crate::process::watching::liveness::Liveness;
use crate::process::watching::timer::Timer;

/// The least time between two looks at a child, and the most.
const PAUSES: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(3600));

/// It watches until it is dropped.
pub(super) struct TimeLimit {
    child: Arc<Liveness>,
    limit: Duration,
    timer: Mutex<Option<Timer>>,
}

struct Look(Weak<TimeLimit>);

impl Wake for Look {
    fn wake(self: Arc<Self>) {
        if let Some(limit) = self.0.upgrade() {
            limit.look();
        }
    }
}

impl TimeLimit {
    pub(super) fn new(child: Arc<Liveness>, limit: Duration) -> Arc<Self> {
        let limit = Arc::new(Self { child, limit, timer: Mutex::new(None) });
        limit.look();
        limit
    }

    /// Looks again when the child could first have used up the rest, on every core at once.
    fn look(self: &Arc<Self>) {
        let used = self.child.processor_time().unwrap_or_default();
        let Some(left) = self.limit.checked_sub(used) else {
            return self.child.kill(Exit::OutOfProcessorTime);
        };
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let at = Instant::now() + (left / cores).clamp(PAUSES.0, PAUSES.1);
        let mut timer = self.timer.lock();
        match Timer::new(at, Arc::new(Look(Arc::downgrade(self))).into()) {
            Ok(next) => *timer = Some(next),
            // A limit that cannot be kept fails closed.
            Err(_) => self.child.kill(Exit::Killed),
        }
    }
}

//! When each timer is due. The callbacks stay in the interpreter, so its heap limit bounds the
//! number of timers.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

/// The shortest delay. A timer that sets itself again must let the clock move on.
const MIN_DELAY: Duration = Duration::from_millis(1);

/// The shortest period, as in browsers.
const MIN_PERIOD: Duration = Duration::from_millis(4);

#[derive(Debug, Default)]
pub(crate) struct Timers {
    /// The period of each timer that repeats, in the order of firing.
    queue: BTreeMap<(Instant, u32), Option<Duration>>,
    due: HashMap<u32, Instant>,
    last_id: u32,
}

impl Timers {
    pub(crate) fn start(&mut self, now: Instant, delay: Duration, repeats: bool) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        let period = repeats.then(|| delay.max(MIN_PERIOD));
        self.schedule(self.last_id, now + delay.max(MIN_DELAY), period);
        self.last_id
    }

    fn schedule(&mut self, id: u32, due: Instant, period: Option<Duration>) {
        self.queue.insert((due, id), period);
        self.due.insert(id, due);
    }

    pub(crate) fn stop(&mut self, id: u32) {
        if let Some(due) = self.due.remove(&id) {
            self.queue.remove(&(due, id));
        }
    }

    pub(crate) fn next_due(&self) -> Option<Instant> {
        self.queue.first_key_value().map(|(&(due, _), _)| due)
    }

    /// Takes the next timer. One that repeats is due again a period from `now`.
    pub(crate) fn pop(&mut self, now: Instant) -> Option<u32> {
        let ((_, id), period) = self.queue.pop_first()?;
        self.due.remove(&id);
        if let Some(length) = period {
            self.schedule(id, now + length, period);
        }
        Some(id)
    }
}

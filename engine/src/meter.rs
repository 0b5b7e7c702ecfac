//! Detects a child that has used too much processor time, or has stopped making progress. One that
//! is only slow because the machine is busy counts as neither.

use std::time::Duration;

use ipc_core::process::Child;

/// How often a child's processor time is read while the broker waits for its answer.
pub(crate) const TICK: Duration = Duration::from_millis(100);

/// The least processor time that counts as progress. A child that merely wakes up now and then uses
/// less, and a single time slice on the busiest machine is more.
const PROGRESS: Duration = Duration::from_millis(1);

/// Why a child is to be killed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overdue {
    /// It has used up its processor time.
    Exhausted,
    /// It has made no progress for too long.
    Stalled,
}

/// Measures one piece of a child's work.
///
/// Time without progress is counted in ticks and not by the clock, so time during which the broker
/// was suspended does not count against the child.
#[derive(Debug)]
pub(crate) struct Meter {
    allowance: Duration,
    patience: Duration,
    /// The child's processor time when the work began, and when it last made progress.
    began: Duration,
    latest: Duration,
    idle: Duration,
}

impl Meter {
    /// The work may take `allowance` of processor time, and stand still for `patience`.
    pub(crate) fn start(child: &Child, allowance: Duration, patience: Duration) -> Self {
        Self::at(child.processor_time().unwrap_or_default(), allowance, patience)
    }

    fn at(began: Duration, allowance: Duration, patience: Duration) -> Self {
        Self { allowance, patience, began, latest: began, idle: Duration::ZERO }
    }

    /// Call it after each [`TICK`]. A child whose time cannot be read counts as standing still.
    pub(crate) fn tick(&mut self, child: &Child) -> Option<Overdue> {
        self.read(child.processor_time().unwrap_or(self.latest))
    }

    fn read(&mut self, used: Duration) -> Option<Overdue> {
        self.idle += TICK;
        if used >= self.latest + PROGRESS {
            (self.latest, self.idle) = (used, Duration::ZERO);
        }
        if used.saturating_sub(self.began) >= self.allowance {
            return Some(Overdue::Exhausted);
        }
        (self.idle >= self.patience).then_some(Overdue::Stalled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tick at which a child that gains this much in each is overdue, and why.
    fn end_of(gain: Duration) -> Option<(u32, Overdue)> {
        let began = 77 * TICK;
        let mut meter = Meter::at(began, 5 * TICK, 10 * TICK);
        (1..).find_map(|tick| Some((tick, meter.read(began + gain * tick)?)))
    }

    #[test]
    fn a_starved_child_gets_all_its_processor_time() {
        assert_eq!(end_of(TICK), Some((5, Overdue::Exhausted)));
        assert_eq!(end_of(TICK / 100), Some((500, Overdue::Exhausted)));
    }

    #[test]
    fn a_child_that_gains_next_to_nothing_has_stalled() {
        assert_eq!(end_of(PROGRESS / 20), Some((10, Overdue::Stalled)));
        assert_eq!(end_of(Duration::ZERO), Some((10, Overdue::Stalled)));
    }
}

//! The time by which a page's timers fire.
//!
//! In a tab it is wall-clock time. For a single picture the page has a virtual clock, so that the
//! same timers fire in the same order however busy the machine is. That clock stands still while
//! the page works, and jumps to the next timer when the page waits for nothing else.

use std::time::{Duration, Instant};

/// How long the clock stands still for the next answer from a server. Past that, timers fire
/// meanwhile.
const SERVER_GRACE: Duration = Duration::from_secs(1);

/// Each response restarts `SERVER_GRACE`, but only this far into one wait, since a page that polls
/// is always waiting.
const LONGEST_HOLD: Duration = Duration::from_secs(5);

/// Processor time that scripts may use before the clock has to keep up with it. An endless interval
/// whose work outlasts its period would otherwise take hours to reach the end of the page's time.
const FREE_WORK: Duration = Duration::from_secs(1);

/// What a page waits for, besides its timers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waiting {
    No,
    /// For a decoder, a local file or the broker, which take long only on a busy machine.
    ForTheEngine,
    ForServers,
}

pub(super) enum Clock {
    Real,
    Own(OwnClock),
}

/// The page's virtual clock. In this module, `real` is always the wall-clock time.
pub(super) struct OwnClock {
    start: Instant,
    elapsed: Duration,
    worked: Duration,
    wait: Option<ServerWait>,
}

/// A wait for a server: when it began, and from when the page's clock runs. Both are wall-clock
/// times.
#[derive(Clone, Copy)]
struct ServerWait {
    began: Instant,
    runs_from: Instant,
}

impl Clock {
    pub(super) fn own(real: Instant) -> Self {
        let zero = Duration::ZERO;
        Self::Own(OwnClock { start: real, elapsed: zero, worked: zero, wait: None })
    }

    pub(super) fn now(&mut self, real: Instant) -> Instant {
        let Self::Own(own) = self else { return real };
        if let Some(from) =
            own.wait.as_mut().map(|wait| &mut wait.runs_from).filter(|from| **from < real)
        {
            own.elapsed += real - std::mem::replace(from, real);
        }
        own.start + own.elapsed
    }

    /// Takes note of processor time that scripts have used.
    pub(super) fn charge(&mut self, work: Duration) {
        if let Self::Own(own) = self {
            own.worked += work;
            own.elapsed = own.elapsed.max(own.worked.saturating_sub(FREE_WORK));
        }
    }

    /// Takes note that a load has ended.
    pub(super) fn note_answer(&mut self, real: Instant) {
        self.now(real);
        if let Self::Own(OwnClock { wait: Some(wait), .. }) = self
            && real < wait.began + LONGEST_HOLD
        {
            wait.runs_from = real + SERVER_GRACE;
        }
    }

    /// Records what the page waits for, and returns the wall-clock time at which the timer that is
    /// `due` next fires. `None` means that something else has to happen first.
    pub(super) fn plan(
        &mut self,
        due: Option<Instant>,
        waiting: Waiting,
        real: Instant,
    ) -> Option<Instant> {
        let now = self.now(real);
        let Self::Own(own) = self else { return due };
        let new = ServerWait { began: real, runs_from: real + SERVER_GRACE };
        own.wait = (waiting == Waiting::ForServers).then(|| own.wait.unwrap_or(new));
        let delay = due?.saturating_duration_since(now);
        if waiting != Waiting::No && !delay.is_zero() {
            return own.wait.map(|wait| wait.runs_from + delay);
        }
        own.elapsed += delay;
        Some(real)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TENTH: Duration = Duration::from_millis(100);

    #[test]
    fn the_time_of_day_does_not_move_a_page_that_waits_for_no_server() {
        let start = Instant::now();
        let (mut clock, due, late) = (Clock::own(start), Some(start + TENTH), start + 600 * TENTH);
        assert_eq!(clock.plan(due, Waiting::ForTheEngine, late), None);
        assert_eq!(clock.now(late), start);
        assert_eq!(clock.plan(due, Waiting::No, late), Some(late));
        assert_eq!(clock.now(late + TENTH), start + TENTH);
    }

    #[test]
    fn timers_fire_during_a_long_wait_for_a_server() {
        let start = Instant::now();
        let (mut clock, due) = (Clock::own(start), start + TENTH);
        for real in [start, start + SERVER_GRACE / 2] {
            let firing = clock.plan(Some(due), Waiting::ForServers, real);
            assert_eq!((firing, clock.now(real)), (Some(due + SERVER_GRACE), start));
        }
        assert_eq!(clock.now(due + SERVER_GRACE), due);
    }

    #[test]
    fn a_run_of_quick_answers_holds_the_clock_but_not_for_ever() {
        let start = Instant::now();
        let mut clock = Clock::own(start);
        let moved = (0..100).map(|step| start + step * TENTH).find(|&real| {
            clock.plan(None, Waiting::ForServers, real);
            clock.note_answer(real);
            clock.now(real) > start
        });
        assert_eq!(moved, Some(start + LONGEST_HOLD + SERVER_GRACE));
    }

    #[test]
    fn only_heavy_work_moves_the_clock() {
        let start = Instant::now();
        let mut clock = Clock::own(start);
        clock.charge(FREE_WORK);
        assert_eq!(clock.now(start), start);
        clock.charge(TENTH);
        assert_eq!(clock.now(start), start + TENTH);
    }
}

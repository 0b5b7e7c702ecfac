//! The time by which a page's timers fire.
//!
//! In a tab it is the time of day. For a single picture it is the page's own, so that the same timers
//! fire in the same order however busy the machine is. That clock stands still while the page works,
//! and goes straight to the next timer when the page waits for nothing else.

use std::time::{Duration, Instant};

/// How long the clock stands still for servers. A page whose server is slower has timers meanwhile.
const SERVER_GRACE: Duration = Duration::from_secs(1);

/// Processor time that scripts may use before the clock has to keep up with it. An endless interval
/// whose work outlasts its period would otherwise take hours to reach the end of the page's time.
const FREE_WORK: Duration = Duration::from_secs(1);

/// What a page waits for, besides its timers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waiting {
    No,
    ForDecoders,
    ForServers,
}

pub(super) enum Clock {
    Real,
    Own(OwnClock),
}

/// `real` is the time of day throughout.
pub(super) struct OwnClock {
    start: Instant,
    elapsed: Duration,
    worked: Duration,
    /// While the page waits for servers, the time of day from which the clock runs.
    runs_from: Option<Instant>,
}

/// When a timer fires.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Firing {
    /// At once, since this wait for it has been skipped.
    Skipped(Duration),
    /// At this time of day.
    At(Instant),
    /// Not before something else has happened.
    Held,
}

impl Clock {
    pub(super) fn own(real: Instant) -> Self {
        let zero = Duration::ZERO;
        Self::Own(OwnClock { start: real, elapsed: zero, worked: zero, runs_from: None })
    }

    pub(super) fn now(&mut self, real: Instant) -> Instant {
        let Self::Own(own) = self else { return real };
        if let Some(from) = own.runs_from.as_mut().filter(|from| **from < real) {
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

    /// Takes note of what the page waits for, and says when the timer that is `due` next fires.
    pub(super) fn plan(&mut self, due: Option<Instant>, waiting: Waiting, real: Instant) -> Firing {
        let now = self.now(real);
        let Self::Own(own) = self else { return due.map_or(Firing::Held, Firing::At) };
        own.runs_from =
            (waiting == Waiting::ForServers).then(|| own.runs_from.unwrap_or(real + SERVER_GRACE));
        let Some(wait) = due.map(|due| due.saturating_duration_since(now)) else {
            return Firing::Held;
        };
        if waiting != Waiting::No && !wait.is_zero() {
            return own.runs_from.map_or(Firing::Held, |from| Firing::At(from + wait));
        }
        own.elapsed += wait;
        Firing::Skipped(wait)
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
        assert_eq!(clock.plan(due, Waiting::ForDecoders, late), Firing::Held);
        assert_eq!(clock.now(late), start);
        assert_eq!(clock.plan(due, Waiting::No, late), Firing::Skipped(TENTH));
        assert_eq!(clock.now(late + TENTH), start + TENTH);
    }

    #[test]
    fn timers_fire_during_a_long_wait_for_a_server() {
        let start = Instant::now();
        let (mut clock, due) = (Clock::own(start), start + TENTH);
        for real in [start, start + SERVER_GRACE / 2] {
            let firing = clock.plan(Some(due), Waiting::ForServers, real);
            assert_eq!((firing, clock.now(real)), (Firing::At(due + SERVER_GRACE), start));
        }
        assert_eq!(clock.now(due + SERVER_GRACE), due);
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

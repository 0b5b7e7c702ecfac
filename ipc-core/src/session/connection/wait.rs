//! A thread's wait on a link: it pumps, then spins, and then sleeps.

use std::task::Waker;

use parking_lot::MutexGuard;

use super::{Connection, LinkState};
use crate::Error;
use crate::sys::{Deadline, Interest};
use crate::transport::park::Parker;

/// Pumps that a wait may take past its deadline: enough to read a large frame that is already on its
/// way, and a bound on a peer that floods frames which deliver nothing.
const PUMPS_PAST_DEADLINE: u32 = 2048;

pub(super) struct Wait {
    deadline: Deadline,
    has_endpoint: bool,
    pumps_left: u32,
    may_spin: bool,
    has_pumped: bool,
}

/// Why a wait gave up. Unlike an [`Error`], it is returned in a register.
#[derive(Clone, Copy)]
pub(super) enum GaveUp {
    TimedOut,
    Deadlocked,
}

impl From<GaveUp> for Error {
    fn from(reason: GaveUp) -> Self {
        match reason {
            GaveUp::TimedOut => Self::TimedOut,
            GaveUp::Deadlocked => Self::Deadlocked,
        }
    }
}

type Locked<'a> = MutexGuard<'a, LinkState>;

impl Wait {
    #[inline]
    pub(super) fn new(has_endpoint: bool, deadline: Deadline) -> Self {
        let pumps_left = PUMPS_PAST_DEADLINE;
        Self { deadline, has_endpoint, pumps_left, may_spin: true, has_pumped: false }
    }

    /// Returns when the link may have changed. It is unlocked only while nothing moves, and between
    /// two pumps, so that other threads get their turn.
    pub(super) fn for_a_change(
        &mut self,
        link: &Connection,
        core: &mut Locked<'_>,
    ) -> Result<(), GaveUp> {
        if self.pumps_left == 0 {
            return Err(GaveUp::TimedOut);
        }
        if std::mem::take(&mut self.has_pumped) {
            unlocked(link, core, || ());
            self.count_if_late(core);
            return Ok(());
        }
        if core.pump() {
            (self.has_pumped, self.may_spin) = (true, true);
            return Ok(());
        }
        if self.deadline == Deadline::NEVER && core.is_deadlocked(self.has_endpoint) {
            core.fail(Error::Deadlocked);
            return Err(GaveUp::Deadlocked);
        }
        let is_late = self.deadline.has_passed();
        if !is_late && std::mem::take(&mut self.may_spin) && core.spin.is_due() {
            let (mut spin, watch) = (core.spin, core.watch());
            unlocked(link, core, || watch.spin(&mut spin));
            core.spin = spin;
            self.has_pumped = core.pump();
            self.may_spin = self.has_pumped;
            return Ok(());
        }
        match core.arm(is_late) {
            None => self.has_pumped = true,
            Some(_) if is_late => return Err(GaveUp::TimedOut),
            Some((interest, retry)) => sleep(link, core, interest, retry.or_sooner(self.deadline)),
        }
        Ok(())
    }

    fn count_if_late(&mut self, core: &mut LinkState) {
        self.pumps_left -= u32::from(self.deadline.has_passed());
        if self.pumps_left == 0 {
            core.break_off();
        }
    }
}

#[inline(never)]
fn sleep(link: &Connection, core: &mut Locked<'_>, interest: Interest, until: Deadline) {
    let parker = Parker::current();
    let waker: Option<Waker> = parker.waker();
    waker.iter().for_each(|waker| core.waiters.add(waker));
    let slept = unlocked(link, core, || parker.park(&link.socket, interest, until));
    waker.iter().for_each(|waker| core.waiters.remove(waker));
    if let Err(error) = slept {
        core.fail(error.into());
    }
}

#[inline]
fn unlocked<T>(link: &Connection, core: &mut Locked<'_>, act: impl FnOnce() -> T) -> T {
    let has_news = core.has_news_to_tell();
    MutexGuard::unlocked(core, || {
        if has_news {
            link.tell(link.core.lock());
        }
        act()
    })
}

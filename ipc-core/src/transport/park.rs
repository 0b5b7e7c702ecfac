//! Blocks a thread until a socket is ready, a deadline passes or another thread wakes it.

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::eventfd::{EfdFlags, EventFd};
use smallvec::SmallVec;

use super::Interest;

/// How often a thread that could not get an eventfd looks for itself.
const UNWAKEABLE_NAP: Duration = Duration::from_millis(10);

/// When a wait gives up. The default is never.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Deadline(Option<Instant>);

impl Deadline {
    pub(crate) const NEVER: Self = Self(None);

    pub(crate) fn after(timeout: Duration) -> Self {
        Self(Instant::now().checked_add(timeout))
    }

    pub(crate) fn instant(self) -> Option<Instant> {
        self.0
    }

    #[inline]
    pub(crate) fn has_passed(self) -> bool {
        self.0.is_some_and(|instant| instant <= Instant::now())
    }

    pub(crate) fn or_sooner(self, other: Self) -> Self {
        Self(self.0.into_iter().chain(other.0).min())
    }

    /// Rounded up, so that a wait never ends early.
    pub(crate) fn poll_timeout(self) -> PollTimeout {
        self.0.map_or(PollTimeout::NONE, |instant| {
            let millis =
                instant.saturating_duration_since(Instant::now()).as_nanos().div_ceil(1_000_000);
            PollTimeout::try_from(millis).unwrap_or(PollTimeout::MAX)
        })
    }
}

/// An eventfd that never leaves this process.
#[derive(Debug)]
pub(crate) struct Alarm(EventFd);

impl Alarm {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self(EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?))
    }

    pub(crate) fn raise(&self) {
        let _ = self.0.write(1);
    }

    pub(crate) fn clear(&self) {
        let _ = self.0.read();
    }
}

impl AsFd for Alarm {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

thread_local! {
    static THREAD_ALARM: RefCell<Option<Arc<Alarm>>> = const { RefCell::new(None) };
}

/// The calling thread's means to sleep. It costs one descriptor for each thread, not each link.
#[derive(Debug, Default)]
pub(crate) struct Parker(Option<Arc<Alarm>>);

impl Parker {
    pub(crate) fn current() -> Self {
        let alarm = THREAD_ALARM.try_with(|alarm| {
            let mut alarm = alarm.borrow_mut();
            if alarm.is_none() {
                *alarm = Alarm::new().ok().map(Arc::new);
            }
            alarm.clone()
        });
        Self(alarm.ok().flatten())
    }

    /// A forked child must not share its parent's alarm.
    #[cfg(feature = "multi-process")]
    pub(crate) fn forget_current() {
        THREAD_ALARM.set(None);
    }

    pub(crate) fn waker(&self) -> Option<Waker> {
        self.0.clone().map(Waker::from)
    }

    pub(crate) fn park(
        &self,
        socket: BorrowedFd<'_>,
        interest: Interest,
        until: Deadline,
    ) -> io::Result<()> {
        match &self.0 {
            Some(alarm) => sleep(socket, interest, Some(alarm), until),
            None => sleep(socket, interest, None, until.or_sooner(Deadline::after(UNWAKEABLE_NAP))),
        }
    }
}

fn events(interest: Interest) -> PollFlags {
    let mut events = PollFlags::empty();
    events.set(PollFlags::POLLIN, interest.read);
    events.set(PollFlags::POLLOUT, interest.write);
    events
}

/// Never blocks. An error counts as ready, so that the read or write that follows reports it.
pub(super) fn is_ready(socket: BorrowedFd<'_>, interest: Interest) -> bool {
    poll(&mut [PollFd::new(socket, events(interest))], PollTimeout::ZERO) != Ok(0)
}

/// May return early.
pub(crate) fn sleep(
    socket: BorrowedFd<'_>,
    interest: Interest,
    alarm: Option<&Alarm>,
    until: Deadline,
) -> io::Result<()> {
    let events = events(interest);
    let mut watched = SmallVec::<[PollFd<'_>; 2]>::new();
    watched.extend(alarm.map(|alarm| PollFd::new(alarm.as_fd(), PollFlags::POLLIN)));
    // A hang-up is reported even when nothing is asked for, and would end every wait at once.
    watched.extend((!events.is_empty()).then(|| PollFd::new(socket, events)));
    match poll(&mut watched, until.poll_timeout()) {
        Ok(_) | Err(Errno::EINTR) => {}
        Err(errno) => return Err(errno.into()),
    }
    if let Some(alarm) = alarm.filter(|_| watched[0].any() == Some(true)) {
        alarm.clear();
    }
    Ok(())
}

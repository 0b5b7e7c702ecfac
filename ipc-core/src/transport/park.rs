//! Blocks a thread until a socket is ready, a deadline passes or another thread wakes it.

use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use crate::sys::{Alarm, Deadline, Interest, Maker, Socket, sleep};

/// The longest sleep of a thread that could not get an alarm, since no other thread can wake it.
const UNWAKEABLE_NAP: Duration = Duration::from_millis(10);

thread_local! {
    static THREAD_ALARM: RefCell<Option<(Maker, Arc<Alarm>)>> = const { RefCell::new(None) };
}

/// The calling thread's means to sleep. It costs one descriptor for each thread, not each link.
#[derive(Debug, Default)]
pub(crate) struct Parker(Option<Arc<Alarm>>);

impl Parker {
    pub(crate) fn current() -> Self {
        let alarm = THREAD_ALARM.try_with(|alarm| {
            let mut alarm = alarm.borrow_mut();
            // A forked process that shared its parent's alarm would steal the parent's wake-ups.
            if alarm.as_ref().is_none_or(|(maker, _)| !maker.is_this_process()) {
                *alarm = Alarm::new().ok().map(|new| (Maker::this_process(), Arc::new(new)));
            }
            alarm.as_ref().map(|(_, alarm)| alarm.clone())
        });
        Self(alarm.ok().flatten())
    }

    /// Drops this thread's alarm in a child of a zygote. That fork bypasses the C library, so
    /// `Maker` does not notice it.
    #[cfg(linux_processes)]
    pub(crate) fn forget_current() {
        THREAD_ALARM.set(None);
    }

    pub(crate) fn waker(&self) -> Option<Waker> {
        self.0.clone().map(Waker::from)
    }

    pub(crate) fn park(
        &self,
        socket: &Socket,
        interest: Interest,
        until: Deadline,
    ) -> io::Result<()> {
        match &self.0 {
            Some(alarm) => sleep(socket, interest, Some(alarm), until),
            None => sleep(socket, interest, None, until.or_sooner(Deadline::after(UNWAKEABLE_NAP))),
        }
    }
}

//! Makes a thread or a task wait for one socket.

use std::io;
use std::sync::Arc;
use std::task::{Wake, Waker};

use parking_lot::{Condvar, Mutex};

use super::Socket;
use crate::sys::{Deadline, Interest};

/// A flag that one thread sleeps on. Clones share it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Alarm(Arc<(Mutex<bool>, Condvar)>);

impl Alarm {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self::default())
    }

    pub(crate) fn raise(&self) {
        let (is_raised, changed) = &*self.0;
        *is_raised.lock() = true;
        changed.notify_one();
    }

    pub(crate) fn clear(&self) {
        let (is_raised, _) = &*self.0;
        *is_raised.lock() = false;
    }

    /// Blocks until it is raised or the deadline passes, and clears it.
    pub(super) fn wait(&self, until: Deadline) {
        let (is_raised, changed) = &*self.0;
        let mut is_raised = is_raised.lock();
        if !*is_raised && !until.has_passed() {
            changed.wait_for(&mut is_raised, until.left());
        }
        *is_raised = false;
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

pub(crate) fn is_ready(socket: &Socket, interest: Interest) -> bool {
    socket.watch(interest, None)
}

/// May return early.
pub(crate) fn sleep(
    socket: &Socket,
    interest: Interest,
    alarm: Option<&Alarm>,
    until: Deadline,
) -> io::Result<()> {
    let alarm = Arc::new(alarm.cloned().unwrap_or_default());
    let waker = Waker::from(alarm.clone());
    if !socket.watch(interest, Some(&waker)) {
        alarm.wait(until);
        socket.unwatch(&waker);
    }
    Ok(())
}

#[cfg(feature = "tokio")]
pub(crate) use task::Registration;

#[cfg(feature = "tokio")]
mod task {
    use std::io;
    use std::task::{Context, Poll};

    use super::{Interest, Socket};

    #[derive(Debug)]
    pub(crate) struct Registration(Socket);

    impl Registration {
        pub(crate) fn new(socket: &Socket) -> io::Result<Self> {
            Ok(Self(socket.clone()))
        }

        pub(crate) fn poll_readable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.poll(Interest::READ, context)
        }

        pub(crate) fn poll_writable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.poll(Interest { read: false, write: true }, context)
        }

        fn poll(&self, interest: Interest, context: &Context<'_>) -> Poll<io::Result<()>> {
            let is_ready = self.0.watch(interest, Some(context.waker()));
            if is_ready { Poll::Ready(Ok(())) } else { Poll::Pending }
        }
    }
}

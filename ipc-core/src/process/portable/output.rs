//! Passes what one child prints on to this process's stderr.
//!
//! A thread of its own does the writing, so a stderr that nobody reads holds up only that thread
//! and the child.

use std::io::{self, Read, Write};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::process::watching::lines::Lines;
use crate::sys::os::Pipe;

/// How long the start of a line waits for its end.
const LINE_TIMEOUT: Duration = Duration::from_millis(20);

/// How long a caller waits for the thread to catch up.
const CATCH_UP_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(super) struct Output {
    /// The thread owns it, so it is closed and gone once all has been printed.
    pipe: Weak<Pipe>,
    /// Whether the thread has read something that it has not printed.
    is_busy: Mutex<bool>,
    has_rested: Condvar,
}

impl Output {
    pub(super) fn relay(role: &'static str, pipe: Pipe) -> io::Result<Arc<Self>> {
        let pipe = Arc::new(pipe);
        let output = Arc::new(Self {
            pipe: Arc::downgrade(&pipe),
            is_busy: Mutex::new(false),
            has_rested: Condvar::new(),
        });
        let relay = output.clone();
        thread::Builder::new().name("child output".into()).spawn(move || {
            relay.print_until_closed(&pipe, Lines::new(role));
            drop(pipe);
            relay.set_busy(false);
        })?;
        Ok(output)
    }

    fn print_until_closed(&self, mut pipe: &Pipe, mut lines: Lines) {
        // One write for each line, so that another writer's text cannot come inside it.
        let print = |line: &str| drop(io::stderr().write_all(format!("{line}\n").as_bytes()));
        let mut buffer = [0; 4096];
        loop {
            let timeout = if lines.is_between_lines() { Duration::ZERO } else { LINE_TIMEOUT };
            if !pipe.is_readable(Some(timeout)) {
                lines.finish(print);
                self.set_busy(false);
                while !pipe.is_readable(None) {}
            }
            self.set_busy(true);
            match pipe.read(&mut buffer) {
                Ok(length @ 1..) => lines.push(&buffer[..length], print),
                Ok(0) | Err(_) => return lines.finish(print),
            }
        }
    }

    fn set_busy(&self, is_busy: bool) {
        *self.is_busy.lock() = is_busy;
        if !is_busy {
            self.has_rested.notify_all();
        }
    }

    /// Waits until all that the child has printed so far is passed on, unless stderr is behind.
    /// `false` means that it is.
    pub(super) fn catch_up(&self) -> bool {
        self.catch_up_within(CATCH_UP_TIMEOUT)
    }

    pub(super) fn catch_up_within(&self, timeout: Duration) -> bool {
        let has_unread =
            || self.pipe.upgrade().is_some_and(|pipe| pipe.is_readable(Some(Duration::ZERO)));
        let is_behind = |is_busy: &mut bool| *is_busy || has_unread();
        !self.has_rested.wait_while_for(&mut self.is_busy.lock(), is_behind, timeout).timed_out()
    }

    /// For when the child has ended.
    pub(super) fn finish(&self) {
        if let Some(pipe) = self.pipe.upgrade() {
            pipe.stop();
        }
        self.catch_up();
    }
}

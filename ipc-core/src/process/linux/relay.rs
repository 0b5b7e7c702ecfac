//! Passes what children print on to this process's stderr, escaped and under the role's name.
//!
//! It never blocks: a child cannot stop the reaper by printing while nobody reads stderr. And it
//! writes whole lines, so that another writer's newline cannot put a child's text at the start of a
//! line, without the role's name.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::time::Duration;
use std::{iter, mem};

use nix::libc::PIPE_BUF;
use nix::poll::{PollFd, PollFlags, poll};
use parking_lot::Mutex;

use crate::process::watching::lines::Lines;
use crate::sys::{self, Alarm, Deadline};

/// Bytes held for stderr, past which whoever runs a child that prints has to wait.
const FAR_BEHIND: usize = 1 << 20;

/// Bytes held for stderr, past which lines are dropped and counted. Only callers that could not
/// wait, because of their timeouts, get this far.
const MAX_BACKLOG: usize = 16 << 20;

/// How long an exiting program waits for a stderr that takes nothing, before it leaves the rest to
/// a process of its own.
const EXIT_STALL: Duration = Duration::from_secs(2);

/// Enough reads to empty a pipe of the default size. The number is bounded, since the writer could
/// keep refilling the pipe.
const READS_TO_EMPTY: usize = 16;

/// One child's stdout and stderr.
#[derive(Debug)]
pub(super) struct OutputPipe {
    /// It does not block. `None` once the child has closed it.
    pipe: Option<Arc<PipeReader>>,
    lines: Lines,
    /// Whether it has printed anything since [`Relay::is_far_behind`] last asked.
    has_printed: bool,
}

impl OutputPipe {
    pub(super) fn new(name: &'static str, pipe: PipeReader) -> Self {
        Self { pipe: Some(Arc::new(pipe)), lines: Lines::new(name), has_printed: false }
    }

    pub(super) fn pipe(&self) -> Option<Arc<PipeReader>> {
        self.pipe.clone()
    }
}

#[derive(Debug)]
pub(super) struct Relay {
    backlog: VecDeque<u8>,
    /// Kept, since every call looks for output and seldom finds any.
    buffer: [u8; PIPE_BUF],
    /// Lines that were dropped since the last one that was held.
    dropped: u64,
    /// Wakes the reaper, which writes the backlog as stderr gets room.
    reaper: Arc<Alarm>,
    /// Each closes when another thread has said what it [promised](Self::promise).
    pub promised: Vec<Receiver<()>>,
}

impl Relay {
    pub(super) fn new(reaper: Arc<Alarm>) -> Self {
        Self {
            backlog: VecDeque::new(),
            buffer: [0; PIPE_BUF],
            dropped: 0,
            reaper,
            promised: Vec::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.backlog.is_empty()
    }

    /// Whether `source` has added to a backlog that is too long.
    pub(super) fn is_far_behind(&self, source: &mut OutputPipe) -> bool {
        mem::take(&mut source.has_printed) && self.backlog.len() > FAR_BEHIND
    }

    /// Reads once. `false` means that there was nothing.
    pub(super) fn take_some(&mut self, source: &mut OutputPipe) -> bool {
        let length = match source.pipe.as_deref().map(|mut pipe| pipe.read(&mut self.buffer)) {
            Some(Ok(length @ 1..)) => length,
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => return false,
            _ => {
                source.pipe = None;
                return false;
            }
        };
        source.has_printed = true;
        let text = self.buffer[..length].to_vec();
        source.lines.push(&text, |line| self.hold(line));
        true
    }

    /// Passes on all that the child has printed so far.
    pub(super) fn pass_on_waiting(&mut self, source: &mut OutputPipe) {
        let _ = (0..READS_TO_EMPTY).all(|_| self.take_some(source));
        source.lines.finish(|line| self.hold(line));
        self.flush();
    }

    /// Passes on the last of a child's output, and closes its pipe.
    pub(super) fn pass_on_rest(&mut self, source: &mut OutputPipe) {
        self.pass_on_waiting(source);
        source.pipe = None;
    }

    /// Prints text of this process's own about a child, after what the child has printed.
    pub(super) fn say(&mut self, text: &str) {
        self.hold(text);
        self.flush();
    }

    /// Announces text that is yet to be said. An exiting program waits until the result is dropped.
    pub(super) fn promise(&mut self) -> Sender<()> {
        let (promise, kept) = mpsc::channel();
        self.promised.retain(|it| it.try_recv() == Err(TryRecvError::Empty));
        self.promised.push(kept);
        promise
    }

    fn hold(&mut self, text: &str) {
        if self.backlog.len() < MAX_BACKLOG {
            self.mark_gap();
            let _ = writeln!(self.backlog, "{text}");
        } else {
            self.dropped += 1;
        }
    }

    fn mark_gap(&mut self) {
        if let count @ 1.. = mem::take(&mut self.dropped) {
            let _ = writeln!(
                self.backlog,
                "warning: {count} lines of children's output are missing here, since stderr was not read"
            );
        }
    }

    /// Writes what stderr has room for, and leaves the rest to the reaper.
    pub(super) fn flush(&mut self) {
        while !self.is_empty() && has_room(Deadline::after(Duration::ZERO)) {
            match nix::unistd::write(io::stderr(), first_piece(self.backlog.make_contiguous())) {
                Ok(length) => drop(self.backlog.drain(..length)),
                Err(nix::Error::EINTR | nix::Error::EAGAIN) => break,
                Err(_) => self.backlog.clear(),
            }
            if self.is_empty() {
                self.mark_gap();
            }
        }
        if !self.is_empty() {
            self.reaper.raise();
        }
    }

    /// Writes the backlog as the program exits. A reader that has paused loses none of it, and keeps
    /// the program from ending only if no other process can wait in its place.
    pub(super) fn finish(&mut self) {
        self.mark_gap();
        while !self.is_empty() && has_room(Deadline::after(EXIT_STALL)) {
            self.flush();
        }
        let mut rest = &*self.backlog.make_contiguous();
        let pieces = iter::from_fn(|| rest.split_off(..first_piece(rest).len()));
        let pieces: Vec<_> = pieces.take_while(|piece| !piece.is_empty()).collect();
        if pieces.is_empty() || sys::process::write_to_stderr_after_exit(&pieces).is_ok() {
            self.backlog.clear();
        }
        while !self.is_empty() {
            has_room(Deadline::NEVER);
            self.flush();
        }
    }
}

/// The whole lines at the start of `text` that a pipe takes in one write, once it polls as writable.
fn first_piece(text: &[u8]) -> &[u8] {
    let most = &text[..text.len().min(PIPE_BUF)];
    most.iter().rposition(|&byte| byte == b'\n').map_or(most, |last| &most[..=last])
}

/// Blocks until stderr is no longer far behind, or until `deadline`.
pub(super) fn wait_for_stderr(relay: &Mutex<Relay>, deadline: Deadline) {
    while relay.lock().backlog.len() > FAR_BEHIND && !deadline.has_passed() {
        has_room(deadline);
        relay.lock().flush();
    }
}

/// Waits until a write to stderr would not block. It may give up early.
fn has_room(deadline: Deadline) -> bool {
    let stderr = io::stderr();
    poll(&mut [PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)], deadline.poll_timeout()) == Ok(1)
}

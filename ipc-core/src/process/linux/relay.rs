//! Passes what children print on to this process's stderr, escaped and under the role's name.
//!
//! It never blocks: a child cannot stop the reaper by printing while nobody reads stderr. And it
//! writes whole lines, so that another writer's newline cannot put a child's text at the start of a
//! line, without the role's name.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;

use nix::libc::PIPE_BUF;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::process::launch::lines::Lines;

/// Bytes held for a stderr that takes nothing. Past it, the output of ended children is lost.
const MAX_BACKLOG: usize = 1 << 20;

/// Enough reads to empty a pipe of the default size. The number is bounded, since the writer could
/// keep refilling the pipe.
const READS_TO_EMPTY: usize = 16;

/// One child's stdout and stderr.
#[derive(Debug)]
pub(super) struct OutputPipe {
    /// `None` once the child has closed it.
    pipe: Option<Arc<PipeReader>>,
    lines: Lines,
}

impl OutputPipe {
    pub(super) fn new(name: &'static str, pipe: PipeReader) -> Self {
        Self { pipe: Some(Arc::new(pipe)), lines: Lines::new(name) }
    }

    pub(super) fn pipe(&self) -> Option<Arc<PipeReader>> {
        self.pipe.clone()
    }
}

#[derive(Debug, Default)]
pub(super) struct Relay(VecDeque<u8>);

impl Relay {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Reads once. `false` means that there was nothing.
    pub(super) fn take_some(&mut self, source: &mut OutputPipe) -> bool {
        let mut buffer = [0; PIPE_BUF];
        let length = match source.pipe.as_deref().map(|mut pipe| pipe.read(&mut buffer)) {
            Some(Ok(length @ 1..)) => length,
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => return false,
            _ => {
                source.pipe = None;
                return false;
            }
        };
        source.lines.push(&buffer[..length], |line| self.hold(line));
        true
    }

    /// Passes on all that the child has printed so far, unless stderr is behind already.
    pub(super) fn pass_on_waiting(&mut self, source: &mut OutputPipe) {
        if self.is_empty() {
            self.take_waiting(source);
            self.flush();
        }
    }

    /// Passes on the last of a child's output, and closes its pipe.
    pub(super) fn pass_on_rest(&mut self, source: &mut OutputPipe) {
        self.take_waiting(source);
        source.pipe = None;
        self.flush();
    }

    /// Prints text of this process's own about a child, after what the child has printed.
    pub(super) fn say(&mut self, text: &str) {
        self.hold(text);
        self.flush();
    }

    fn take_waiting(&mut self, source: &mut OutputPipe) {
        let _ = (0..READS_TO_EMPTY).all(|_| self.take_some(source));
        source.lines.finish(|line| self.hold(line));
    }

    fn hold(&mut self, text: &str) {
        if self.0.len() < MAX_BACKLOG {
            let _ = writeln!(self.0, "{text}");
        }
    }

    /// Writes what stderr has room for.
    pub(super) fn flush(&mut self) {
        let stderr = io::stderr();
        while !self.0.is_empty()
            && poll(&mut [PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)], PollTimeout::ZERO)
                == Ok(1)
        {
            // A pipe that polls as writable has room for this much.
            let room = self.0.len().min(PIPE_BUF);
            let pending = &self.0.make_contiguous()[..room];
            let end = pending.iter().rposition(|&byte| byte == b'\n').map_or(room, |last| last + 1);
            match nix::unistd::write(&stderr, &pending[..end]) {
                Ok(length) => drop(self.0.drain(..length)),
                Err(nix::Error::EINTR | nix::Error::EAGAIN) => return,
                Err(_) => self.0.clear(),
            }
        }
    }
}

//! Passes what children print on to this process's stderr, escaped and under the role's name.
//!
//! It never blocks: a child cannot stop the keeper by printing while nobody reads stderr.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use nix::libc::PIPE_BUF;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::Untrusted;

/// Bytes at which a line is broken.
const MAX_LINE: usize = 2048;

/// Bytes held for a stderr that takes nothing. Past it, the output of ended children is lost.
const MAX_BACKLOG: usize = 1 << 20;

/// Reads that empty a pipe of the default size. A child that passed its end on could fill it anew.
const READS_AT_EXIT: usize = 16;

/// One child's stdout and stderr.
pub(super) struct Source {
    name: &'static str,
    /// `None` once the child has closed it.
    pipe: Option<PipeReader>,
    line: Vec<u8>,
}

impl Source {
    pub(super) fn new(name: &'static str, pipe: PipeReader) -> Self {
        Self { name, pipe: Some(pipe), line: Vec::new() }
    }

    pub(super) fn pipe(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(AsFd::as_fd)
    }
}

#[derive(Default)]
pub(super) struct Relay(VecDeque<u8>);

impl Relay {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Reads once. `false` means that there was nothing.
    pub(super) fn take_some(&mut self, source: &mut Source) -> bool {
        let mut buffer = [0; PIPE_BUF];
        let length = match source.pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
            Some(Ok(length @ 1..)) => length,
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => return false,
            _ => {
                source.pipe = None;
                return false;
            }
        };
        for &byte in &buffer[..length] {
            source.line.extend((byte != b'\n').then_some(byte));
            if byte == b'\n' || source.line.len() == MAX_LINE {
                self.end_line(source);
            }
        }
        true
    }

    pub(super) fn take_rest(&mut self, source: &mut Source) {
        (0..READS_AT_EXIT).take_while(|_| self.take_some(source)).for_each(drop);
        if !source.line.is_empty() {
            self.end_line(source);
        }
    }

    fn end_line(&mut self, source: &mut Source) {
        if self.0.len() < MAX_BACKLOG {
            let _ = writeln!(self.0, "[{}] {}", source.name, Untrusted::from(&source.line[..]));
        }
        source.line.clear();
    }

    /// Writes what stderr has room for.
    pub(super) fn flush(&mut self) {
        let stderr = io::stderr();
        while !self.0.is_empty()
            && poll(&mut [PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)], PollTimeout::ZERO)
                == Ok(1)
        {
            // A pipe that polls as writable has room for this much.
            let pending = self.0.as_slices().0;
            match nix::unistd::write(&stderr, &pending[..pending.len().min(PIPE_BUF)]) {
                Ok(length) => drop(self.0.drain(..length)),
                Err(nix::Error::EINTR | nix::Error::EAGAIN) => return,
                Err(_) => self.0.clear(),
            }
        }
    }
}

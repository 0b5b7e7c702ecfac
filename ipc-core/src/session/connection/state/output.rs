//! Writes the session's frames to the transport, and ends a link whose writes have stalled.

use std::io;
use std::time::Instant;

use super::LinkState;
use crate::sys::Flow;
use crate::transport::Outgoing;
use crate::wire::frame::LinkFrame;
use crate::{Error, Result};

impl LinkState {
    /// Whether all output has left. It fails if any was thrown away.
    #[inline]
    pub(crate) fn flushed(&mut self) -> Option<Result<()>> {
        self.emptied_outbox().filter(|outcome| outcome.is_err() || !self.machine.has_overflow())
    }

    /// Like [`flushed`](Self::flushed), but it does not wait for the caller of a stream to read.
    #[inline]
    fn emptied_outbox(&mut self) -> Option<Result<()>> {
        if self.is_output_lost {
            return Some(self.check_open());
        }
        (!self.has_output()).then_some(Ok(()))
    }

    /// The outcome of a send whose frame is queued, unless it has to block.
    #[inline]
    pub(crate) fn sent(&mut self) -> Option<Result<()>> {
        self.emptied_outbox().or_else(|| (!self.sends_block()).then_some(Ok(())))
    }

    /// The argument for [`has_written`](Self::has_written) that covers all frames queued so far.
    #[cfg(feature = "tokio")]
    pub(crate) fn end_of_output(&self) -> u64 {
        self.written + u64::from(self.outgoing.is_some()) + self.machine.queued_frames() as u64
    }

    /// Like [`flushed`](Self::flushed), but it does not wait for what others have queued since.
    #[cfg(feature = "tokio")]
    pub(crate) fn has_written(&mut self, frames: u64) -> Option<Result<()>> {
        if self.written >= frames { Some(Ok(())) } else { self.emptied_outbox() }
    }

    #[inline]
    pub(crate) fn has_output(&self) -> bool {
        self.outgoing.is_some() || self.machine.has_output()
    }

    /// Whether a message that finds no room, and whose sender cannot wait, may be queued all the same.
    pub(crate) fn may_overflow(&self) -> bool {
        self.is_client && self.machine.unsent_bytes() < self.overflow_limit
    }

    /// Queues the one answer to a call of the peer's.
    #[inline]
    pub(crate) fn answer(&mut self, answer: LinkFrame) {
        self.waiters.notify_reply(answer.header.call.get());
        self.machine.answer(answer);
    }

    /// Starts writing what the program has just queued, and wakes any driver to write the rest.
    #[inline]
    pub(crate) fn commit(&mut self) {
        if !self.write() {
            self.notify();
        }
    }

    /// Like [`commit`](Self::commit), and says whether all output has left.
    #[inline]
    pub(crate) fn commit_at_once(&mut self) -> bool {
        self.commit();
        !self.is_output_lost && !self.has_output()
    }

    /// Writes until the output is gone or the transport is full.
    #[inline]
    pub(crate) fn write(&mut self) -> bool {
        (self.has_output() || self.transport.has_unsent_switch()) && self.write_all()
    }

    fn write_all(&mut self) -> bool {
        let moved = self.try_write().unwrap_or_else(|error| {
            self.fail(*error);
            true
        });
        if moved {
            self.notify();
        }
        moved
    }

    #[inline]
    fn try_write(&mut self) -> Result<bool, Box<Error>> {
        if self.is_output_lost || self.end.is_some() {
            let had_output = self.has_output();
            self.discard_output();
            return Ok(had_output);
        }
        let mut moved = false;
        loop {
            let mut outgoing = match self.outgoing.take() {
                Some(begun) => begun,
                None if self.transport.has_unsent_switch() && !self.write_switch()? => {
                    return Ok(moved);
                }
                None => match self.machine.next_output() {
                    Some(frame) => Outgoing::new(frame),
                    None => return Ok(moved),
                },
            };
            let flow = outgoing.write(&mut self.transport);
            if outgoing.is_done() {
                self.written += 1;
            } else {
                self.outgoing = Some(outgoing);
            }
            match flow.map_err(|fault| self.explain(fault))? {
                Flow::Moved(_) => {
                    (moved, self.blocked) = (true, None);
                    self.end_jam();
                }
                Flow::Closed => {
                    self.discard_output();
                    return Ok(true);
                }
                flow => return Ok(self.note_blocked(flow).map(|()| moved)?),
            }
        }
    }

    /// `false` means that no frame may be written yet.
    #[cold]
    fn write_switch(&mut self) -> Result<bool> {
        let is_between_frames =
            self.transport.write_switch().map_err(|fault| self.explain(fault))?;
        if !is_between_frames && self.machine.has_output() {
            self.note_blocked(Flow::Blocked)?;
        }
        Ok(is_between_frames)
    }

    #[cold]
    fn note_blocked(&mut self, flow: Flow) -> Result<()> {
        let since = self.blocked.map_or_else(Instant::now, |(_, since)| since);
        self.blocked = Some((flow, since));
        match self.stall_limit.filter(|&limit| since.elapsed() >= limit) {
            None => Ok(()),
            Some(limit) if self.is_congested(flow) => Err(io::Error::other(format!(
                "this user has had too many descriptors in flight for {limit:?} (ETOOMANYREFS); \
                 raise this process's limit on open files"
            ))
            .into()),
            Some(limit) => Err(Error::Stalled(limit)),
        }
    }

    /// Whether a write waits for other processes, and not for the peer.
    pub(super) fn is_congested(&self, flow: Flow) -> bool {
        flow == Flow::Congested && !self.transport.is_held_back
    }

    #[cold]
    pub(super) fn discard_output(&mut self) {
        self.is_output_lost |= self.has_output() || self.machine.has_overflow();
        (self.outgoing, self.blocked) = (None, None);
        self.end_jam();
        self.machine.discard_output();
    }
}

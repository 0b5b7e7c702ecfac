//! Cuts a byte stream into frames, and feeds frames into one, a piece at a time.
//!
//! A header is checked before its body is stored, and the body grows only as its bytes arrive,
//! so a false length costs little memory.
//!
//! A frame that has to wait still puts its first byte in the stream, for which every write leaves room.
//! So however a sender ends, if it had output waiting, its stream ends inside a frame.

use zerocopy::{FromBytes, IntoBytes};

use super::{ByteStream, Fault};
use crate::sys::Flow;
use crate::sys::MAX_DESCRIPTORS;
use crate::wire::frame::{Contents, Header, LinkFrame};
use crate::wire::spare;

/// Bytes read ahead, so that one read brings many small frames.
const STAGE: usize = 4 << 10;

pub(crate) enum Parsed<E> {
    Frame(LinkFrame),
    /// The next header was an `OFFER` or a `SWITCH`, which the transport has handled itself.
    Heard,
    /// The receiver has refused the next header.
    Refused(E),
    NeedsInput,
    /// The next frame is one that the receiver has no room for.
    NeedsRoom,
}

#[derive(Debug, Default)]
pub(crate) struct Incoming {
    stage: Vec<u8>,
    /// The part of `stage` that has been read and not parsed.
    start: usize,
    end: usize,
    /// A frame whose body is still arriving, and how much of it has.
    partial: Option<(LinkFrame, usize)>,
}

impl Incoming {
    /// Whether any of the next frame has been read.
    #[inline]
    pub(crate) fn is_inside_a_frame(&self) -> bool {
        self.partial.is_some() || self.start < self.end
    }

    /// Reads once. Call it only after [`Parsed::NeedsInput`].
    #[inline]
    pub(crate) fn fill(&mut self, transport: &mut ByteStream) -> Result<Flow, Fault> {
        let (buffer, filled) = match &mut self.partial {
            Some((frame, filled)) => {
                let Contents { header, body, tail, .. } = &mut **frame;
                let (part, length, done) = match filled.checked_sub(header.length.get() as usize) {
                    None => (body, header.length, *filled),
                    Some(done) => (tail, header.tail, done),
                };
                if done == part.len() {
                    spare::lengthen(part, length.get() as usize);
                }
                (&mut part[done..], filled)
            }
            None => {
                if self.stage.is_empty() {
                    self.stage = vec![0; STAGE];
                } else if self.start < self.end {
                    self.stage.copy_within(self.start..self.end, 0);
                }
                (self.start, self.end) = (0, self.end - self.start);
                (&mut self.stage[self.end..], &mut self.end)
            }
        };
        let flow = transport.read(buffer)?;
        if let Flow::Moved(bytes) = flow {
            *filled += bytes;
        }
        Ok(flow)
    }

    /// The next frame among the bytes read. `screen` says whether there is room for it.
    #[inline]
    pub(crate) fn parse<E>(
        &mut self,
        transport: &mut ByteStream,
        screen: impl FnOnce(&Header) -> Result<bool, E>,
    ) -> Result<Parsed<E>, Fault> {
        if self.partial.is_some() {
            return Ok(self.finish_partial(transport)?.map_or(Parsed::NeedsInput, Parsed::Frame));
        }
        let Ok((header, rest)) = Header::ref_from_prefix(&self.stage[self.start..self.end]) else {
            // Part of one header can have brought the descriptors of one frame.
            if transport.descriptors.len() > MAX_DESCRIPTORS {
                transport.check_none_unclaimed()?;
            }
            return Ok(Parsed::NeedsInput);
        };
        let was_on_lane = transport.reads_lane;
        if transport.handle_header(header)? {
            // After a `SWITCH` the socket's bytes are only wake-ups, so discard those that were
            // read.
            let has_switched = transport.reads_lane != was_on_lane;
            self.start = if has_switched { self.end } else { self.start + size_of::<Header>() };
            return Ok(Parsed::Heard);
        }
        match screen(header) {
            Ok(true) => {}
            Ok(false) => return Ok(Parsed::NeedsRoom),
            Err(refusal) => return Ok(Parsed::Refused(refusal)),
        }
        let (mut frame, filled) = (LinkFrame::empty(), rest.len().min(header.length()));
        frame.header = *header;
        transport.count(header);
        let (body, tail) = rest[..filled].split_at(filled.min(header.length.get() as usize));
        frame.body.extend_from_slice(body);
        if !tail.is_empty() {
            frame.tail.extend_from_slice(tail);
        }
        self.start += size_of::<Header>() + filled;
        if header.descriptors > 0 {
            frame.descriptors = transport.claim(header.descriptors.into())?;
        }
        if self.start == self.end {
            transport.check_none_unclaimed()?;
        }
        if filled == header.length() {
            return Ok(Parsed::Frame(frame));
        }
        self.partial = Some((frame, filled));
        Ok(Parsed::NeedsInput)
    }

    #[inline(never)]
    fn finish_partial(&mut self, transport: &ByteStream) -> Result<Option<LinkFrame>, Fault> {
        transport.check_none_unclaimed()?;
        let whole = self.partial.take_if(|(frame, filled)| *filled == frame.header.length());
        Ok(whole.map(|(frame, _)| frame))
    }
}

/// A frame that is being written.
#[derive(Debug)]
pub(crate) struct Outgoing {
    frame: LinkFrame,
    sent: usize,
}

impl Outgoing {
    #[inline]
    pub(crate) fn new(frame: LinkFrame) -> Self {
        Self { frame, sent: 0 }
    }

    /// Writes once.
    #[inline]
    pub(crate) fn write(&mut self, transport: &mut ByteStream) -> Result<Flow, Fault> {
        let Contents { header, body, descriptors, .. } = &*self.frame;
        // A call finds out as it waits for its answer, and an answer need not know.
        if header.call.get() == 0 && transport.is_lane_abandoned() {
            return Ok(Flow::Closed);
        }
        if self.sent == 0
            && descriptors.is_empty()
            && let Some(bytes @ 1..) =
                transport.write_to_lane([header.as_bytes(), body]).transpose()?
        {
            self.sent = bytes;
            return Ok(Flow::Moved(bytes));
        }
        self.write_rest(transport)
    }

    #[inline(never)]
    fn write_rest(&mut self, transport: &mut ByteStream) -> Result<Flow, Fault> {
        let Contents { header, body, tail, descriptors } = &mut *self.frame;
        let of_header = self.sent.min(size_of::<Header>());
        let parts = match (self.sent - of_header).checked_sub(body.len()) {
            Some(of_tail) => [&header.as_bytes()[of_header..], &tail[of_tail..]],
            None => [&header.as_bytes()[of_header..], &body[self.sent - of_header..]],
        };
        let flow = transport.write(parts, descriptors)?;
        let bytes = match flow {
            Flow::Moved(bytes) => bytes,
            Flow::Blocked | Flow::Congested if self.sent == 0 => {
                transport.write_reserved(header.as_bytes()[0])?.into()
            }
            _ => 0,
        };
        if self.sent == 0 && bytes > 0 {
            transport.count(header);
        }
        self.sent += bytes;
        Ok(flow)
    }

    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.sent == size_of::<Header>() + self.frame.len()
    }
}

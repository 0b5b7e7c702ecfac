//! Where an encoder puts its bytes: in the frame, or if they are many and there is one, in an [`Arena`].

use std::convert::Infallible;
use std::mem;

use super::arena::Arena;
use super::frame::{Contents, LinkFrame};
use super::spare;

/// The bytes that have been written: those in the arena, then the frame's body, then its tail.
#[derive(Debug)]
pub(super) struct Body {
    pub frame: LinkFrame,
    pub overflow: Overflow,
}

/// What becomes of bytes that the frame has no room for.
#[derive(Debug)]
pub(super) enum Overflow {
    Grow,
    Into(Box<Arena>),
    /// The value is only being looked at.
    Discard,
}

impl Body {
    #[inline]
    pub(super) fn new(overflow: Overflow) -> Self {
        Self { frame: LinkFrame::empty(), overflow }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.in_arena() + self.frame.len()
    }

    #[inline]
    pub(super) fn in_arena(&self) -> usize {
        if let Overflow::Into(arena) = &self.overflow { arena.len() } else { 0 }
    }

    #[inline]
    pub(super) fn put(&mut self, bytes: &[u8]) {
        let Contents { body, tail, .. } = &mut *self.frame;
        if bytes.len() <= body.capacity() - body.len() && tail.is_empty() {
            body.extend_from_slice(bytes);
        } else {
            self.gather(bytes);
        }
    }

    /// A large vector is kept rather than copied, unless more is written after it.
    pub(super) fn put_owned(&mut self, bytes: Vec<u8>) {
        if bytes.len() < spare::LARGE || self.in_arena() > 0 || !self.frame.tail.is_empty() {
            self.put(&bytes);
        } else {
            self.frame.tail = bytes;
        }
    }

    /// All the bytes, in one piece.
    pub(super) fn joined(&mut self) -> &mut [u8] {
        if self.in_arena() > 0 || !self.frame.tail.is_empty() {
            self.gather(&[]);
        }
        match &mut self.overflow {
            Overflow::Into(arena) if arena.len() > 0 => arena.bytes(),
            _ => &mut self.frame.body,
        }
    }

    /// Replaces bytes that were [put](Self::put) before any tail.
    pub(super) fn patch(&mut self, place: usize, bytes: &[u8]) {
        let written = if self.in_arena() > 0 { self.joined() } else { &mut self.frame.body };
        written[place..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Puts all that has been written, and then `bytes`, in one place.
    #[inline(never)]
    fn gather(&mut self, bytes: &[u8]) {
        let length = self.len() + bytes.len();
        let (tail, body) = (mem::take(&mut self.frame.tail), &mut self.frame.body);
        match &mut self.overflow {
            Overflow::Discard => return body.clear(),
            Overflow::Into(arena) if length >= spare::LARGE => {
                if arena.append([body, &tail, bytes]).is_ok() {
                    return body.clear();
                }
                // Without shared memory the bytes travel in the frame.
                body.splice(..0, arena.bytes().iter().copied());
                self.overflow = Overflow::Grow;
            }
            Overflow::Into(_) | Overflow::Grow => {}
        }
        spare::reserve(body, length);
        body.extend_from_slice(&tail);
        body.extend_from_slice(bytes);
    }
}

impl minicbor::encode::Write for Body {
    type Error = Infallible;

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> Result<(), Infallible> {
        self.put(bytes);
        Ok(())
    }
}

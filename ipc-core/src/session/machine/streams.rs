//! Credit-based flow control for the items of one stream, at each end.
//!
//! Both ends count the same items against [`WINDOW`], so the caller always has room for the next
//! one and a stream that is not read holds up nothing else. An item can be credited, and a credit
//! frees room, only once that frame has left the outbox. So a peer that never reads cannot make
//! frames pile up.
//!
//! A server that cannot wait for credit may leave items in the stream's *overflow*, which the link bounds.

use std::collections::VecDeque;

use super::queue::{Load, Queue};
use crate::wire::frame::{Header, LinkFrame, Purpose};

/// The server waits once this many items, or bytes of items, have not been credited.
pub(super) const WINDOW: Load = Load { frames: 64, bytes: 1 << 20 };

/// The items that the caller takes before it gives credit for them.
const BATCH: Load = Load { frames: WINDOW.frames / 2, bytes: WINDOW.bytes / 2 };

/// Items that have had no credit yet.
#[derive(Debug, Default)]
struct Window {
    weights: VecDeque<usize>,
    load: Load,
}

impl Window {
    fn has_room(&self) -> bool {
        self.load.is_below(WINDOW)
    }

    fn add(&mut self, weight: usize) {
        self.weights.push_back(weight);
        self.load.add(weight);
    }

    fn release(&mut self, count: usize) {
        self.weights.drain(..count).for_each(|weight| self.load.remove(weight));
    }
}

/// The server's end of a stream.
#[derive(Debug, Default)]
pub(super) struct Outflow {
    window: Window,
    /// How many items in the window have left the outbox.
    written: usize,
    /// Items that wait for credit, and then the stream's end. It is empty while the window has room.
    pub overflow: Queue,
}

impl Outflow {
    pub(super) fn has_room(&self) -> bool {
        self.window.has_room()
    }

    /// Moves to the outbox all of the overflow that may be sent now.
    pub(super) fn release_into(&mut self, outbox: &mut Queue) {
        let is_item = |header: &Header| header.purpose() == Some(Purpose::Item);
        while let Some(frame) =
            self.overflow.pop_if(|next| self.window.has_room() || !is_item(next))
        {
            if is_item(&frame.header) {
                self.window.add(frame.header.weight());
                outbox.push_reserved(frame);
            } else {
                outbox.push(frame);
            }
        }
    }

    /// For a stream that was cancelled. Its end must still be sent.
    pub(super) fn drop_items(&mut self) {
        self.overflow.remove_all(|header| header.purpose() == Some(Purpose::Item));
    }

    pub(super) fn note_written(&mut self) {
        self.written += 1;
    }

    /// Frees room for `count` items. `false` means that the caller credited more than were sent.
    pub(super) fn credit(&mut self, count: u64) -> bool {
        let Some(count) = usize::try_from(count).ok().filter(|&count| count <= self.written) else {
            return false;
        };
        self.written -= count;
        self.window.release(count);
        true
    }
}

/// The caller's end of a stream.
#[derive(Debug, Default)]
pub(super) struct Inflow {
    items: VecDeque<LinkFrame>,
    window: Window,
    /// The items that the program has taken since the last credit was queued.
    taken: Load,
}

impl Inflow {
    /// `false` means that the server should have waited.
    #[inline(never)]
    pub(super) fn accept(&mut self, item: LinkFrame) -> bool {
        let has_room = self.window.has_room();
        if has_room {
            self.window.add(item.header.weight());
            self.items.push_back(item);
        }
        has_room
    }

    pub(super) fn has_item(&self) -> bool {
        !self.items.is_empty()
    }

    /// The next item, and how many to give credit for if that is due.
    pub(super) fn take(&mut self) -> Option<(LinkFrame, Option<usize>)> {
        let item = self.items.pop_front()?;
        self.taken.add(item.header.weight());
        let credit = (!self.taken.is_below(BATCH)).then(|| std::mem::take(&mut self.taken).frames);
        Some((item, credit))
    }

    pub(super) fn note_credit_written(&mut self, count: usize) {
        // A test may have forged the credit, so `count` can be too large.
        self.window.release(count.min(self.window.weights.len()));
    }
}

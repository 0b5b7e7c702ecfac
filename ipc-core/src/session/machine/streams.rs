//! Credit-based flow control for the items of one stream, at each end.
//!
//! Both ends count the same items against [`WINDOW`], so the caller always has room for the next
//! one and a stream that is not read holds up nothing else. An item can be credited, and a credit
//! frees room, only once that frame has left the outbox. So a peer that never reads cannot make
//! frames pile up.
//!
//! A server that cannot wait for credit may leave items in the stream's *overflow*, which the link bounds.
//!
//! Nobody asked for an upload, so its window stays small until its reader first gives credit.

use std::collections::VecDeque;

use super::queue::{Load, Queue};
use crate::wire::frame::{Header, LinkFrame, Purpose};

/// The server waits once this many items, or bytes of items, have not been credited.
pub(super) const WINDOW: Load = Load { frames: 64, bytes: 1 << 20 };

/// The items that the caller takes before it gives credit for them.
const BATCH: Load = Load { frames: WINDOW.frames / 2, bytes: WINDOW.bytes / 2 };

/// The bytes that an upload may send before its reader asks for any. A small one then needs no round trip,
/// and all that a peer can leave unread weigh no more than an inbox.
pub(super) const UNASKED_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    /// An upload whose call has not been sent.
    Unsent,
    /// An upload that its reader has not asked for.
    Unasked,
    #[default]
    Asked,
}

/// Items that have had no credit yet.
#[derive(Debug, Default)]
struct Window {
    phase: Phase,
    weights: VecDeque<usize>,
    load: Load,
}

impl Window {
    fn has_room(&self, weight: usize) -> bool {
        let may_send = match self.phase {
            Phase::Unsent => false,
            Phase::Unasked => weight <= UNASKED_BYTES - self.load.bytes,
            Phase::Asked => true,
        };
        may_send && self.load.is_below(WINDOW)
    }

    fn add(&mut self, weight: usize) {
        self.weights.push_back(weight);
        self.load.add(weight);
    }

    fn release(&mut self, count: usize) {
        self.weights.drain(..count).for_each(|weight| self.load.remove(weight));
    }
}

/// The sending end of a stream.
#[derive(Debug, Default)]
pub(super) struct Outflow {
    window: Window,
    /// How many items in the window have left the outbox.
    written: usize,
    /// Items that wait for credit, and then the stream's end.
    pub overflow: Queue,
    /// Whether the program has given its end.
    pub has_ended: bool,
}

impl Outflow {
    pub(super) fn of_upload() -> Self {
        Self { window: Window { phase: Phase::Unsent, ..Window::default() }, ..Self::default() }
    }

    /// The upload's call has been sent.
    pub(super) fn start(&mut self) {
        self.window.phase = Phase::Unasked;
    }

    pub(super) fn has_room(&self, weight: usize) -> bool {
        self.overflow.is_empty() && self.window.has_room(weight)
    }

    /// Moves to the outbox all of the overflow that may be sent now.
    pub(super) fn release_into(&mut self, outbox: &mut Queue) {
        let is_item = |header: &Header| header.purpose() == Some(Purpose::Item);
        while self.window.phase != Phase::Unsent
            && let Some(frame) =
                self.overflow.pop_if(|next| !is_item(next) || self.window.has_room(next.weight()))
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

    /// Frees room for `count` items. `false` means that the receiver credited more than were sent.
    pub(super) fn credit(&mut self, count: u64) -> bool {
        let is_due = |&count: &usize| count <= self.written && self.window.phase != Phase::Unsent;
        let Some(count) = usize::try_from(count).ok().filter(is_due) else { return false };
        self.window.phase = Phase::Asked;
        self.written -= count;
        self.window.release(count);
        true
    }
}

/// The receiving end of a stream.
#[derive(Debug, Default)]
pub(super) struct Inflow {
    items: VecDeque<LinkFrame>,
    window: Window,
    /// The items that the program has taken since the last credit was queued.
    taken: Load,
}

impl Inflow {
    pub(super) fn of_upload() -> Self {
        Self { window: Window { phase: Phase::Unasked, ..Window::default() }, ..Self::default() }
    }

    /// Opens the window in full. `false` means that it was open already.
    pub(super) fn ask(&mut self) -> bool {
        std::mem::take(&mut self.window.phase) != Phase::Asked
    }

    /// `false` means that the sender should have waited.
    #[inline(never)]
    pub(super) fn accept(&mut self, item: LinkFrame) -> bool {
        let has_room = self.window.has_room(item.header.weight());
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

//! A queue of frames that tracks their number and weight, for checking against limits.

use std::collections::VecDeque;

use crate::wire::frame::{Header, LinkFrame};

/// A number of frames and their total weight in bytes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Load {
    pub frames: usize,
    pub bytes: usize,
}

impl Load {
    pub(super) fn add(&mut self, weight: usize) {
        self.frames += 1;
        self.bytes += weight;
    }

    pub(super) fn remove(&mut self, weight: usize) {
        self.frames -= 1;
        self.bytes -= weight;
    }

    /// Whether one more frame, of any size, may be added.
    pub(super) fn is_below(self, limit: Self) -> bool {
        self.frames < limit.frames && self.bytes < limit.bytes
    }
}

#[derive(Debug, Default)]
pub(super) struct Queue {
    /// Each frame, and whether it counts towards `load`.
    frames: VecDeque<(LinkFrame, bool)>,
    load: Load,
}

impl Queue {
    pub(super) fn load(&self) -> Load {
        self.load
    }

    pub(super) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    #[cfg(feature = "tokio")]
    pub(super) fn len(&self) -> usize {
        self.frames.len()
    }

    pub(super) fn headers(&self) -> impl Iterator<Item = &Header> {
        self.frames.iter().map(|(frame, _)| &frame.header)
    }

    #[inline]
    pub(super) fn push(&mut self, frame: LinkFrame) {
        self.load.add(frame.header.weight());
        self.frames.push_back((frame, true));
    }

    /// Adds a frame whose room is reserved, and so is bounded elsewhere.
    #[inline]
    pub(super) fn push_reserved(&mut self, frame: LinkFrame) {
        self.frames.push_back((frame, false));
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<LinkFrame> {
        let entry = self.frames.pop_front();
        self.settle(entry)
    }

    #[inline]
    pub(super) fn pop_if(&mut self, wanted: impl Fn(&Header) -> bool) -> Option<LinkFrame> {
        if wanted(&self.frames.front()?.0.header) { self.pop() } else { None }
    }

    /// Takes out the first frame that `wanted` picks.
    pub(super) fn remove(&mut self, wanted: impl Fn(&Header) -> bool) -> Option<LinkFrame> {
        let index = self.frames.iter().position(|(frame, _)| wanted(&frame.header))?;
        self.remove_at(index)
    }

    pub(super) fn remove_at(&mut self, index: usize) -> Option<LinkFrame> {
        let entry = self.frames.remove(index);
        self.settle(entry)
    }

    /// Takes out every frame that `wanted` picks, and returns their headers.
    pub(super) fn remove_all(&mut self, mut wanted: impl FnMut(&Header) -> bool) -> Vec<Header> {
        let mut removed = Vec::new();
        self.frames.retain(|(frame, counted)| {
            let header = &frame.header;
            let goes = wanted(header);
            if goes {
                removed.push(*header);
                if *counted {
                    self.load.remove(header.weight());
                }
            }
            !goes
        });
        removed
    }

    /// Adds a reserved frame, and drops an earlier one with the same tag.
    ///
    /// The repeat goes to the back. In the earlier one's place it would overtake what was sent
    /// between them, and `Pause, Resume, Pause` would end on `Resume`.
    #[inline(never)]
    pub(super) fn push_notice(&mut self, frame: LinkFrame) {
        self.remove(|earlier| earlier.tag == frame.header.tag);
        self.push_reserved(frame);
    }

    #[inline]
    fn settle(&mut self, entry: Option<(LinkFrame, bool)>) -> Option<LinkFrame> {
        let (frame, counted) = entry?;
        if counted {
            self.load.remove(frame.header.weight());
        }
        Some(frame)
    }
}

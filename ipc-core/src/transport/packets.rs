//! A link's way of using a [`Lane`]: each write is a *packet*, which starts a cache line with a word
//! that gives its place and its length.
//!
//! The reader watches that word and not a cursor, so a small message reaches it in one transfer
//! between the cores. As in [`lane`](super::lane), no address depends on shared memory unchecked.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use super::doorbell::Doorbell;
use super::lane::{Corrupt, Lane, Producer};
use crate::sys::{LINE, Socket, prefetch_for_write};

/// Bytes in a packet's word.
const WORD: usize = size_of::<u64>();

/// The low bits of that word, which hold the length. The others count lines from the start.
const LENGTH_BITS: u32 = 24;

/// Bytes in the largest packet. With several in a lane, both sides can copy at once.
const MAX_PACKET: usize = 32 << 10;

/// How far ahead of its next packet a writer prefetches, in bytes.
///
/// The fence after a packet waits until this core owns the packet's cache lines. Without prefetching,
/// messages sent back to back take over twice as long between cores that share no cache.
const PREFETCH_LEAD: usize = 1024;

/// The word of a packet at `place`. It is not zero, which new memory holds.
#[inline]
fn word_for(place: u64, length: usize) -> u64 {
    (place / LINE as u64 + 1) << LENGTH_BITS | length as u64
}

/// The length, if `word` starts a packet at `place` and is not left over from an earlier lap.
#[inline]
fn length_in(word: u64, place: u64) -> Option<usize> {
    let length = word ^ word_for(place, 0);
    (length >> LENGTH_BITS == 0).then_some(length as usize)
}

impl Lane {
    #[inline]
    fn word_at(&self, place: u64) -> &AtomicU64 {
        self.memory.word(self.locate(place, WORD).0)
    }

    /// Has the processor start to load a line.
    #[inline]
    fn fetch(&self, place: u64) {
        black_box(self.word_at(place).load(Ordering::Relaxed));
    }

    #[inline]
    fn packet_at(&self, place: u64) -> Doorbell<'_, AtomicU64> {
        Doorbell { cursor: self.word_at(place), asleep: &self.control().reader_asleep.word }
    }
}

impl Producer {
    /// Sends as much of `parts` as fits one packet and leaves `reserve` bytes free, and returns how
    /// much that was. A packet has at least a line, so the first part must fit one.
    #[inline(always)]
    pub(super) fn write_packet(
        &mut self,
        [head, body]: [&[u8]; 2],
        reserve: usize,
        socket: &Socket,
    ) -> Result<usize, Corrupt> {
        let (place, wanted) = (self.written, (WORD + head.len() + body.len()).min(MAX_PACKET));
        let (start, mut size) = self.lane.locate(place, wanted);
        if self.room() < size + reserve {
            std::hint::cold_path();
            self.refresh(LINE)?;
            size = size.min(self.room().saturating_sub(reserve));
            if size == 0 {
                return Ok(0);
            }
        }
        let length = size - WORD;
        self.lane.memory.copy_in(start + WORD + head.len(), &body[..length - head.len()]);
        self.lane.memory.copy_in(start + WORD, head);

        self.written += size.next_multiple_of(LINE) as u64;
        // An earlier lap's payload can look like the next packet's word.
        let next = self.lane.word_at(self.written);
        if length_in(next.load(Ordering::Relaxed), self.written).is_some() {
            next.store(!word_for(self.written, 0), Ordering::Relaxed);
        }
        if self.lane.packet_at(place).advance(word_for(place, length)) {
            socket.wake_peer();
        }
        self.prefetch();
        Ok(length)
    }

    /// Prefetches two cache lines, enough for a small packet, unless they may hold unread data.
    #[inline]
    fn prefetch(&self) {
        if self.room() >= PREFETCH_LEAD + 2 * LINE {
            for lead in [PREFETCH_LEAD, PREFETCH_LEAD + LINE] {
                prefetch_for_write(self.lane.word_at(self.written + lead as u64));
            }
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Reader {
    pub lane: Lane,
    /// Where the packet starts that is being read, or is waited for.
    place: u64,
    /// Its length once its word has been seen, and how much of that has been copied out.
    length: usize,
    taken: usize,
}

impl Reader {
    pub(super) fn new(lane: Lane) -> Self {
        Self { lane, place: 0, length: 0, taken: 0 }
    }

    /// Copies out what there is, up to about a packet's worth, and returns how much that was.
    #[inline]
    pub(super) fn read(&mut self, into: &mut [u8], socket: &Socket) -> Result<usize, Corrupt> {
        let (first, mut total) = (self.place, self.read_packet(into)?);
        if self.place != first {
            if self.is_news(self.lane.word_at(self.place).load(Ordering::Relaxed)) {
                total = self.read_more(into, total)?;
            }
            if self.lane.read().advance(self.place) {
                socket.wake_peer();
            }
        }
        Ok(total)
    }

    #[inline(never)]
    fn read_more(&mut self, into: &mut [u8], mut total: usize) -> Result<usize, Corrupt> {
        while total < MAX_PACKET / 2
            && let bytes @ 1.. = self.read_packet(&mut into[total..])?
        {
            total += bytes;
        }
        Ok(total)
    }

    #[inline(always)]
    fn read_packet(&mut self, into: &mut [u8]) -> Result<usize, Corrupt> {
        let (start, most) = self.lane.locate(self.place, MAX_PACKET);
        if self.length == 0 {
            let word = self.lane.memory.word(start).load(Ordering::Acquire);
            let Some(length) = length_in(word, self.place) else { return Ok(0) };
            self.length =
                Some(length).filter(|it| (1..=most - WORD).contains(it)).ok_or(Corrupt)?;
        }
        let bytes = (self.length - self.taken).min(into.len());
        self.lane.memory.copy_out(start + WORD + self.taken, &mut into[..bytes]);
        self.taken += bytes;
        if self.taken == self.length {
            self.place += (WORD + self.length).next_multiple_of(LINE) as u64;
            (self.length, self.taken) = (0, 0);
        }
        Ok(bytes)
    }

    #[inline]
    pub(super) fn has_news(&self) -> bool {
        // Watching the second line too lets both cross at once.
        self.lane.fetch(self.place + LINE as u64);
        self.is_news(self.lane.word_at(self.place).load(Ordering::Relaxed))
    }

    #[inline]
    fn is_news(&self, word: u64) -> bool {
        self.length > 0 || length_in(word, self.place).is_some()
    }

    /// Asks for a wake-up in any case. `false` means that there may be something to read.
    pub(super) fn may_sleep(&self) -> bool {
        let doorbell = self.lane.packet_at(self.place);
        let seen = doorbell.position();
        doorbell.may_sleep(seen) && !self.is_news(seen)
    }
}

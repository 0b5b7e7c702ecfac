//! One body, read into memory a little at a time, at the cost of the page's budget.

use std::io::{self, Read};
use std::task::{Poll, Waker};

use contracts::{Body, MAX_BODY};
use ipc_core::capability::{ReadFile, ring};
use ipc_core::{LinkSet, Untrusted};

use super::Key;

/// Bytes in one read.
const CHUNK: usize = 64 << 10;

/// Reads in one turn, after which other links get theirs.
const READS: usize = 16;

/// The bytes that a page may download.
pub(crate) struct Budget {
    total: u64,
    left: u64,
}

impl Budget {
    pub(super) fn new(total: u64) -> Self {
        Self { total, left: total }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.left == 0
    }

    /// Appends as much of `chunk` as there is room for.
    fn append(&mut self, bytes: &mut Vec<u8>, chunk: &[u8]) -> Result<(), CutShort> {
        let room = self.left.min((MAX_BODY - bytes.len()) as u64) as usize;
        let kept = &chunk[..room.min(chunk.len())];
        bytes.try_reserve(kept.len()).map_err(|_| CutShort::TooLarge)?;
        bytes.extend_from_slice(kept);
        self.left -= kept.len() as u64;
        match self.left {
            _ if kept.len() == chunk.len() => Ok(()),
            0 => Err(CutShort::OverBudget(self.total)),
            _ => Err(CutShort::TooLarge),
        }
    }
}

/// Why a body ended early.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CutShort {
    #[error("the page is over its download budget of {0} bytes")]
    OverBudget(u64),
    #[error("it is too large for a renderer, which takes at most {} MiB", MAX_BODY >> 20)]
    TooLarge,
    #[error("it was stopped while it was loading")]
    Stopped,
    #[error("{0}")]
    Broken(Untrusted),
}

enum Source {
    Inline(io::Cursor<Vec<u8>>),
    File(ReadFile),
    Stream(ring::Reader),
}

pub(crate) struct Download {
    source: Source,
    bytes: Vec<u8>,
    next_turn: Waker,
}

impl Download {
    /// The set reports `key` whenever there may be more to [`read`](Self::read).
    pub(crate) fn open(body: Body, key: Key, set: &mut LinkSet<Key>) -> io::Result<Self> {
        let source = match body {
            Body::Inline(bytes) => Source::Inline(io::Cursor::new(bytes)),
            Body::File(file) => Source::File(file),
            Body::Stream(end) => {
                let reader = end.open()?;
                set.insert_reader(key, &reader)?;
                Source::Stream(reader)
            }
        };
        let next_turn = set.waker(key);
        next_turn.wake_by_ref();
        Ok(Self { source, bytes: Vec::new(), next_turn })
    }

    pub(crate) fn read(&mut self, budget: &mut Budget) -> Poll<Result<(), CutShort>> {
        let mut chunk = [0; CHUNK];
        for _ in 0..READS {
            let read = match &mut self.source {
                Source::Inline(bytes) => bytes.read(&mut chunk).map(Some),
                Source::File(file) => file.read(&mut chunk).map(Some),
                Source::Stream(reader) => reader.try_read(&mut chunk),
            };
            match read.map_err(|error| CutShort::Broken(error.to_string().into()))? {
                None => return Poll::Pending,
                Some(0) => return Poll::Ready(Ok(())),
                Some(length) => budget.append(&mut self.bytes, &chunk[..length])?,
            }
        }
        self.next_turn.wake_by_ref();
        Poll::Pending
    }

    /// All that has been read.
    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

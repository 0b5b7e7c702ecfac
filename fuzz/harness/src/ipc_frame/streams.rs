//! A caller with many streams open, and a source that feeds them as far as its credit goes.

use std::fmt;
use std::time::Duration;

use ipc_core::{Error, Protocol, Result, Stream, StreamError, StreamReply};

use super::actors::{Actor, Call};
use super::assert_is_the_peers_fault;
use super::ledger::{Entry, Lane, Ledger};
use super::specimens::Specimens;

/// Items in a burst: more than a stream's credit.
pub(super) const BURST: usize = 70;

/// With so few streams open at once, the others must wait their turn.
#[derive(Protocol)]
#[protocol(Caller, Source, max_calls = 3)]
pub(super) enum Feed {
    #[call(stream = u32)]
    Open(Lane),
}

/// An endpoint, with its halves of the streams that are open.
pub(super) struct Streaming<E, Half> {
    pub link: E,
    pub open: Vec<(Lane, Half)>,
    pub ledger: Ledger,
}

pub(super) type Caller = Streaming<feed::Caller, Stream<u32>>;
pub(super) type Source = Streaming<feed::Source, StreamReply<u32>>;

impl<E, Half> From<E> for Streaming<E, Half> {
    fn from(link: E) -> Self {
        Self { link, open: Vec::new(), ledger: Ledger::default() }
    }
}

/// The name of the one state.
impl<E, Half> fmt::Debug for Streaming<E, Half> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Open")
    }
}

/// Takes up to `count` items of a stream, and says whether it has ended.
pub(super) fn take<E>(
    stream: &mut Stream<u32, E>,
    count: usize,
    mut hear: impl FnMut(Entry),
) -> bool {
    for _ in 0..count {
        let entry = match stream.recv_timeout(Duration::ZERO) {
            Ok(Some(item)) => Entry::Value(item),
            Ok(None) => Entry::Finished,
            Err(StreamError::Link(Error::TimedOut)) => break,
            Err(StreamError::Link(
                Error::Dropped | Error::Cancelled | Error::Crossed | Error::Unsupported { .. },
            )) => Entry::Dropped,
            Err(StreamError::Link(error)) => {
                assert_is_the_peers_fault(&error);
                Entry::Dropped
            }
            Err(_) => Entry::Failed,
        };
        hear(entry);
        if !matches!(entry, Entry::Value(_)) {
            let more = stream.recv_timeout(Duration::ZERO);
            assert!(!matches!(more, Ok(Some(_))), "an item came after the end");
            return true;
        }
    }
    false
}

impl Caller {
    /// Forgets the stream if it ends.
    fn take(&mut self, index: usize, count: usize) {
        let (lane, stream) = &mut self.open[index];
        if take(stream, count, |entry| self.ledger.hear(*lane, entry)) {
            drop(self.open.remove(index));
        }
    }
}

impl Actor for Caller {
    type Start = feed::Caller;

    fn act(&mut self, choice: usize) -> Option<Call> {
        match (choice % 4, (choice / 4).checked_rem(self.open.len())) {
            (0, _) | (_, None) => {
                let lane = self.ledger.next();
                self.open.push((lane, self.link.open(lane)));
            }
            (1, Some(index)) => self.take(index, 1),
            (2, Some(index)) => self.take(index, BURST),
            (_, Some(index)) => _ = self.ledger.abandoned.insert(self.open.remove(index).0),
        }
        None
    }

    fn serve(&mut self, _: &Specimens) -> Result<Option<String>> {
        ipc_core::Endpoint::check_open(&self.link).map(|()| None)
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.ledger)
    }

    fn catch_up(&mut self) {
        for index in (0..self.open.len()).rev() {
            self.take(index, usize::MAX);
        }
    }
}

impl Source {
    fn feed(&mut self, index: usize, count: usize) {
        let (lane, reply) = &self.open[index];
        for _ in (0..count).take_while(|_| reply.has_room()) {
            let item = self.ledger.next();
            if reply.send(item).is_ok() {
                self.ledger.send(*lane, Entry::Value(item));
            }
        }
    }

    fn end(&mut self, index: usize, ending: Entry) {
        let (lane, reply) = self.open.remove(index);
        self.ledger.send(lane, ending);
        match ending {
            Entry::Finished => _ = reply.finish(),
            Entry::Failed => _ = reply.fail("on purpose"),
            Entry::Dropped | Entry::Value(_) => {}
        }
    }
}

impl Actor for Source {
    type Start = feed::Source;

    fn act(&mut self, choice: usize) -> Option<Call> {
        let index = (choice / 5).checked_rem(self.open.len())?;
        match choice % 5 {
            0 => self.feed(index, 1),
            1 => self.feed(index, BURST),
            2 => self.end(index, Entry::Finished),
            3 => self.end(index, Entry::Failed),
            _ => self.end(index, Entry::Dropped),
        }
        None
    }

    fn serve(&mut self, _: &Specimens) -> Result<Option<String>> {
        let Some(feed::source::InOpen::Open(lane, reply)) = self.link.try_recv()? else {
            return Ok(None);
        };
        self.open.push((lane, reply));
        assert!(self.open.len() <= 3, "more streams are open than `max_calls` allows");
        Ok(Some("Open".into()))
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.ledger)
    }
}

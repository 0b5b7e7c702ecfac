//! A caller with many uploads open, and a sink that reads them, drops them or answers early.

use ipc_core::{Pending, Protocol, Reply, Result, Upload, Uploaded};

use super::actors::{Actor, Call, Sent};
use super::ledger::{Entry, Lane, Ledger};
use super::specimens::Specimens;
use super::streams::{BURST, Streaming, take};

/// The lane of every call that may be cancelled, and so is not counted.
const UNCOUNTED: Lane = 0;

/// With so few calls open at once, the others and their uploads must wait their turn.
#[derive(Protocol)]
#[protocol(Caller, Sink, max_calls = 3)]
pub(super) enum Depot {
    #[call(upload = u32)]
    Put(Lane),
}

/// An upload stays in the list once it has ended, so that its call is not cancelled.
pub(super) type Caller = Streaming<depot::Caller, (Option<Upload<u32>>, Pending<()>)>;
pub(super) type Sink = Streaming<depot::Sink, (Uploaded<u32>, Reply<()>)>;

impl Caller {
    fn feed(&mut self, index: usize, count: usize) {
        let (lane, (Some(upload), _)) = &self.open[index] else { return };
        for _ in (0..count).take_while(|_| upload.has_room()) {
            let item = self.ledger.next();
            if upload.send(item).is_ok() {
                self.ledger.send(*lane, Entry::Value(item));
            }
        }
    }

    fn end(&mut self, index: usize, ending: Entry) {
        let (lane, (upload, _)) = &mut self.open[index];
        let Some(upload) = upload.take() else { return };
        self.ledger.send(*lane, ending);
        if ending == Entry::Finished {
            _ = upload.finish();
        }
    }
}

impl Actor for Caller {
    type Start = depot::Caller;

    fn act(&mut self, choice: usize) -> Option<Call> {
        match (choice % 6, (choice / 6).checked_rem(self.open.len())) {
            (0, _) => return self.link.put(UNCOUNTED).1.call(),
            (1, _) | (_, None) => {
                let lane = self.ledger.next();
                let (upload, answer) = self.link.put(lane);
                self.open.push((lane, (Some(upload), answer)));
            }
            (2, Some(index)) => self.feed(index, 1),
            (3, Some(index)) => self.feed(index, BURST),
            (4, Some(index)) => self.end(index, Entry::Finished),
            (_, Some(index)) => self.end(index, Entry::Dropped),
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
        (0..self.open.len()).for_each(|index| self.end(index, Entry::Finished));
    }
}

impl Sink {
    /// Answers the call if its upload ends.
    fn take(&mut self, index: usize, count: usize) {
        let (lane, (items, _)) = &mut self.open[index];
        let hear = |entry| match *lane {
            UNCOUNTED => {}
            lane => self.ledger.hear(lane, entry),
        };
        if take(items, count, hear) {
            let (_, (_, reply)) = self.open.remove(index);
            _ = reply.send(());
        }
    }
}

impl Actor for Sink {
    type Start = depot::Sink;

    fn act(&mut self, choice: usize) -> Option<Call> {
        let index = (choice / 3).checked_rem(self.open.len())?;
        match choice % 3 {
            0 => self.take(index, 1),
            1 => self.take(index, BURST),
            _ => _ = self.ledger.abandoned.insert(self.open.remove(index).0),
        }
        None
    }

    fn serve(&mut self, _: &Specimens) -> Result<Option<String>> {
        let Some(depot::sink::InOpen::Put(lane, items, reply)) = self.link.try_recv()? else {
            return Ok(None);
        };
        self.open.push((lane, (items, reply)));
        assert!(self.open.len() <= 3, "more uploads are open than `max_calls` allows");
        Ok(Some("Put".into()))
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.ledger)
    }

    fn catch_up(&mut self) {
        (0..self.open.len()).rev().for_each(|index| self.take(index, usize::MAX));
    }
}

//! What one side has sent and heard, so that an honest session can be checked for losses.

use std::collections::{BTreeMap, BTreeSet};

/// A sequence that must keep its order: the link's messages, or one stream.
pub(super) type Lane = u32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Entry {
    Value(u32),
    Finished,
    Failed,
    Dropped,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    sent: BTreeMap<Lane, Vec<Entry>>,
    heard: BTreeMap<Lane, Vec<Entry>>,
    /// Those that this side has stopped listening to.
    pub abandoned: BTreeSet<Lane>,
    last: u32,
}

impl Ledger {
    /// A number that it has not given before.
    pub(super) fn next(&mut self) -> u32 {
        self.last += 1;
        self.last
    }

    pub(super) fn send(&mut self, lane: Lane, entry: Entry) {
        self.sent.entry(lane).or_default().push(entry);
    }

    pub(super) fn hear(&mut self, lane: Lane, entry: Entry) {
        self.heard.entry(lane).or_default().push(entry);
    }

    pub(super) fn assert_heard_by(&self, peer: &Self) {
        for lane in self.sent.keys().chain(peer.heard.keys()) {
            let [sent, heard] = [&self.sent, &peer.heard]
                .map(|lanes| lanes.get(lane).map_or(&[][..], Vec::as_slice));
            let is_whole =
                sent == heard || (peer.abandoned.contains(lane) && sent.starts_with(heard));
            assert!(is_whole, "lane {lane} was sent {sent:?}, but heard {heard:?}");
        }
    }
}

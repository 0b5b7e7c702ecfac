//! What holds of a side after every move: it agrees with the oracle, and its queues are bounded.

use super::{Activity, Call, Pair, Peer};
use crate::session::machine::exploration::SIDES;
use crate::session::machine::exploration::coverage::Case;
use crate::session::machine::exploration::protocols::{is_terminal, tags};
use crate::session::machine::is_upload;
use crate::session::spec::MessageKind;
use crate::wire::Side;
use crate::wire::frame::{Header, Purpose};

impl Pair {
    /// Compares all that the program of `side` can observe with the oracle.
    pub(crate) fn check(&mut self, side: Side) {
        let Peer { machine, program, .. } = &self.peers[side as usize];
        assert_eq!(machine.here(), self.oracle.place(side));
        assert_eq!(machine.is_over(), is_terminal(self.spec, machine.here().state));
        assert_eq!(machine.has_message(), self.oracle.has_message(side));
        for &(Call { serial, id, .. }, is_woken) in &program.pending {
            let is_settled = self.oracle.outcome(side, serial).is_some();
            let has_item = self.oracle.has_item(side, serial);
            assert_eq!((machine.is_settled(id), machine.has_item(id)), (is_settled, has_item));
            assert_eq!(is_woken, is_settled || has_item);
        }
        for &Call { serial, id, .. } in &program.replies {
            assert_eq!(machine.is_cancelled(id), Some(self.oracle.is_cancelled(side, serial)));
        }
        self.check_bounds(side);
        self.check_pause(side);
        self.check_streams(side);
        self.check_uploads(side);
        let is_blocked = |side: Side| {
            self.peers[side as usize].program.activity != Activity::Free && self.is_mid_write(side)
        };
        let are_both_blocked = SIDES.into_iter().all(is_blocked);
        self.oracle.reached.note(Case::BothBlocked, are_both_blocked);
    }

    fn check_bounds(&self, side: Side) {
        let Peer { machine, setup, .. } = &self.peers[side as usize];
        // Streams have as many slots again.
        let max_calls = self.spec.max_calls()
            * (1 + usize::from(self.spec.0.messages.iter().any(|it| it.is_stream)));
        for queue in [&machine.inbox, &machine.outbox] {
            let [mut steps, mut bytes, mut calls, mut answers, mut cancels, mut credits] = [0; 6];
            let mut notices = tags(self.spec).map(|_| 0).collect::<Vec<_>>();
            for header @ Header { tag, .. } in
                queue.headers().filter(|it| !is_upload(it.call.get()))
            {
                match header.purpose().unwrap() {
                    // `check_streams` bounds the items.
                    Purpose::Hello | Purpose::Probe | Purpose::Item => {}
                    Purpose::Credit => credits += 1,
                    Purpose::Unsupported => panic!("both know every call"),
                    Purpose::Message => match self.spec.message(tag.get()).kind {
                        MessageKind::Step | MessageKind::Event => {
                            assert!(bytes < setup.limits.bytes.get(), "too many bytes are queued");
                            (steps, bytes) = (steps + 1, bytes + header.length());
                        }
                        MessageKind::Call => calls += 1,
                        MessageKind::Notice => notices[usize::from(tag.get())] += 1,
                    },
                    Purpose::Cancel => cancels += 1,
                    Purpose::Answer | Purpose::Dropped | Purpose::Crossed | Purpose::Unsent => {
                        answers += 1
                    }
                }
            }
            assert!(steps <= setup.limits.messages.get(), "too many steps are queued");
            assert!(notices.iter().all(|&copies| copies <= 1), "a repeat was not merged");
            assert!(calls <= max_calls && answers <= max_calls, "more calls than slots");
            // A cancellation can outlast its call's slot, but the slot's next call is behind it.
            assert!(cancels <= 2 * max_calls, "cancellations pile up");
            assert!(credits <= 3 * max_calls, "credit piles up");
        }
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.peers.iter().all(|peer| peer.pipe.is_empty() && !peer.machine.has_output())
    }

    /// A server is never far ahead, and never waits for a caller that has caught up.
    fn check_streams(&mut self, side: Side) {
        let is_quiet = self.is_quiet();
        let Peer { machine, program, .. } = &self.peers[side as usize];
        for &Call { serial, tag, id } in &program.replies {
            let Some(ahead) =
                self.oracle.items_ahead(side, serial).filter(|_| self.spec.message(tag).is_stream)
            else {
                continue;
            };
            let has_room = machine.has_room_for_item(id, 0);
            assert!(ahead <= 4, "more items than the window holds");
            assert!(has_room || ahead > 0 || !is_quiet, "a stream is stuck");
            self.oracle.reached.note(Case::StreamWaitedForCredit, !has_room);
            let is_answered = |(call, _): &(Call, _)| {
                call.serial > serial
                    && self.peers[side.other() as usize].machine.is_settled(call.id)
            };
            let is_beside =
                self.peers[side.other() as usize].program.pending.iter().any(is_answered);
            self.oracle.reached.note(Case::CallAnsweredBesideAFullStream, !has_room && is_beside);
        }
    }

    /// Reading pauses for a step or an event that has no room, and for nothing else.
    fn check_pause(&mut self, side: Side) {
        let Peer { machine, setup, pipe, .. } = &self.peers[side as usize];
        let Some(header) = pipe.front().map(|frame| &frame.header) else { return };
        let is_full = self.oracle.waiting_steps(side).count() >= setup.limits.messages.get()
            || self.oracle.waiting_steps(side).sum::<usize>() >= setup.limits.bytes.get();
        let must_pause = is_full
            && header.purpose() == Some(Purpose::Message)
            && matches!(
                self.spec.message(header.tag.get()).kind,
                MessageKind::Step | MessageKind::Event
            );
        assert_eq!(machine.screen(header).unwrap(), !must_pause);
        self.oracle.reached.note(Case::ReadingPaused, must_pause);
    }
}

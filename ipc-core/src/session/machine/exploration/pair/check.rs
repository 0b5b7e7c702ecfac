//! What holds of a side after every move: it agrees with the oracle, and its queues are bounded.

use super::{Activity, Call, Pair, Peer};
use crate::session::machine::exploration::SIDES;
use crate::session::machine::exploration::coverage::Case;
use crate::session::machine::exploration::protocols::{is_terminal, tags};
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
            assert_eq!((machine.is_settled(id), is_woken), (is_settled, is_settled));
        }
        for &Call { serial, id, .. } in &program.replies {
            assert_eq!(machine.is_cancelled(id), self.oracle.is_cancelled(side, serial));
        }
        self.check_bounds(side);
        self.check_pause(side);
        let is_blocked = |side: Side| {
            self.peers[side as usize].program.activity != Activity::Free && self.is_mid_write(side)
        };
        let are_both_blocked = SIDES.into_iter().all(is_blocked);
        self.oracle.reached.note(Case::BothBlocked, are_both_blocked);
    }

    fn check_bounds(&self, side: Side) {
        let Peer { machine, setup, .. } = &self.peers[side as usize];
        let max_calls = self.spec.max_calls();
        for queue in [&machine.inbox, &machine.outbox] {
            let [mut steps, mut bytes, mut calls, mut answers, mut cancels] = [0; 5];
            let mut notices = tags(self.spec).map(|_| 0).collect::<Vec<_>>();
            for header @ Header { tag, .. } in queue.headers() {
                match header.purpose().unwrap() {
                    Purpose::Hello => {}
                    Purpose::Message => match self.spec.message(tag.get()).kind {
                        MessageKind::Step { .. } => {
                            assert!(bytes < setup.limits.bytes.get(), "too many bytes are queued");
                            (steps, bytes) = (steps + 1, bytes + header.length());
                        }
                        MessageKind::Call => calls += 1,
                        MessageKind::Notice => notices[usize::from(tag.get())] += 1,
                    },
                    Purpose::Cancel => cancels += 1,
                    Purpose::Answer | Purpose::Dropped | Purpose::Crossed => answers += 1,
                }
            }
            assert!(steps <= setup.limits.messages.get(), "too many steps are queued");
            assert!(notices.iter().all(|&copies| copies <= 1), "a repeat was not merged");
            assert!(calls <= max_calls && answers <= max_calls, "more calls than slots");
            // A cancellation can outlast its call's slot, but the slot's next call is behind it.
            assert!(cancels <= 2 * max_calls, "cancellations pile up");
        }
    }

    /// Reading pauses for a step that has no room, and for nothing else.
    fn check_pause(&mut self, side: Side) {
        let Peer { machine, setup, pipe, .. } = &self.peers[side as usize];
        let Some(header) = pipe.front().map(|frame| &frame.header) else { return };
        let is_full = self.oracle.waiting_steps(side).count() >= setup.limits.messages.get()
            || self.oracle.waiting_steps(side).sum::<usize>() >= setup.limits.bytes.get();
        let must_pause =
            is_full && header.purpose() == Some(Purpose::Message) && self.is_step(header.tag.get());
        assert_eq!(machine.screen(header).unwrap(), !must_pause);
        self.oracle.reached.note(Case::ReadingPaused, must_pause);
    }
}

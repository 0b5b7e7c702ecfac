//! What must become of every message, worked out from the whole history of the session.
//!
//! It never reads the count in a header, and it keeps every state and every message, so it shares
//! none of the machine's economies.

use std::hash::{Hash, Hasher};

use super::coverage::{Case, Reached};
use super::protocols::{all_declare, is_terminal, next_state};
use super::{Serial, serial_of, size_of_payload};
use crate::session::machine::{CallId, Place};
use crate::session::spec::{MessageKind, Spec, StateId};
use crate::wire::Side;
use crate::wire::frame::{LinkFrame, Purpose};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Stage {
    Backlog,
    Outbox,
    Wire,
    Inbox,
    /// The server's program holds its reply.
    IncomingCalls,
    AnswerQueued(Outcome),
    AnswerOnWire(Outcome),
    Settled(Outcome),
    /// Nothing more may be heard of it.
    Gone,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Outcome {
    Value(Serial),
    Dropped,
    Crossed,
}

#[derive(Debug, Hash)]
struct Record {
    tag: u16,
    /// Where its sender's program stood when it made it, as an index into the history.
    made: usize,
    stage: Stage,
    call: Option<CallId>,
    is_cancel_heard: bool,
    is_released: bool,
    items: Items,
}

/// How many items of a stream have got how far.
#[derive(Debug, Default, Hash)]
struct Items {
    sent: usize,
    read: usize,
    taken: usize,
}

/// One side's part of the history.
#[derive(Debug, Default, Hash)]
struct View {
    /// Where its program stands.
    seen: usize,
    /// Where the frames that it has read lead.
    read: usize,
    is_dropped: bool,
    sent: Vec<Record>,
    /// The peer's messages that its program has yet to get, in order.
    inbox: Vec<Serial>,
}

#[derive(Debug)]
pub(super) struct Oracle {
    spec: &'static Spec,
    history: Vec<StateId>,
    views: [View; 2],
    pub reached: Reached,
}

impl Hash for Oracle {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.history, &self.views).hash(hasher);
    }
}

/// What the programs do.
impl Oracle {
    pub(super) fn new(spec: &'static Spec) -> Self {
        let history = vec![spec.0.start];
        Self { spec, history, views: Default::default(), reached: Reached::default() }
    }

    pub(super) fn step(&mut self, side: Side, tag: u16) {
        let Place { state, count } = self.place(side);
        assert_eq!(count as usize + 1, self.history.len(), "a step from a stale state");
        self.make(side, tag, Stage::Outbox, None);
        let Some(next) = next_state(self.spec, tag, state) else { return };
        self.history.push(next);
        let view = &mut self.views[side as usize];
        (view.seen, view.read) = (view.seen + 1, view.read + 1);
        for serial in view.inbox.clone() {
            let tag = self.record(side.other(), serial).tag;
            if !all_declare(self.spec, tag, &[next]) {
                self.note_crossing(tag, Case::NoticeCrossedInTheInbox, Case::CallCrossedInTheInbox);
                self.turn_away(side, serial, Outcome::Crossed);
            }
        }
    }

    pub(super) fn event(&mut self, side: Side, tag: u16) {
        self.make(side, tag, Stage::Outbox, None);
    }

    /// Gives the index of the item that the server sends.
    pub(super) fn item(&mut self, side: Side, serial: Serial) -> usize {
        let items = &mut self.record_mut(side.other(), serial).items;
        items.sent += 1;
        items.sent - 1
    }

    pub(super) fn take(&mut self, side: Side, serial: Serial, frame: &LinkFrame) {
        let items = &mut self.record_mut(side, serial).items;
        assert_eq!(serial_of(frame), items.taken, "an item was lost, or came out of order");
        items.taken += 1;
    }

    pub(super) fn notice(&mut self, side: Side, tag: u16) {
        for earlier in &mut self.views[side as usize].sent {
            if (earlier.tag, earlier.stage) == (tag, Stage::Outbox) {
                earlier.stage = Stage::Gone;
                self.reached.note(Case::NoticeMergedInTheOutbox, true);
            }
        }
        self.make(side, tag, Stage::Outbox, None);
    }

    pub(super) fn call(&mut self, side: Side, tag: u16, id: CallId, is_legal: bool) {
        let stage = if is_legal { Stage::Backlog } else { Stage::Settled(Outcome::Crossed) };
        self.make(side, tag, stage, Some(id));
        self.fill_slots(side);
    }

    pub(super) fn cancel(&mut self, side: Side, serial: Serial) {
        let record = self.record_mut(side, serial);
        record.is_released = true;
        if record.stage == Stage::Backlog {
            record.stage = Stage::Gone;
            self.reached.note(Case::CancelledInTheBacklog, true);
            self.fill_slots(side);
        }
    }

    pub(super) fn answer(&mut self, side: Side, serial: Serial, outcome: Outcome) {
        self.advance(side.other(), serial, Stage::IncomingCalls, Stage::AnswerQueued(outcome));
    }

    pub(super) fn receive(&mut self, side: Side, frame: &LinkFrame) {
        let serial = serial_of(frame);
        assert_eq!(Some(&serial), self.views[side as usize].inbox.first(), "the wrong delivery");
        self.views[side as usize].inbox.remove(0);
        let &Record { tag, made, call, .. } = self.record(side.other(), serial);
        let stage = if call.is_some() { Stage::IncomingCalls } else { Stage::Gone };
        self.advance(side.other(), serial, Stage::Inbox, stage);

        let seen = self.views[side as usize].seen;
        assert!(made <= seen, "a message was delivered ahead of its state");
        assert!(all_declare(self.spec, tag, &self.history[made..=seen]), "a crossed delivery");
        if made < seen {
            self.note_by_kind(tag, Case::NoticeOutlivedItsState, Case::CallOutlivedItsState);
        }
        let Some(next) = next_state(self.spec, tag, self.history[seen]) else { return };
        let view = &mut self.views[side as usize];
        view.seen += 1;
        for call in &mut view.sent {
            if call.stage == Stage::Backlog && !all_declare(self.spec, call.tag, &[next]) {
                call.stage = Stage::Settled(Outcome::Crossed);
                self.reached.note(Case::CallCrossedInTheBacklog, true);
            }
        }
        self.fill_slots(side);
    }

    /// The program takes the outcome that it waits for, past whatever came before it.
    pub(super) fn skip_to_outcome(&mut self, side: Side) {
        let (state, inbox) = (self.place(side).state, self.views[side as usize].inbox.clone());
        let tag = |oracle: &Self, serial| oracle.record(side.other(), serial).tag;
        let next =
            |(index, &serial)| Some((index, next_state(self.spec, tag(self, serial), state)?));
        let (ahead, next) = inbox.iter().enumerate().find_map(next).unwrap();
        self.views[side as usize].inbox[..=ahead].rotate_right(1);
        for &serial in &inbox[..ahead] {
            let tag = tag(self, serial);
            let has_crossed = !all_declare(self.spec, tag, &[next]);
            self.reached.note(Case::OutcomePassedAMessage, !has_crossed);
            self.reached.note(Case::OutcomeCrossedAMessage, has_crossed);
            if has_crossed {
                self.note_crossing(tag, Case::NoticeCrossedInTheInbox, Case::CallCrossedInTheInbox);
                self.turn_away(side, serial, Outcome::Crossed);
            }
        }
    }

    pub(super) fn drop_endpoint(&mut self, side: Side) {
        self.views[side as usize].is_dropped = true;
        for serial in self.views[side as usize].inbox.clone() {
            self.turn_away(side, serial, Outcome::Dropped);
        }
    }
}

/// What the transport does.
impl Oracle {
    pub(super) fn write(&mut self, side: Side, frame: &LinkFrame) {
        let outcome = match frame.header.purpose().unwrap() {
            Purpose::Hello | Purpose::Cancel | Purpose::Item | Purpose::Credit => return,
            Purpose::Unsupported => panic!("both know every call"),
            Purpose::Probe => panic!("only a link makes a probe"),
            Purpose::Message => return self.write_message(side, serial_of(frame)),
            Purpose::Answer => Outcome::Value(serial_of(frame)),
            Purpose::Dropped | Purpose::Unsent => Outcome::Dropped,
            Purpose::Crossed => Outcome::Crossed,
        };
        let (caller, serial) = (side.other(), self.call_of(side.other(), frame));
        self.advance(caller, serial, Stage::AnswerQueued(outcome), Stage::AnswerOnWire(outcome));
    }

    fn write_message(&mut self, side: Side, serial: Serial) {
        // Only a notice or an event may pass a call, which can be waiting for a slot. A call may pass a stream too.
        let message = self.spec.message(self.record(side, serial).tag);
        let may_pass = matches!(message.kind, MessageKind::Notice | MessageKind::Event);
        let is_call = message.kind == MessageKind::Call && !message.is_stream;
        for earlier in &self.views[side as usize].sent[..serial] {
            let is_passed = matches!(earlier.stage, Stage::Backlog | Stage::Outbox);
            let is_past_a_stream = is_passed && is_call && self.spec.message(earlier.tag).is_stream;
            assert!(
                !is_passed || is_past_a_stream || (may_pass && earlier.call.is_some()),
                "{earlier:?} was passed"
            );
            self.reached.note(Case::CallPassedAWaitingStream, is_past_a_stream);
        }
        self.advance(side, serial, Stage::Outbox, Stage::Wire);
    }

    pub(super) fn read(&mut self, side: Side, frame: &LinkFrame) {
        match frame.header.purpose().unwrap() {
            Purpose::Hello | Purpose::Unsupported | Purpose::Probe => {}
            Purpose::Item => {
                let record = self.record_mut(side, self.call_of(side, frame));
                assert_eq!(serial_of(frame), record.items.read, "an item was lost on its way");
                record.items.read += 1;
                let is_released = record.is_released;
                self.reached.note(Case::ItemCrossedTheCancel, is_released);
            }
            Purpose::Credit => {
                let stage = self.record(side.other(), self.call_of(side.other(), frame)).stage;
                self.reached.note(Case::CreditWasGiven, stage == Stage::IncomingCalls);
                self.reached
                    .note(Case::CreditCrossedTheEnd, matches!(stage, Stage::AnswerOnWire(_)));
            }
            Purpose::Message => self.read_message(side, serial_of(frame)),
            Purpose::Cancel => self.read_cancel(side, self.call_of(side.other(), frame)),
            Purpose::Answer | Purpose::Dropped | Purpose::Crossed | Purpose::Unsent => {
                self.read_answer(side, self.call_of(side, frame));
            }
        }
    }

    fn read_message(&mut self, side: Side, serial: Serial) {
        self.advance(side.other(), serial, Stage::Wire, Stage::Inbox);
        let &Record { tag, made, call, .. } = self.record(side.other(), serial);
        let View { read, seen, is_dropped, .. } = self.views[side as usize];
        let state = self.history[read];
        if !self.is_due(side, tag, made) {
            self.note_crossing(tag, Case::NoticeCrossedOnTheWire, Case::CallCrossedOnTheWire);
            if all_declare(self.spec, tag, &[state]) {
                self.note_by_kind(tag, Case::NoticeCrossedAGap, Case::CallCrossedAGap);
            }
            return self.turn_away(side, serial, Outcome::Crossed);
        }
        if next_state(self.spec, tag, state).is_some() {
            self.views[side as usize].read += 1;
            self.reached.note(Case::ProgramTrailsByTwoStates, read > seen && !is_dropped);
        }
        if is_dropped {
            self.reached.note(Case::CallToADroppedEndpoint, call.is_some());
            return self.turn_away(side, serial, Outcome::Dropped);
        }
        let inbox = &self.views[side as usize].inbox;
        if self.spec.message(tag).kind == MessageKind::Notice
            && let Some(&earlier) =
                inbox.iter().find(|&&earlier| self.record(side.other(), earlier).tag == tag)
        {
            self.reached.note(Case::NoticeMergedInTheInbox, true);
            self.reached.note(Case::NoticeMergedPastAnotherMessage, inbox.last() != Some(&earlier));
            self.turn_away(side, earlier, Outcome::Dropped);
        }
        self.views[side as usize].inbox.push(serial);
    }

    fn read_cancel(&mut self, side: Side, serial: Serial) {
        let record = self.record_mut(side.other(), serial);
        assert!(!std::mem::replace(&mut record.is_cancel_heard, true), "a second cancellation");
        let case = match record.stage {
            Stage::Inbox => {
                self.turn_away(side, serial, Outcome::Dropped);
                Case::CancelledInTheInbox
            }
            Stage::IncomingCalls => Case::CancelledWhileServed,
            _ => Case::CancelCrossedTheAnswer,
        };
        self.reached.note(case, true);
    }

    fn read_answer(&mut self, side: Side, serial: Serial) {
        let Stage::AnswerOnWire(outcome) = self.record(side, serial).stage else {
            panic!("an answer to {:?}", self.record(side, serial))
        };
        let record = self.record_mut(side, serial);
        assert_eq!(record.items.read, record.items.sent, "the end passed an item");
        record.stage = Stage::Settled(outcome);
        let view = &self.views[side as usize];
        let is_early = view.sent[..serial].iter().any(|call| call.stage == Stage::IncomingCalls);
        self.reached.note(Case::AnsweredOutOfOrder, is_early);
        self.reached
            .note(Case::AnsweredAfterTheEnd, is_terminal(self.spec, self.history[view.read]));
        self.fill_slots(side);
    }
}

/// What the machine must say.
impl Oracle {
    pub(super) fn place(&self, side: Side) -> Place {
        let seen = self.views[side as usize].seen;
        Place { state: self.history[seen], count: seen as u64 }
    }

    /// Whether the message has been legal from `since` on, as far as `side` has read.
    pub(super) fn is_due(&self, side: Side, tag: u16, since: usize) -> bool {
        all_declare(self.spec, tag, &self.history[since..=self.views[side as usize].read])
    }

    pub(super) fn next_serial(&self, side: Side) -> Serial {
        self.views[side as usize].sent.len()
    }

    pub(super) fn has_message(&self, side: Side) -> bool {
        !self.views[side as usize].inbox.is_empty()
    }

    pub(super) fn has_step(&self, side: Side) -> bool {
        let mut inbox = self.views[side as usize].inbox.iter();
        inbox.any(|&serial| self.spec.message(self.record(side.other(), serial).tag).is_step())
    }

    pub(super) fn has_been_written(&self, sender: Side, serial: Serial) -> bool {
        !matches!(self.record(sender, serial).stage, Stage::Backlog | Stage::Outbox)
    }

    /// How the side `at` knows that a call of the side `caller` is over, if it does.
    pub(super) fn end_of_call(&self, at: Side, caller: Side, serial: Serial) -> Option<Case> {
        let &Record { call, made, stage, is_released, is_cancel_heard, .. } =
            self.record(caller, serial);
        let is_cancelled = if at == caller { is_released } else { is_cancel_heard };
        match stage {
            _ if call.is_none() => {
                (self.views[at as usize].read > made + 1).then_some(Case::UploadEndedByAnOutcome)
            }
            _ if is_cancelled => Some(Case::UploadEndedByACancel),
            Stage::Settled(Outcome::Crossed) => Some(Case::UploadOfACrossedCall),
            Stage::Settled(_) => Some(Case::UploadEndedByAnAnswer),
            Stage::AnswerQueued(_) | Stage::AnswerOnWire(_) if at != caller => {
                Some(Case::UploadEndedByAnAnswer)
            }
            _ => None,
        }
    }

    pub(super) fn has_item(&self, side: Side, serial: Serial) -> bool {
        let Items { read, taken, .. } = self.record(side, serial).items;
        read > taken
    }

    /// The items that the server `side` has sent and its caller not taken, if that still wants them.
    pub(super) fn items_ahead(&self, side: Side, serial: Serial) -> Option<usize> {
        let Record { items, is_released, .. } = self.record(side.other(), serial);
        (!is_released).then_some(items.sent - items.taken)
    }

    /// The sizes of the steps and events in the inbox.
    pub(super) fn waiting_steps(&self, side: Side) -> impl Iterator<Item = usize> {
        let inbox = self.views[side as usize].inbox.iter().copied();
        inbox
            .filter(move |&at| {
                matches!(
                    self.spec.message(self.record(side.other(), at).tag).kind,
                    MessageKind::Step | MessageKind::Event
                )
            })
            .map(size_of_payload)
    }

    pub(super) fn outcome(&self, side: Side, serial: Serial) -> Option<Outcome> {
        match self.record(side, serial).stage {
            Stage::Settled(outcome) => Some(outcome),
            _ => None,
        }
    }

    pub(super) fn is_cancelled(&self, side: Side, serial: Serial) -> bool {
        self.record(side.other(), serial).is_cancel_heard
    }

    /// For when nothing more can move.
    pub(super) fn assert_nothing_is_outstanding(&self) {
        for view in &self.views {
            assert_eq!(view.read + 1, self.history.len(), "the sides disagree on the state");
            assert!(view.is_dropped || view.seen == view.read, "a program was left behind");
            for record in &view.sent {
                assert!(matches!(record.stage, Stage::Settled(_) | Stage::Gone), "lost {record:?}");
                assert!(
                    record.is_released || record.items.taken == record.items.sent,
                    "lost items of {record:?}"
                );
            }
        }
    }
}

impl Oracle {
    fn record(&self, sender: Side, serial: Serial) -> &Record {
        &self.views[sender as usize].sent[serial]
    }

    fn record_mut(&mut self, sender: Side, serial: Serial) -> &mut Record {
        &mut self.views[sender as usize].sent[serial]
    }

    fn call_of(&self, caller: Side, frame: &LinkFrame) -> Serial {
        let id = Some(frame.header.call.get());
        self.views[caller as usize].sent.iter().position(|record| record.call == id).unwrap()
    }

    fn make(&mut self, side: Side, tag: u16, stage: Stage, call: Option<CallId>) {
        let view = &mut self.views[side as usize];
        view.sent.push(Record {
            tag,
            made: view.seen,
            stage,
            call,
            is_cancel_heard: false,
            is_released: false,
            items: Items::default(),
        });
    }

    #[track_caller]
    fn advance(&mut self, sender: Side, serial: Serial, from: Stage, to: Stage) {
        let stage = std::mem::replace(&mut self.record_mut(sender, serial).stage, to);
        assert_eq!(stage, from, "message {serial} of {sender:?} cannot become {to:?}");
    }

    /// The receiver's program will never see the message. If it is a call, it is owed `outcome`.
    fn turn_away(&mut self, receiver: Side, serial: Serial, outcome: Outcome) {
        self.views[receiver as usize].inbox.retain(|&waiting| waiting != serial);
        let record = self.record_mut(receiver.other(), serial);
        record.stage = record.call.map_or(Stage::Gone, |_| Stage::AnswerQueued(outcome));
    }

    /// Sends the calls that have a slot, up to the first that has none and is no stream.
    fn fill_slots(&mut self, side: Side) {
        let (spec, view) = (self.spec, &mut self.views[side as usize]);
        let is_stream = |record: &Record| spec.message(record.tag).is_stream;
        for index in 0..view.sent.len() {
            if view.sent[index].stage != Stage::Backlog {
                continue;
            }
            let class = is_stream(&view.sent[index]);
            let holds_slot = |record: &&Record| {
                record.call.is_some()
                    && is_stream(record) == class
                    && !matches!(record.stage, Stage::Backlog | Stage::Settled(_) | Stage::Gone)
            };
            if view.sent.iter().filter(holds_slot).count() < spec.max_calls() {
                view.sent[index].stage = Stage::Outbox;
                self.reached
                    .note(Case::CallLeftTheBacklogInALaterState, view.sent[index].made < view.seen);
            } else if !class {
                return;
            }
        }
    }

    /// Only the end of the session may cost an event.
    fn note_crossing(&mut self, tag: u16, notice: Case, call: Case) {
        if self.spec.message(tag).kind != MessageKind::Event {
            return self.note_by_kind(tag, notice, call);
        }
        assert!(is_terminal(self.spec, *self.history.last().unwrap()), "an event was lost");
        self.reached.note(Case::EventCameAfterTheEnd, true);
    }

    fn note_by_kind(&mut self, tag: u16, notice: Case, call: Case) {
        match self.spec.message(tag).kind {
            MessageKind::Notice => self.reached.note(notice, true),
            MessageKind::Call => self.reached.note(call, true),
            MessageKind::Event => self.reached.note(Case::EventOutlivedItsState, true),
            MessageKind::Step => panic!("the step `{}` raced", self.spec.message(tag).name),
        }
    }
}

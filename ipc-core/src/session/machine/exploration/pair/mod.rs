//! Two machines joined by bounded pipes, each under a program that uses it as the handles do.

mod check;
mod uploads;

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use self::uploads::Upload;
pub(super) use self::uploads::UploadMove;
use super::coverage::{Case, Reached};
use super::oracle::{Oracle, Outcome};
use super::protocols::{awaits_outcome, legal};
use super::{SIDES, Serial, frame, item, machine, serial_of};
use crate::session::machine::{CallId, Machine, is_upload};
use crate::session::spec::{MessageKind, Spec, StateId};
use crate::wire::Side;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::{Error, Limits};

/// The conditions of one side.
#[derive(Debug, Clone, Copy)]
pub(super) struct Setup {
    pub limits: Limits,
    /// Frames that its outgoing pipe holds. One more can be partly written.
    pub pipe: usize,
    pub sends_block: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Move {
    Write,
    Screen,
    Accept,
    Send(u16),
    /// Goes on with a step that waited for room.
    Resume,
    Split,
    SendSplit(u16),
    Receive,
    TakeOutcome,
    /// By index among all uploads.
    Upload(UploadMove, usize),
    /// By index among the replies held, here and in `DropReply`.
    Answer(usize),
    DropReply(usize),
    Item(usize),
    /// By index among the pending calls, here and in `Finish`.
    Take(usize),
    /// Takes the outcome of a pending call if it has one, and otherwise cancels it.
    Finish(usize),
    DropEndpoint,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Activity {
    #[default]
    Free,
    AwaitingRoom(u16),
    Flushing,
}

#[derive(Debug, Clone, Copy, Hash)]
struct Call {
    serial: Serial,
    tag: u16,
    id: CallId,
}

#[derive(Debug, Default, Hash)]
struct Program {
    activity: Activity,
    is_dropped: bool,
    /// The state and the count at which its sender was split off.
    sender: Option<(StateId, u64)>,
    /// Each with whether its waiter has been woken.
    pending: Vec<(Call, bool)>,
    replies: Vec<Call>,
}

struct Peer {
    setup: Setup,
    machine: Machine,
    program: Program,
    /// Towards this side.
    pipe: VecDeque<LinkFrame>,
    is_head_screened: bool,
}

pub(super) struct Pair {
    spec: &'static Spec,
    peers: [Peer; 2],
    oracle: Oracle,
    uploads: Vec<Upload>,
    trail: Vec<(Side, Move)>,
}

impl Pair {
    pub(super) fn new(spec: &'static Spec, setups: [Setup; 2]) -> Self {
        let peers = SIDES.map(|side| {
            let (setup, mut machine) = (setups[side as usize], machine(spec, side));
            machine.set_limits(setup.limits);
            Peer {
                setup,
                machine,
                program: Program::default(),
                pipe: VecDeque::new(),
                is_head_screened: false,
            }
        });
        Self { spec, peers, oracle: Oracle::new(spec), uploads: Vec::new(), trail: Vec::new() }
    }

    pub(super) fn reached(&self) -> Reached {
        self.oracle.reached
    }

    /// Equal for two pairs that have come to the same situation by different routes.
    pub(super) fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.oracle, &self.uploads).hash(&mut hasher);
        for peer in &self.peers {
            (&peer.program, peer.is_head_screened, peer.pipe.len()).hash(&mut hasher);
            let frames = peer.pipe.iter().map(|frame| &frame.header);
            for header in frames.chain(peer.machine.outbox.headers()) {
                zerocopy::IntoBytes::as_bytes(header).hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    pub(super) fn ends_a_stream(&self, side: Side, action: Move) -> bool {
        let program = &self.peers[side as usize].program;
        let tag = match action {
            Move::Answer(index) | Move::DropReply(index) => program.replies[index].tag,
            Move::Finish(index) => program.pending[index].0.tag,
            Move::Upload(action, _) => return action.is_an_end(),
            _ => return false,
        };
        self.spec.message(tag).is_stream || self.spec.message(tag).has_upload
    }

    /// Everything that could happen next.
    pub(super) fn moves(&self) -> Vec<(Side, Move)> {
        let mut moves = Vec::new();
        for side in SIDES {
            self.offer_moves(side, |action| moves.push((side, action)));
        }
        moves
    }

    fn offer_moves(&self, side: Side, mut offer: impl FnMut(Move)) {
        let Peer { machine, program, pipe, is_head_screened, .. } = &self.peers[side as usize];
        if machine.has_output() && !self.is_mid_write(side) {
            offer(Move::Write);
        }
        match pipe.front() {
            Some(_) if *is_head_screened => offer(Move::Accept),
            Some(head) if machine.screen(&head.header).unwrap() => offer(Move::Screen),
            _ => {}
        }
        // A split-off sender is on a thread of its own.
        if let Some((state, _)) = program.sender {
            let sendable = legal(self.spec, side, state);
            sendable.filter(|&tag| !self.is_step(tag)).map(Move::SendSplit).for_each(&mut offer);
        }
        match program.activity {
            Activity::Free => {}
            Activity::AwaitingRoom(tag)
                if machine.has_room_for(tag) || self.is_inbox_full(side) =>
            {
                return offer(Move::Resume);
            }
            Activity::AwaitingRoom(_) | Activity::Flushing => return,
        }
        (0..program.pending.len()).map(Move::Finish).for_each(&mut offer);
        (0..program.replies.len()).map(Move::Answer).for_each(&mut offer);
        (0..program.replies.len()).map(Move::DropReply).for_each(&mut offer);
        for (index, (call, _)) in program.pending.iter().enumerate() {
            if machine.has_item(call.id) {
                offer(Move::Take(index));
            }
        }
        for (index, call) in program.replies.iter().enumerate() {
            if machine.has_room_for_item(call.id, 0) {
                offer(Move::Item(index));
            }
        }
        self.offer_upload_moves(side, &mut offer);
        if !program.is_dropped {
            legal(self.spec, side, machine.here().state).map(Move::Send).for_each(&mut offer);
            if awaits_outcome(self.spec, machine.here().state) && self.oracle.has_step(side) {
                offer(Move::TakeOutcome);
            }
            if machine.has_message() {
                offer(Move::Receive);
            }
            offer(Move::Split);
            offer(Move::DropEndpoint);
        }
    }

    pub(super) fn play(&mut self, side: Side, action: Move) {
        self.trail.push((side, action));
        let Peer { machine, program, pipe, is_head_screened, .. } = &mut self.peers[side as usize];
        match action {
            Move::Write => {
                let frame = machine.next_output().unwrap();
                match is_upload(frame.header.call.get()) {
                    true => self.write_upload(side, &frame),
                    false => self.oracle.write(side, &frame),
                }
                self.peers[side.other() as usize].pipe.push_back(frame);
            }
            Move::Screen => *is_head_screened = true,
            Move::Accept => {
                *is_head_screened = false;
                let frame = pipe.pop_front().unwrap();
                match is_upload(frame.header.call.get()) {
                    true => self.read_upload(side, &frame),
                    false => self.oracle.read(side, &frame),
                }
                let accepted = self.peers[side as usize].machine.accept(frame);
                accepted.unwrap_or_else(|error| panic!("{error}"));
            }
            Move::Send(tag) => self.send(side, tag, true),
            Move::Resume => {
                let Activity::AwaitingRoom(tag) = program.activity else { unreachable!() };
                program.activity = Activity::Free;
                let has_room = machine.has_room_for(tag);
                self.oracle.reached.note(Case::SendFailedAsInboxFull, !has_room);
                if has_room && machine.check_state(tag).is_ok() {
                    self.send(side, tag, true);
                }
            }
            Move::Split => program.sender = Some((machine.here().state, machine.here().count)),
            Move::SendSplit(tag) => self.send_split(side, tag),
            Move::Receive => {
                let frame = machine.next_message().unwrap();
                self.oracle.receive(side, &frame);
                let (tag, id) = (frame.header.tag.get(), frame.header.call.get());
                if self.spec.message(tag).kind == MessageKind::Call {
                    program.replies.push(Call { serial: serial_of(&frame), tag, id });
                }
                self.deliver_upload(side, &frame);
            }
            Move::TakeOutcome => {
                self.oracle.skip_to_outcome(side);
                self.oracle.receive(side, &machine.next_outcome().unwrap());
            }
            Move::Upload(action, index) => self.play_upload(side, action, index),
            Move::Answer(index) => {
                let Call { serial, tag, id } = program.replies.remove(index);
                let mut answer = frame(Purpose::Answer, tag, serial);
                answer.header.call.set(id);
                machine.answer(answer);
                self.oracle.answer(side, serial, Outcome::Value(serial));
                self.flush(side);
            }
            Move::DropReply(index) => {
                let Call { serial, tag, id } = program.replies.remove(index);
                machine.answer(LinkFrame::signal(Purpose::Dropped, tag, id));
                self.oracle.answer(side, serial, Outcome::Dropped);
            }
            Move::Item(index) => {
                let Call { serial, tag, id } = program.replies[index];
                machine.item(item(tag, id, self.oracle.item(side, serial)));
                self.flush(side);
            }
            Move::Take(index) => {
                let (Call { serial, id, .. }, _) = program.pending[index];
                self.oracle.take(side, serial, &machine.next_item(id).unwrap());
                // As a waiter does, it asks to be woken again.
                program.pending[index].1 = machine.is_settled(id) || machine.has_item(id);
            }
            Move::Finish(index) => {
                let (Call { serial, id, .. }, _) = program.pending.remove(index);
                let outcome =
                    machine.finish_call(id).map(|answer| match answer.map_err(|error| *error) {
                        Ok(frame) => Outcome::Value(serial_of(&frame)),
                        Err(Error::Dropped) => Outcome::Dropped,
                        Err(Error::Crossed) => Outcome::Crossed,
                        Err(error) => panic!("{error}"),
                    });
                assert_eq!(outcome, self.oracle.outcome(side, serial));
                self.oracle.cancel(side, serial);
            }
            Move::DropEndpoint => {
                program.is_dropped = true;
                machine.stop_listening();
                self.oracle.drop_endpoint(side);
            }
        }
        self.wake(side);
        self.wake(side.other());
    }

    /// Starts nothing new, and finishes what has been started. Anything left over is a deadlock.
    pub(super) fn wind_down(&mut self) {
        use Move::{Accept, Answer, Receive, Resume, Screen, Take, Write};
        loop {
            let finishing = self.moves().into_iter().find(|(_, action)| {
                matches!(action, Write | Screen | Accept | Resume | Receive | Take(_) | Answer(_))
                    || matches!(action, Move::Upload(UploadMove::Finish | UploadMove::Read, _))
            });
            match (finishing, SIDES.into_iter().find(|&side| self.is_jammed(side))) {
                (Some((side, action)), _) => {
                    self.play(side, action);
                    self.check(side);
                }
                // Its send would fail. This goes on instead, to see that all can still arrive.
                (None, Some(side)) => {
                    assert!(self.spec.has_events(), "a deadlock without events");
                    self.oracle.reached.note(Case::SendFailedAsDeadlocked, true);
                    self.peers[side as usize].program.activity = Activity::Free;
                    self.play(side, Receive);
                }
                (None, None) => break,
            }
        }
        for Peer { machine, program, pipe, .. } in &self.peers {
            assert_eq!(program.activity, Activity::Free, "a deadlock");
            assert!(pipe.is_empty() && !machine.has_output(), "frames are stuck");
            assert!(!machine.awaits_answers(), "a slot was never freed");
        }
        self.oracle.assert_nothing_is_outstanding();
        self.assert_uploads_are_forgotten();
    }

    fn send_split(&mut self, side: Side, tag: u16) {
        let Peer { machine, program, .. } = &self.peers[side as usize];
        let (_, since) = program.sender.unwrap();
        let is_legal = machine.is_still_legal(tag, since);
        assert_eq!(is_legal, self.oracle.is_due(side, tag, since as usize));
        let is_late = since < machine.here().count;
        self.oracle.reached.note(Case::SplitSenderCrossed, !is_legal);
        self.oracle.reached.note(Case::SplitSenderOutlivedItsState, is_legal && is_late);
        self.send(side, tag, is_legal);
    }

    fn send(&mut self, side: Side, tag: u16, is_legal: bool) {
        let Peer { machine, program, setup, .. } = &mut self.peers[side as usize];
        let serial = self.oracle.next_serial(side);
        let message = frame(Purpose::Message, tag, serial);
        assert!(!is_legal || machine.check_state(tag).is_ok());
        match self.spec.message(tag).kind {
            MessageKind::Event if !is_legal => {}
            // A split-off sender that waits is the same as one that comes later.
            MessageKind::Event
                if !machine.has_room_for(tag) && program.activity != Activity::Free => {}
            MessageKind::Event if machine.has_room_for(tag) => {
                machine.step(message);
                self.oracle.event(side, tag);
                self.flush(side);
            }
            kind @ (MessageKind::Step | MessageKind::Event) if !machine.has_room_for(tag) => {
                let is_full = !machine.is_keeping_up();
                self.oracle.reached.note(Case::EventWaitedForRoom, kind == MessageKind::Event);
                self.oracle.reached.note(Case::StepWaitedForRoom, is_full);
                self.oracle.reached.note(Case::StepWaitedForCalls, !is_full);
                if setup.sends_block {
                    program.activity = Activity::AwaitingRoom(tag);
                }
            }
            MessageKind::Step | MessageKind::Event => {
                machine.step(message);
                self.oracle.step(side, tag);
                self.begin_upload(side, serial, tag, None);
                self.flush(side);
            }
            MessageKind::Notice if is_legal => {
                machine.notice(message);
                self.oracle.notice(side, tag);
                self.flush(side);
            }
            MessageKind::Notice => {}
            MessageKind::Call => {
                let id = match is_legal {
                    true => machine.call(message),
                    false => machine.failed_call(Error::Crossed),
                };
                program.pending.push((Call { serial, tag, id }, !is_legal));
                self.oracle.call(side, tag, id, is_legal);
                self.begin_upload(side, serial, tag, Some(id));
            }
        }
    }

    fn flush(&mut self, side: Side) {
        let Peer { program, setup, .. } = &mut self.peers[side as usize];
        if setup.sends_block && program.activity == Activity::Free {
            program.activity = Activity::Flushing;
        }
    }

    fn wake(&mut self, side: Side) {
        let is_mid_write = self.is_mid_write(side);
        let Peer { machine, program, .. } = &mut self.peers[side as usize];
        if program.activity == Activity::Flushing && !is_mid_write && !machine.has_output() {
            program.activity = Activity::Free;
        }
        for id in machine.drain_settled() {
            program.pending.iter_mut().for_each(|(call, is_woken)| *is_woken |= call.id == id);
            self.uploads.iter_mut().for_each(|upload| upload.wake(side, id));
        }
    }

    /// Whether the next frame for `side` is one that it has no room for.
    fn is_paused(&self, side: Side) -> bool {
        let Peer { machine, pipe, is_head_screened, .. } = &self.peers[side as usize];
        !is_head_screened && pipe.front().is_some_and(|head| !machine.screen(&head.header).unwrap())
    }

    /// When a link fails a waiting step as `InboxFull`.
    fn is_inbox_full(&self, side: Side) -> bool {
        self.is_paused(side) && self.peers[side as usize].machine.is_keeping_up()
    }

    /// When a waiting send fails as `Deadlocked`, if the same holds for the peer.
    fn is_jammed(&self, side: Side) -> bool {
        self.peers[side as usize].program.activity != Activity::Free
            && self.is_paused(side)
            && self.is_mid_write(side)
    }

    fn is_mid_write(&self, side: Side) -> bool {
        self.peers[side.other() as usize].pipe.len() > self.peers[side as usize].setup.pipe
    }

    fn is_step(&self, tag: u16) -> bool {
        self.spec.message(tag).is_step()
    }
}

impl Drop for Pair {
    /// Says how to get to a failure.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        eprintln!("`{}` with {:?}:", self.spec.name(), self.peers.each_ref().map(|it| it.setup));
        for &(side, action) in &self.trail {
            let name = match action {
                Move::Send(tag) | Move::SendSplit(tag) => self.spec.message(tag).name,
                _ => "",
            };
            eprintln!("  {}: {action:?} {name}", self.spec.0.sides[side as usize]);
        }
    }
}

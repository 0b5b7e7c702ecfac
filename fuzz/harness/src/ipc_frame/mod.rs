//! Both endpoints of a protocol, with the fuzzer on the wire between them.
//!
//! The endpoints make honest messages, so inputs start deep in the protocol and follow it when it
//! changes. The fuzzer then edits, repeats, reflects, drops and invents frames and descriptors.

mod actors;
mod events;
mod ledger;
mod samples;
mod specimens;
mod streams;
mod uploads;
pub(crate) mod wire;

use std::collections::HashSet;

use ipc_core::testing::illegal_pairs;
use ipc_core::{Endpoint, Error};

use self::actors::{Actor, Call, SESSIONS};
use self::specimens::Specimens;
use self::wire::{RawFrame, Tap};
use crate::Reached;
use crate::input::Input;

/// Operations in an input. With `MAX_WAITING`, it keeps a run within 1,024 descriptors.
const MAX_OPERATIONS: usize = 96;

/// Frames held on the wire, each way: enough to pass the limits on an inbox and on calls.
const MAX_WAITING: usize = 80;

/// Frames given to a side before it is served. Its socket holds about twice as many.
const MAX_UNSERVED: usize = 128;

/// The first byte picks one of the engine's protocols. Each operation is then a byte, whose low bit picks a side.
pub fn ipc_frame(input: &[u8]) -> Reached {
    let mut input = Input(input);
    SESSIONS[input.index() % SESSIONS.len()].1(input)
}

/// Operations as for [`ipc_frame`], on a protocol whose events cross changes of state.
pub fn events(input: &[u8]) -> Reached {
    session::<events::Host, events::Watcher>(Input(input))
}

/// Operations as for [`ipc_frame`], on a protocol with streams.
pub fn streams(input: &[u8]) -> Reached {
    session::<streams::Caller, streams::Source>(Input(input))
}

/// Operations as for [`ipc_frame`], on a protocol with uploads.
pub fn uploads(input: &[u8]) -> Reached {
    session::<uploads::Caller, uploads::Sink>(Input(input))
}

fn session<A: Actor, B: Actor>(mut input: Input<'_>) -> Reached {
    let specimens = Specimens::new();
    let (mut first, mut second) = (Side::<A>::new(), Side::<B>::new());
    let mut is_honest = true;
    for _ in 0..MAX_OPERATIONS {
        let Some(operation) = input.operation() else { break };
        is_honest &= match operation % 2 {
            0 => first.operate(operation / 2, &mut second, &mut input, &specimens),
            _ => second.operate(operation / 2, &mut first, &mut input, &specimens),
        };
    }
    first.relay(&mut second, usize::MAX, &specimens);
    second.relay(&mut first, usize::MAX, &specimens);
    if is_honest && first.actor.ledger().is_some() {
        settle(&mut first, &mut second, &specimens);
    }
    let delivered = first.delivered + second.delivered;
    let ends = [first.hang_up(&specimens), second.hang_up(&specimens)];
    specimens.assert_none_leaked();

    match ends.iter().find(|end| !matches!(end, Error::Closed)) {
        Some(end) if is_honest => panic!("an honest session ended in: {end}"),
        Some(end) if end.to_string().contains("malformed") => "bad body",
        Some(_) => "bad frame",
        None if delivered > 0 => "delivered",
        None => "idle",
    }
}

/// Lets all that was sent arrive, and checks that it did.
fn settle(first: &mut Side<impl Actor>, second: &mut Side<impl Actor>, specimens: &Specimens) {
    loop {
        first.catch_up(specimens);
        second.catch_up(specimens);
        if first.waiting.is_empty() && second.waiting.is_empty() {
            break;
        }
        first.relay(second, usize::MAX, specimens);
        second.relay(first, usize::MAX, specimens);
    }
    if let (Some(one), Some(other)) = (first.actor.ledger(), second.actor.ledger()) {
        one.assert_heard_by(other);
        other.assert_heard_by(one);
    }
}

struct Side<A> {
    actor: A,
    tap: Tap,
    /// What this side has sent, and the other has not been given.
    waiting: Vec<RawFrame>,
    calls: Vec<Call>,
    illegal: HashSet<(&'static str, &'static str)>,
    delivered: usize,
    end: Option<Error>,
}

impl<A: Actor> Side<A> {
    fn new() -> Self {
        let (start, tap) = Tap::link::<A::Start>();
        start.set_nonblocking(true);
        Self {
            actor: start.into(),
            waiting: tap.take(),
            tap,
            calls: Vec::new(),
            illegal: illegal_pairs::<<A::Start as ipc_core::Start>::Peer>().collect(),
            delivered: 0,
            end: None,
        }
    }

    /// Says whether the operation is one that honest peers could see.
    fn operate(
        &mut self,
        operation: u8,
        peer: &mut Side<impl Actor>,
        input: &mut Input<'_>,
        specimens: &Specimens,
    ) -> bool {
        match operation % 11 {
            0 => self.calls.extend(self.actor.act(input.index())),
            1 => self.relay(peer, input.index().checked_sub(1).unwrap_or(usize::MAX), specimens),
            2 => drop(self.calls.pop()),
            other => {
                self.tamper(other, &mut peer.waiting, input, specimens);
                return false;
            }
        }
        self.waiting.extend(self.tap.take());
        true
    }

    /// Changes the last frame that this side sent.
    fn tamper(
        &mut self,
        operation: u8,
        other_way: &mut Vec<RawFrame>,
        input: &mut Input<'_>,
        specimens: &Specimens,
    ) {
        if operation == 3 {
            return self.waiting.push(RawFrame::new(input.array(), input.bytes()));
        }
        let Some(mut frame) = self.waiting.pop() else { return };
        match operation {
            4 => match input.index() {
                at @ ..192 => frame.poke(at, input.byte()),
                _ => frame.move_to_tail(input.index()),
            },
            5 => frame.splice(input.index(), input.index(), input.bytes()),
            6 => frame.attach(input.index(), specimens.pick(input.byte())),
            7 => frame.detach(input.index()),
            8 => {
                let copies = input.index().min(MAX_WAITING.saturating_sub(self.waiting.len()));
                self.waiting.extend((0..copies).map(|_| frame.repeat()));
            }
            9 => return other_way.push(frame),
            _ => return,
        }
        self.waiting.push(frame);
    }

    /// Gives `peer` what is waiting, with a pause `cut` bytes into the last frame.
    fn relay(&mut self, peer: &mut Side<impl Actor>, cut: usize, specimens: &Specimens) {
        let rest = self.waiting.last_mut().map(|frame| frame.split_off(cut));
        for frames in std::mem::take(&mut self.waiting).chunks(MAX_UNSERVED) {
            frames.iter().for_each(|frame| peer.tap.give(frame));
            peer.serve(specimens);
        }
        peer.serve(specimens);
        if let Some(rest) = rest {
            peer.tap.give(&rest);
            peer.serve(specimens);
        }
    }

    fn serve(&mut self, specimens: &Specimens) {
        loop {
            let state = format!("{:?}", self.actor);
            let state = state.split('(').next().unwrap_or_default();
            match self.actor.serve(specimens) {
                Ok(None) => break,
                Ok(Some(message)) => {
                    assert!(self.end.is_none(), "`{message}` came after {:?}", self.end);
                    let is_legal = !self.illegal.contains(&(state, &message));
                    assert!(is_legal, "`{message}` was delivered in `{state}`");
                    self.delivered += 1;
                }
                Err(error) => {
                    assert_is_the_peers_fault(&error);
                    self.end = Some(error);
                    break;
                }
            }
        }
        self.calls.retain_mut(|is_pending| is_pending(specimens));
        self.waiting.extend(self.tap.take());
    }

    fn catch_up(&mut self, specimens: &Specimens) {
        self.actor.catch_up();
        self.serve(specimens);
    }

    fn hang_up(mut self, specimens: &Specimens) -> Error {
        self.tap.hang_up();
        self.serve(specimens);
        self.end.expect("a link ends when its peer has gone")
    }
}

pub(crate) fn assert_is_the_peers_fault(error: &Error) {
    assert!(
        matches!(error, Error::Closed | Error::CutShort | Error::Violation(_) | Error::Mismatch(_)),
        "{error:?}"
    );
    assert!(!error.to_string().contains(char::is_control), "{error:?}");
}

#[test]
fn every_protocol_of_the_engine_has_a_session() {
    let ours = SESSIONS.iter().map(|(spec, _)| spec.name());
    let engines = contracts::PROTOCOLS.iter().map(|spec| spec.name());
    assert_eq!(ours.collect::<HashSet<_>>(), engines.collect());
}

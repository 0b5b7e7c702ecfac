//! Every message with every count, sent to either side after every short history.

use std::collections::HashSet;

use super::protocols::{self, all_declare, legal, next_state, tags};
use super::{SIDES, frame, machine};
use crate::session::hello;
use crate::session::machine::Machine;
use crate::session::shapes::Shapes;
use crate::session::spec::{MessageKind, Spec, StateId};
use crate::wire::Side;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::{Error, Result};

/// Changes of state in the longest history: enough to leave any state and come back to it.
const MAX_CHANGES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Verdict {
    Delivered,
    Crossed,
    WrongSide,
    WrongState,
    Ahead,
    Backwards,
    Behind,
}

/// How a receiver got to where it is.
#[derive(Debug, Clone)]
struct Past {
    receiver: Side,
    steps: Vec<u16>,
    /// One more than `steps`.
    states: Vec<StateId>,
    /// Whether the program has yet to receive the peer's latest steps.
    is_trailing: bool,
    /// A notice that came last, and its count.
    claim: Option<(u16, usize)>,
}

impl Past {
    /// Every history, for each receiver, with no claim.
    fn all(spec: &Spec) -> Vec<Self> {
        let start = |receiver, is_trailing| {
            let states = vec![spec.0.start];
            Self { receiver, steps: Vec::new(), states, is_trailing, claim: None }
        };
        let mut unexplored = SIDES.map(|side| [start(side, false), start(side, true)]).concat();
        let mut all = Vec::new();
        while let Some(past) = unexplored.pop() {
            for tag in SIDES.into_iter().flat_map(|side| legal(spec, side, past.state())) {
                if let Some(next) = next_state(spec, tag, past.state())
                    && past.steps.len() < MAX_CHANGES
                {
                    let mut longer = past.clone();
                    longer.steps.push(tag);
                    longer.states.push(next);
                    unexplored.push(longer);
                }
            }
            all.push(past);
        }
        all
    }

    /// This history as it is, and followed by a truthful claim of each count that allows one.
    fn with_claims(self, spec: &Spec) -> Vec<Self> {
        let claims = (self.floor(spec) + 1..self.states.len()).filter_map(|count| {
            legal(spec, self.receiver.other(), self.states[count])
                .find(|&tag| spec.message(tag).kind == MessageKind::Notice)
                .map(|tag| Some((tag, count)))
        });
        claims.chain([None]).map(|claim| Self { claim, ..self.clone() }).collect()
    }

    fn state(&self) -> StateId {
        self.states[self.steps.len()]
    }

    /// The highest count that the peer has shown it has seen.
    fn floor(&self, spec: &Spec) -> usize {
        let by_peer = self.steps.iter().rposition(|&tag| spec.message(tag).sender != self.receiver);
        self.claim.map_or(by_peer.map_or(0, |index| index + 1), |(_, count)| count)
    }

    fn replay(&self, spec: &'static Spec) -> Machine {
        let mut machine = machine(spec, self.receiver);
        feed(&mut machine, hello::frame(spec, self.receiver.other(), &Shapes::default(), false))
            .unwrap();
        for (count, &tag) in self.steps.iter().enumerate() {
            if spec.message(tag).sender == self.receiver {
                while machine.next_message().is_some() {}
                machine.step(frame(Purpose::Message, tag, 0));
            } else {
                feed(&mut machine, stamped(tag, count as u64)).unwrap();
            }
        }
        if let Some((tag, count)) = self.claim {
            feed(&mut machine, stamped(tag, count as u64)).unwrap();
        }
        while !self.is_trailing && machine.next_message().is_some() {}
        machine
    }

    /// The rule for crossing, applied to the whole history.
    fn verdict(&self, spec: &Spec, tag: u16, count: u64) -> Verdict {
        let (message, now) = (spec.message(tag), self.steps.len());
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        let declares = |state: &StateId| message.states.contains(state);
        match () {
            () if message.sender == self.receiver => Verdict::WrongSide,
            () if count > now => Verdict::Ahead,
            () if count < self.floor(spec) => Verdict::Backwards,
            () if message.is_step() && !declares(&self.state()) => Verdict::WrongState,
            () if message.is_step() && count < now => Verdict::Behind,
            () if !self.states[count..].iter().any(declares) => Verdict::WrongState,
            () if all_declare(spec, tag, &self.states[count..]) => Verdict::Delivered,
            () => Verdict::Crossed,
        }
    }
}

fn stamped(tag: u16, count: u64) -> LinkFrame {
    let mut frame = frame(Purpose::Message, tag, 0);
    frame.header.count.set(count);
    frame.header.call.set(1);
    frame
}

fn feed(machine: &mut Machine, frame: LinkFrame) -> Result<()> {
    assert!(machine.screen(&frame.header).map_err(|offence| machine.blame(offence))?);
    machine.accept(frame)
}

/// Sends the message, and checks that the machine does as `verdict` says.
fn probe(spec: &'static Spec, past: &Past, tag: u16, count: u64, verdict: Verdict) {
    const PROBE: u8 = 0xff;
    let message = spec.message(tag);
    let context = || format!("`{}` with the count {count} after {past:?}", message.name);
    let mut machine = past.replay(spec);
    let mut frame = stamped(tag, count);
    frame.body[0] = PROBE;
    let outcome = feed(&mut machine, frame);

    let is_delivered = std::iter::from_fn(|| machine.next_message()).any(|it| it.body[0] == PROBE);
    assert_eq!(is_delivered, verdict == Verdict::Delivered, "{}", context());
    let is_answered = std::iter::from_fn(|| machine.next_output())
        .any(|frame| frame.header.purpose() == Some(Purpose::Crossed));
    let is_crossed_call = verdict == Verdict::Crossed && message.kind == MessageKind::Call;
    assert_eq!(is_answered, is_crossed_call, "{}", context());

    let reason = match verdict {
        Verdict::Delivered | Verdict::Crossed => return assert!(outcome.is_ok(), "{}", context()),
        Verdict::WrongSide | Verdict::WrongState => "`; it may send",
        Verdict::Ahead => "is ahead of the session",
        Verdict::Backwards => "went backwards",
        Verdict::Behind => "is behind the session",
    };
    let Err(Error::Violation(violation)) = outcome else { panic!("{} got through", context()) };
    assert!(violation.to_string().contains(reason), "{}: {violation}", context());
    assert_eq!(violation.message(), Some(message.name));
    assert_eq!(violation.state(), spec.0.states[past.state()]);
    let allowed = legal(spec, past.receiver.other(), past.state());
    assert!(allowed.map(|tag| spec.message(tag).name).eq(violation.legal().iter().copied()));
    assert_eq!(machine.here().state, past.state(), "{} moved the state", context());
}

#[test]
fn every_illegal_message_is_refused_from_either_side_in_every_state() {
    for spec in protocols::ALL {
        let mut visited = HashSet::new();
        for past in Past::all(spec) {
            visited.insert(past.state());
            let allowed: Vec<u16> = legal(spec, past.receiver.other(), past.state()).collect();
            for tag in tags(spec) {
                let verdict = match allowed.contains(&tag) {
                    true => Verdict::Delivered,
                    false => Verdict::WrongState,
                };
                probe(spec, &past, tag, past.steps.len() as u64, verdict);
            }
        }
        assert_eq!(visited.len(), spec.0.states.len(), "`{}` has more states", spec.name());
    }
}

#[test]
fn the_sender_refuses_every_illegal_message_in_every_state() {
    for spec in protocols::ALL {
        for past in Past::all(spec).into_iter().filter(|past| !past.is_trailing) {
            let machine = past.replay(spec);
            let allowed = tags(spec).filter(|&tag| machine.check_state(tag).is_ok());
            assert!(allowed.eq(legal(spec, past.receiver, past.state())), "{past:?}");
        }
    }
}

#[test]
fn every_count_is_judged_as_the_whole_history_would_have_it() {
    use Verdict::{Ahead, Backwards, Behind, Crossed, Delivered, WrongSide, WrongState};
    let mut reached = HashSet::new();
    for spec in protocols::ALL {
        for past in Past::all(spec).into_iter().flat_map(|past| past.with_claims(spec)) {
            for tag in tags(spec) {
                for count in (0..=past.states.len() as u64).chain([u64::MAX]) {
                    let verdict = past.verdict(spec, tag, count);
                    probe(spec, &past, tag, count, verdict);
                    reached.insert((std::mem::discriminant(&spec.message(tag).kind), verdict));
                }
            }
        }
    }
    for (kind, own) in [
        (MessageKind::Step, Behind),
        (MessageKind::Call, Crossed),
        (MessageKind::Notice, Crossed),
        (MessageKind::Event, Crossed),
    ] {
        for verdict in [own, Delivered, WrongSide, WrongState, Ahead, Backwards] {
            let case = (std::mem::discriminant(&kind), verdict);
            assert!(reached.contains(&case), "no {kind:?} was {verdict:?}");
        }
    }
}

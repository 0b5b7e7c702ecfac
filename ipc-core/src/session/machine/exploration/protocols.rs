//! The protocols under test, and a reading of their tables that shares no code with the machine.

use crate::Protocol;
use crate::session::spec::{Spec, StateId};
use crate::wire::Side;

pub(super) const ALL: [&Spec; 9] = [
    Stream::SPEC,
    Shared::SPEC,
    Relay::SPEC,
    Commit::SPEC,
    Service::SPEC,
    Watch::SPEC,
    Query::SPEC,
    Login::SPEC,
    Transfer::SPEC,
];

/// A stream that its receiver may cancel.
#[derive(Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Working = Worker), max_calls = 1)]
pub(super) enum Stream {
    #[step(Idle => Working)]
    Start,
    #[call(Idle)]
    Formats,
    #[step(Idle => End)]
    Quit,
    #[step(Working)]
    Item,
    #[step(Working => Idle)]
    Done,
    #[notice(Working)]
    Cancel,
    #[call(Working, from = Host)]
    Status,
}

/// One side moves three states in a row. The other's messages span them, with and without a gap.
#[derive(Protocol)]
#[protocol(Host, Worker, states(A = Worker, B = Worker, C = Worker, Rest = Host), max_calls = 2)]
pub(super) enum Shared {
    #[step(A | B => B)]
    Advance,
    #[step(B => C)]
    Finish,
    #[step(B | C => A)]
    Again,
    #[step(C => Rest)]
    Yield,
    #[step(Rest => A)]
    Wake,
    #[notice(A | B)]
    Adjacent,
    #[notice(A | C)]
    Gapped,
    #[call(A | B, from = Host)]
    AskAdjacent,
    #[call(A | C, from = Host)]
    AskGapped,
    #[call(B)]
    Report,
}

/// The turn passes back and forth, under calls that stay legal as it does.
#[derive(Protocol)]
#[protocol(Left, Right, states(Ping = Left, Pong = Right), max_calls = 2)]
pub(super) enum Relay {
    #[step(Ping)]
    Dribble,
    #[step(Ping => Pong)]
    Strike,
    #[step(Pong)]
    Juggle,
    #[step(Pong => Ping)]
    Return,
    #[notice(Ping)]
    Hurry,
    #[notice(Pong)]
    Pause,
    #[notice(Pong)]
    Resume,
    #[call(Ping | Pong, from = Left)]
    AskRight,
    #[call(Ping | Pong, from = Right)]
    AskLeft,
}

/// Two terminal states, which answers and cancellations outlive.
#[derive(Protocol)]
#[protocol(
    Leader,
    Voter,
    states(Open = Leader, Voting = Voter, Ready = Leader, Committed = End, Aborted = End),
    max_calls = 1
)]
pub(super) enum Commit {
    #[step(Open)]
    Write,
    #[step(Open => Voting)]
    Prepare,
    #[step(Voting => Ready)]
    Yes,
    #[step(Voting => Aborted)]
    No,
    #[step(Ready => Committed)]
    Apply,
    #[step(Open | Ready => Aborted)]
    Abort,
    #[notice(Open | Ready)]
    Worry,
    #[call(Open | Voting | Ready, from = Voter)]
    Outcome,
    #[call(Open | Ready)]
    Read,
}

/// Calls both ways in a state that never changes.
#[derive(Protocol)]
#[protocol(max_calls = 3)]
pub(super) enum Service {
    #[call]
    Get,
    #[call(from = Server)]
    Check,
    #[step]
    Log,
    #[notice]
    Changed,
}

/// Events both ways, while the turn passes back and forth and until the session ends.
#[derive(Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Working = Worker), max_calls = 1)]
pub(super) enum Watch {
    #[step(Idle)]
    Configure,
    #[step(Idle => Working)]
    Start,
    #[step(Idle => End)]
    Quit,
    #[step(Working => Idle)]
    Done,
    #[event(Idle | Working)]
    Changed,
    #[event(Working | Idle)]
    Input,
    #[call(Idle | Working, from = Host)]
    Ask,
}

/// Streams both ways, among messages of every other kind.
#[derive(Protocol)]
#[protocol(states(Open = Client, Frozen = Client), max_calls = 1)]
pub(super) enum Query {
    #[call(Open, stream = ())]
    Rows,
    #[call(Open | Frozen, from = Server, stream = ())]
    Upload,
    #[call(Open)]
    Count,
    #[step(Open | Frozen => Frozen)]
    Freeze,
    #[step(Frozen => Open)]
    Thaw,
    #[event(Open | Frozen)]
    Changed,
}

/// Calls with outcomes, from one state and from two, while messages of every other kind are on their way.
#[derive(Protocol)]
#[protocol(states(Locked = Client, Open = Client, Sealed = Server), max_calls = 1)]
pub(super) enum Login {
    #[call(Locked, outcomes(Welcome => Open, Denied, Banned => End))]
    Enter,
    #[call(Locked | Open, upload = (), outcomes(Stored => Sealed, Refused))]
    Store,
    #[step(Sealed => Locked)]
    Lock,
    #[event(Locked | Open | Sealed, from = Server)]
    Alert,
    #[notice(Locked)]
    Hint,
    #[call(Locked, from = Server)]
    Challenge,
    #[call(Locked | Open)]
    Status,
}

/// Uploads both ways, with one answer and with many, in calls that can wait and cross.
#[derive(Protocol)]
#[protocol(states(Open = Client, Frozen = Client), max_calls = 1)]
pub(super) enum Transfer {
    #[call(Open, upload = ())]
    Put,
    #[call(Open, from = Server, upload = (), stream = ())]
    Convert,
    #[call(Open, from = Server, upload = ())]
    Push,
    #[step(Open => Frozen)]
    Freeze,
    #[step(Frozen => Open)]
    Thaw,
}

/// Whether the state is one that the macro added, for the wait for an outcome.
pub(super) fn awaits_outcome(spec: &Spec, state: StateId) -> bool {
    spec.0.states[state].contains("From")
}

pub(super) fn tags(spec: &Spec) -> impl Iterator<Item = u16> + use<> {
    0..u16::try_from(spec.0.messages.len()).unwrap()
}

/// Whether every one of `states` declares the message.
pub(super) fn all_declare(spec: &Spec, tag: u16, states: &[StateId]) -> bool {
    states.iter().all(|state| spec.message(tag).states.contains(state))
}

/// What `side` may send in `state`.
pub(super) fn legal(spec: &Spec, side: Side, state: StateId) -> impl Iterator<Item = u16> {
    tags(spec)
        .filter(move |&tag| spec.message(tag).sender == side && all_declare(spec, tag, &[state]))
}

/// The other state that the message leads to from `state`.
pub(super) fn next_state(spec: &Spec, tag: u16, state: StateId) -> Option<StateId> {
    spec.message(tag).moves.iter().find_map(|&(from, to)| (from == state).then_some(to))
}

pub(super) fn is_terminal(spec: &Spec, state: StateId) -> bool {
    !tags(spec).any(|tag| all_declare(spec, tag, &[state]))
}

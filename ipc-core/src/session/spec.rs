//! A protocol as a table. The macro fills it in, and the run-time check reads nothing else.

use crate::wire::frame::DEFAULT_MAX_SIZE;
use crate::wire::{DEFAULT_MAX_DECODED, DecodeError, Decoder, EncodeError, Encoder};
use crate::wire::{Encoding, Settings, Shape, Side};

/// Calls that each side may have unanswered, unless the protocol declares `max_calls`.
const DEFAULT_MAX_CALLS: usize = 64;

/// Bytes of shared memory in one capability, unless the protocol declares `max_shared`.
const DEFAULT_MAX_SHARED: usize = 16 << 20;

/// An enum of messages from which both endpoints of a link are generated.
///
/// Implemented by [`#[derive(Protocol)]`](macro@crate::Protocol) alone.
pub trait Protocol: Sized + 'static {
    /// The protocol's description.
    const SPEC: &'static Spec;

    /// Returns the message's index.
    #[doc(hidden)]
    fn __encode(self, out: &mut Encoder) -> Result<u16, EncodeError>;

    #[doc(hidden)]
    fn __decode(tag: u16, input: &mut Decoder<'_>) -> Result<Self, DecodeError>;

    /// Of a message's fields, and of what answers it.
    #[doc(hidden)]
    fn __shape(tag: u16, shape: &mut Shape);
}

/// The tag of the liveness check, which every protocol has. No declared message can have it.
pub(crate) const PING: u16 = u16::MAX;

/// What the table would say of the liveness check, which either side may make in any state.
const PING_SPEC: MessageSpec = MessageSpec {
    name: "ping",
    kind: MessageKind::Call,
    is_stream: false,
    has_upload: false,
    sender: Side::First,
    states: &[],
    moves: &[],
    max_size: Some(0),
    max_reply: Some(0),
};

/// Describes a protocol at run time.
#[derive(Debug)]
pub struct Spec(pub(crate) Declared);

/// An index into [`Declared::states`].
pub(crate) type StateId = usize;

/// The declaration, field by field. `None` stands for an option that was left out.
#[derive(Debug)]
#[expect(missing_docs, reason = "only generated code names the fields")]
pub struct Declared {
    pub name: &'static str,
    pub sides: [&'static str; 2],
    pub states: &'static [&'static str],
    pub start: StateId,
    pub messages: &'static [MessageSpec],
    pub fingerprint: u64,
    pub version: Option<&'static str>,
    pub is_described: bool,
    pub max_calls: Option<usize>,
    pub max_shared: Option<usize>,
    pub diagram: &'static str,
}

/// One message of a [`Declared`] protocol.
#[derive(Debug)]
#[expect(missing_docs, reason = "only generated code names the fields")]
pub struct MessageSpec {
    pub name: &'static str,
    pub kind: MessageKind,
    pub is_stream: bool,
    pub has_upload: bool,
    pub sender: Side,
    pub states: &'static [StateId],
    /// Each state that it leaves, with the one that it leads to.
    pub moves: &'static [(StateId, StateId)],
    pub max_size: Option<usize>,
    pub max_reply: Option<usize>,
}

/// How a message relates to the state. A call with outcomes is a step into a state of its own, which each
/// outcome leaves as a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "only generated code names the variants")]
pub enum MessageKind {
    Step,
    Call,
    Notice,
    Event,
}

/// Keeps the table out of the public API.
pub const fn spec(declared: Declared) -> Spec {
    Spec(declared)
}

impl Spec {
    /// Whether it is the protocol of `Function`, whose server alone may say that a result cannot be encoded.
    pub(crate) fn is_function(&self) -> bool {
        self.0.name == "Function" && self.0.sides == ["Caller", "Function"]
    }

    /// The name of the enum.
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// The protocol as a Mermaid state diagram.
    pub fn mermaid(&self) -> &'static str {
        self.0.diagram
    }

    #[inline]
    pub(crate) fn message(&self, tag: u16) -> &'static MessageSpec {
        self.0.messages.get(usize::from(tag)).unwrap_or(&PING_SPEC)
    }

    pub(crate) fn has_events(&self) -> bool {
        self.0.messages.iter().any(|message| message.kind == MessageKind::Event)
    }

    pub(crate) const fn has_uploads(&self) -> bool {
        let mut messages = self.0.messages;
        while let [first, rest @ ..] = messages {
            if first.has_upload {
                return true;
            }
            messages = rest;
        }
        false
    }

    pub(crate) fn encoding(&self) -> Encoding {
        if self.0.is_described { Encoding::Described } else { Encoding::Compact }
    }

    #[inline]
    pub(crate) fn max_calls(&self) -> usize {
        self.0.max_calls.unwrap_or(DEFAULT_MAX_CALLS)
    }

    pub(crate) fn settings(&self, limit: SizeLimit) -> Settings {
        let sizes = self.0.messages.iter().flat_map(|it| [it.max_size(limit), it.max_reply(limit)]);
        Settings {
            encoding: self.encoding(),
            max_shared: limit.0.or(self.0.max_shared).unwrap_or(DEFAULT_MAX_SHARED),
            max_decoded: sizes
                .fold(DEFAULT_MAX_DECODED, |most, size| most.max(size.saturating_mul(2))),
        }
    }
}

/// The bytes that one link allows in a message or a capability, in place of its protocol's limits.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct SizeLimit(pub Option<usize>);

impl MessageSpec {
    #[inline]
    pub(crate) fn is_step(&self) -> bool {
        self.kind == MessageKind::Step
    }

    pub(crate) fn kind_name(&self) -> &'static str {
        match self.kind {
            MessageKind::Step => "step",
            MessageKind::Call if self.is_stream => "stream",
            MessageKind::Call => "call",
            MessageKind::Notice => "notice",
            MessageKind::Event => "event",
        }
    }

    /// Whether it has no reserved room, and so waits for some in each queue.
    #[inline]
    pub(crate) fn takes_room(&self) -> bool {
        self.is_step() || self.kind == MessageKind::Event
    }

    #[inline]
    pub(crate) fn is_declared_in(&self, state: StateId) -> bool {
        self.states.contains(&state)
    }

    /// The state that this message leads to from `state`, if that is another one.
    #[inline]
    pub(crate) fn leaves(&self, state: StateId) -> Option<StateId> {
        self.moves.iter().find(|&&(from, _)| from == state).map(|&(_, to)| to)
    }

    #[inline]
    pub(crate) fn max_size(&self, limit: SizeLimit) -> usize {
        limit.0.or(self.max_size).unwrap_or(DEFAULT_MAX_SIZE)
    }

    #[inline]
    pub(crate) fn max_reply(&self, limit: SizeLimit) -> usize {
        limit.0.or(self.max_reply).unwrap_or(DEFAULT_MAX_SIZE)
    }
}

//! The report of a peer that broke the protocol.

use std::fmt;

use super::spec::{Spec, StateId};
use crate::wire::DecodeError;
use crate::wire::Side;

/// The peer sent something that the protocol does not allow, and the link was closed.
///
/// It displays as the protocol, the state, what came and what was legal.
#[derive(Debug, Clone)]
pub struct Violation(Box<Report>);

#[derive(Debug, Clone)]
struct Report {
    protocol: &'static str,
    culprit: &'static str,
    state: &'static str,
    legal: Vec<&'static str>,
    offence: Offence,
}

/// What came, as the object of "the peer sent".
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Offence {
    #[error("`{0}`")]
    Illegal(&'static str),
    #[error("`{message}` with the count {count} of state changes, which {problem}")]
    Count { message: &'static str, count: u64, problem: &'static str },
    #[error("a message with the unknown index {0}")]
    UnknownMessage(u16),
    /// It is reported as a mismatch.
    #[error("the message {0}, which only its version has")]
    NewerMessage(u16),
    /// It is reported as a mismatch too.
    #[error("a hello in the wire format {0}")]
    OtherFormat(u8),
    #[error("a frame of the unknown kind {0}")]
    UnknownFrame(u8),
    #[error("`{message}` of {size} bytes, over its limit of {limit}")]
    TooLarge { message: &'static str, size: usize, limit: usize },
    #[error("a malformed `{message}` ({reason})")]
    Malformed { message: &'static str, reason: DecodeError },
    #[error("a malformed answer to `{call}` ({reason})")]
    MalformedAnswer { call: &'static str, reason: DecodeError },
    #[error("an answer for `{answered}` to a call of `{asked}`")]
    WrongAnswer { asked: &'static str, answered: &'static str },
    #[error("an answer to call {0}, which awaits none")]
    UnaskedAnswer(u64),
    #[error("the call number {0} out of order")]
    CallNumber(u64),
    #[error("`{0}` beyond the limit on calls in flight")]
    TooManyCalls(&'static str),
    #[error("an item for `{0}`, which is no stream or has no room for one")]
    UnwantedItem(&'static str),
    #[error("a part of an upload that no `{0}` has begun")]
    UnknownUpload(&'static str),
    #[error("credit for items of call {0} that it has not been sent")]
    FalseCredit(u64),
    #[error("{0}")]
    Framing(&'static str),
}

impl Violation {
    pub(crate) fn new(spec: &Spec, culprit: Side, state: StateId, offence: Offence) -> Self {
        let legal = spec
            .0
            .messages
            .iter()
            .filter(|message| message.sender == culprit && message.is_declared_in(state));
        Self(Box::new(Report {
            protocol: spec.0.name,
            culprit: spec.0.sides[culprit as usize],
            state: spec.0.states[state],
            legal: legal.map(|message| message.name).collect(),
            offence,
        }))
    }

    /// The protocol's name.
    pub fn protocol(&self) -> &'static str {
        self.0.protocol
    }

    /// The state that the session was in.
    pub fn state(&self) -> &'static str {
        self.0.state
    }

    /// The messages that the peer could have sent in that state.
    pub fn legal(&self) -> &[&'static str] {
        &self.0.legal
    }

    /// The message that came, if the frame could be told to be one.
    pub fn message(&self) -> Option<&'static str> {
        match self.0.offence {
            Offence::Illegal(message)
            | Offence::TooManyCalls(message)
            | Offence::Count { message, .. }
            | Offence::TooLarge { message, .. }
            | Offence::Malformed { message, .. } => Some(message),
            _ => None,
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { protocol, culprit, state, legal, offence } = &*self.0;
        write!(f, "protocol `{protocol}` violated in state `{state}`: {culprit} sent {offence}; ")?;
        if legal.is_empty() {
            write!(f, "it may send no message there")
        } else {
            write!(f, "it may send `{}`", legal.join("`, `"))
        }
    }
}

impl std::error::Error for Violation {}

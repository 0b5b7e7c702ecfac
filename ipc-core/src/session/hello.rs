//! The first frame in each direction, which shows that both ends speak the same protocol.
//!
//! | Part | Holds |
//! |---|---|
//! | `tag` | the wire format and the side |
//! | `count` | the fingerprint of the declaration, or of its `version` |
//! | `call` | 1 if the sender would move the link to shared memory |
//! | body | words for an error |
//! | tail | an [`Outline`] of each message, and with a `version` of each variant inside one |
//!
//! The header's first four bytes keep their meaning in every format, so that any two can tell that they differ.

use zerocopy::{FromBytes, IntoBytes};

use super::shapes::Shapes;
use super::spec::{PING, Spec};
use crate::Untrusted;
use crate::wire::frame::{Header, LinkFrame, Purpose};
use crate::wire::shape::Outline;
use crate::wire::{DecodeError, Side, compact};

/// Bytes in a hello's words.
const MAX_WORDS: usize = 256;

/// The bytes by which a peer's hello may be longer than this end's: about 25,000 outlines.
const MAX_EXCESS: usize = 1 << 20;

/// The two ends of a link were not built for each other.
///
/// That includes one built with bincode and one with postcard. In a `described` protocol, a field that cannot
/// be read is a mismatch too, except inside serde data, where it is a [`Violation`](crate::Violation).
#[derive(Debug, Clone, thiserror::Error)]
#[error("protocol mismatch: {0}")]
pub struct Mismatch(Box<Untrusted>);

impl Mismatch {
    fn new(text: String) -> Self {
        Self(Box::new(text.into()))
    }

    pub(super) fn other_format(theirs: u8) -> Self {
        Self::new(format!(
            "this end has wire format {} ({}), and the peer {theirs}; build both with one release \
             of ipc-core and one encoding",
            compact::VERSION,
            compact::NAME
        ))
    }

    /// For a step, event or notice that the peer sent before it had read this side's hello.
    pub(super) fn newer_message(spec: &Spec, tag: u16) -> Self {
        Self::new(format!(
            "the peer sent message {tag} of `{}`, which only its version has",
            spec.name()
        ))
    }

    /// For a message, or what answers it, that showed the difference as it was read.
    pub(super) fn in_payload(spec: &Spec, message: &str, reason: &DecodeError) -> Self {
        Self::new(format!("`{message}` of `{}` cannot be read, because {reason}", spec.name()))
    }
}

/// What a peer's hello says that it can do.
#[derive(Debug, Clone, Copy)]
pub(super) struct Peer {
    /// It knows the messages with a lower index.
    messages: usize,
    pub may_switch: bool,
}

impl Peer {
    #[inline]
    pub(super) fn supports(self, tag: u16) -> bool {
        usize::from(tag) < self.messages || tag == PING
    }
}

/// The hello that `side` sends.
pub(super) fn frame(spec: &Spec, side: Side, shapes: &Shapes, may_switch: bool) -> LinkFrame {
    let mut frame = LinkFrame::empty();
    frame.body.extend(describe(spec, side).bytes().take(MAX_WORDS));
    frame.tail.extend_from_slice(shapes.outlines.as_bytes());
    frame.label(Purpose::Hello, u16::from_le_bytes([compact::VERSION, side as u8]));
    frame.header.count.set(spec.0.fingerprint);
    frame.header.call.set(may_switch.into());
    frame
}

/// The peer's wire format, if it is another. The rest of its header then means nothing.
pub(super) fn other_format(hello: &Header) -> Option<u8> {
    Some(hello.tag.get().to_le_bytes()[0]).filter(|&format| format != compact::VERSION)
}

/// The most bytes in a peer's hello.
pub(super) fn max_size(shapes: &Shapes) -> usize {
    shapes.outlines.as_bytes().len() + MAX_EXCESS
}

pub(super) fn check(
    spec: &Spec,
    peer: Side,
    shapes: &Shapes,
    hello: &LinkFrame,
) -> Result<Peer, Mismatch> {
    let Header { tag, count, call, .. } = hello.header;
    let theirs = <[Outline]>::ref_from_bytes(&hello.tail).ok();
    let is_same = (tag.get().to_le_bytes()[1], count.get()) == (peer as u8, spec.0.fingerprint);
    let Some(theirs) = theirs.filter(|_| is_same) else {
        return Err(Mismatch::new(format!(
            "this end expects {}, but the peer is {}; build both from one declaration, or with the \
             same `version`",
            describe(spec, peer),
            String::from_utf8_lossy(&hello.body[..hello.body.len().min(MAX_WORDS)])
        )));
    };
    if let Some(message) = shapes.disagreement(theirs).and_then(|tag| spec.0.messages.get(tag)) {
        return Err(Mismatch::new(format!(
            "where this end has `{}`, the peer's `{}` has another message, or other fields, variants or \
             types; add messages only at the end, and build both from the same types or declare the \
             protocol `described`",
            message.name,
            spec.name()
        )));
    }
    let messages = theirs.iter().filter(|outline| outline.is_message()).count();
    Ok(Peer {
        messages: spec.0.version.map_or(usize::MAX, |_| messages),
        may_switch: call.get() == 1,
    })
}

fn describe(spec: &Spec, side: Side) -> String {
    let (name, side) = (spec.0.name, spec.0.sides[side as usize]);
    match spec.0.version {
        Some(version) => format!("the {side} of `{name}` (version {version})"),
        None => format!("the {side} of `{name}` (fingerprint {:016x})", spec.0.fingerprint),
    }
}

//! The first frame in each direction, which shows that both ends speak the same protocol.
//!
//! | Part | Holds |
//! |---|---|
//! | `tag` | the wire format and the side |
//! | `count` | the fingerprint of the declaration, or of its `version` |
//! | `call` | the digest of the payloads' shapes, or with a `version` the number of messages |
//! | body | words for an error; with a `version`, then a NUL and an outline of each message |
//!
//! The first release sends zero for `call` and ignores it. It only quotes the body in an error.

use zerocopy::{FromBytes, IntoBytes};

use super::shapes::{Outline, Shapes};
use super::spec::{PING, Spec};
use crate::Untrusted;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::wire::{DecodeError, Side, compact};

/// Bytes in a hello.
pub(super) const MAX_HELLO: usize = 256;

/// The two ends of a link were not built for each other.
#[derive(Debug, Clone, thiserror::Error)]
#[error("protocol mismatch: {0}")]
pub struct Mismatch(Box<Untrusted>);

impl Mismatch {
    fn new(text: String) -> Self {
        Self(Box::new(text.into()))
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
    /// It knows neither pings nor the switch to shared memory.
    pub is_first_release: bool,
    /// It knows the messages with a lower index.
    messages: usize,
}

impl Peer {
    /// Whether its hello counted its messages, and this one among them.
    pub(super) fn declares(self, tag: u16) -> bool {
        self.messages != usize::MAX && usize::from(tag) < self.messages
    }

    #[inline]
    pub(super) fn supports(self, tag: u16) -> bool {
        if tag == PING { !self.is_first_release } else { usize::from(tag) < self.messages }
    }
}

/// The hello that `side` sends.
pub(super) fn frame(spec: &Spec, side: Side, shapes: &Shapes) -> LinkFrame {
    let mut body = describe(spec, side).into_bytes();
    if spec.0.version.is_some() {
        body.truncate(MAX_HELLO - 1 - shapes.outlines.as_bytes().len());
        body.push(0);
        body.extend(shapes.outlines.as_bytes());
    }
    body.truncate(MAX_HELLO);
    let tag = u16::from_le_bytes([compact::VERSION, side as u8]);
    let mut frame = LinkFrame::new(Purpose::Hello, tag, &body);
    frame.header.count.set(spec.0.fingerprint);
    frame
        .header
        .call
        .set(spec.0.version.map_or(shapes.exact | 1, |_| spec.0.messages.len() as u64));
    frame
}

pub(super) fn check(
    spec: &Spec,
    peer: Side,
    shapes: &Shapes,
    hello: &LinkFrame,
) -> Result<Peer, Mismatch> {
    const REMEDY: &str = "build both from the same types, or declare the protocol `described`";

    let [version, side] = hello.header.tag.get().to_le_bytes();
    let mut parts = hello.body.splitn(2, |&byte| byte == 0);
    let (words, outlines) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    if (version, side, hello.header.count.get())
        != (compact::VERSION, peer as u8, spec.0.fingerprint)
    {
        return Err(Mismatch::new(format!(
            "this end expects {}, but the peer is {}; build both with one wire format, and from one \
             declaration or with the same `version`",
            describe(spec, peer),
            String::from_utf8_lossy(words)
        )));
    }
    let (name, knows_all) = (spec.name(), Peer { is_first_release: false, messages: usize::MAX });
    match (hello.header.call.get(), spec.0.version) {
        (0, _) => Ok(Peer { is_first_release: true, ..knows_all }),
        (digest, None) if digest == shapes.exact | 1 => Ok(knows_all),
        (_, None) => Err(Mismatch::new(format!(
            "the peer's `{name}` has payloads with other fields, variants or types, or in another order; {REMEDY}"
        ))),
        (count, Some(_)) => {
            match shapes.disagreement(<[Outline]>::ref_from_bytes(outlines).unwrap_or_default()) {
                None => Ok(Peer { messages: count.try_into().unwrap_or(usize::MAX), ..knows_all }),
                Some(index) => Err(Mismatch::new(format!(
                    "where this end has `{}`, the peer's `{name}` has another message or other payloads; add \
                 messages only at the end, and {REMEDY}",
                    spec.0.messages[index].name
                ))),
            }
        }
    }
}

fn describe(spec: &Spec, side: Side) -> String {
    let (name, side) = (spec.0.name, spec.0.sides[side as usize]);
    let identity = match spec.0.version {
        Some(version) => format!("version {version}"),
        None => format!("fingerprint {:016x}", spec.0.fingerprint),
    };
    format!(
        "the {side} of `{name}` ({identity}, wire format {} in {})",
        compact::VERSION,
        compact::NAME
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Protocol;

    #[derive(Protocol)]
    enum Greeting {
        #[step]
        Wave,
    }

    #[test]
    fn a_peer_with_another_format_is_a_mismatch() {
        let (spec, shapes) = (Greeting::SPEC, &Shapes::of::<Greeting>());
        let mut hello = frame(spec, Side::First, shapes);
        check(spec, Side::First, shapes, &hello).unwrap();
        hello.header.tag.set(u16::from_le_bytes([compact::VERSION + 1, Side::First as u8]));
        let mismatch = check(spec, Side::First, shapes, &hello).unwrap_err();
        assert!(mismatch.to_string().contains(compact::NAME), "{mismatch}");
    }
}

//! The first frame in each direction, which shows that both ends speak the same protocol.

use super::spec::Spec;
use crate::Untrusted;
use crate::wire::Side;
use crate::wire::compact;
use crate::wire::frame::{LinkFrame, Purpose};

/// Bytes in a hello, which holds little more than two names.
pub(super) const MAX_HELLO: usize = 256;

/// The two ends of a link were not built for each other.
#[derive(Debug, Clone, thiserror::Error)]
#[error(
    "protocol mismatch: this end expects {expected}, but the peer is {found}; \
     build both with one wire format, and from one declaration or with the same `version`"
)]
pub struct Mismatch {
    expected: Box<str>,
    found: Box<Untrusted>,
}

/// The hello that `side` sends. The header decides a match, and the body only explains.
pub(super) fn frame(spec: &Spec, side: Side) -> LinkFrame {
    let mut text = describe(spec, side).into_bytes();
    text.truncate(MAX_HELLO);
    let tag = u16::from_le_bytes([compact::VERSION, side as u8]);
    let mut frame = LinkFrame::new(Purpose::Hello, tag, &text);
    frame.header.count.set(spec.0.fingerprint);
    frame
}

pub(super) fn check(spec: &Spec, peer: Side, hello: &LinkFrame) -> Result<(), Mismatch> {
    let [version, side] = hello.header.tag.get().to_le_bytes();
    if (version, side, hello.header.count.get())
        == (compact::VERSION, peer as u8, spec.0.fingerprint)
    {
        return Ok(());
    }
    Err(Mismatch { expected: describe(spec, peer).into(), found: Box::new(hello.body[..].into()) })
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
        let spec = Greeting::SPEC;
        let mut hello = frame(spec, Side::First);
        check(spec, Side::First, &hello).unwrap();
        hello.header.tag.set(u16::from_le_bytes([compact::VERSION + 1, Side::First as u8]));
        let mismatch = check(spec, Side::First, &hello).unwrap_err();
        assert!(mismatch.to_string().contains(compact::NAME), "{mismatch}");
    }
}

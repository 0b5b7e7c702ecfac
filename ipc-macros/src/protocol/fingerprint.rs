//! Hashes what two ends of a link must agree on. Comments and layout do not count.
//!
//! The hash catches mistakes, not attackers: a peer can claim any fingerprint.

use quote::ToTokens;

use super::model::{MessageKind, Protocol};

pub(super) fn of(protocol: &Protocol<'_>) -> u64 {
    let description = match &protocol.version {
        Some(version) => format!("{}@{}", protocol.name(), version.value()),
        None => describe(protocol).split_whitespace().collect(),
    };
    let encoding = if protocol.is_described { ";described" } else { "" };
    fnv1a(format!("{description}{encoding}").as_bytes())
}

fn describe(protocol: &Protocol<'_>) -> String {
    let mut parts = vec![
        protocol.name().to_string(),
        protocol.start.to_string(),
        text(&protocol.max_calls),
        text(&protocol.max_shared),
    ];
    parts.extend(protocol.sides.iter().map(text));
    parts.extend(protocol.states.iter().map(|state| format!("{}={:?}", state.name, state.mover)));
    for message in &protocol.messages {
        let kind = match &message.kind {
            MessageKind::Step | MessageKind::Choice | MessageKind::Outcome { .. } => {
                format!("step {:?}", message.moves)
            }
            MessageKind::Call { reply } => format!("call {}", text(reply)),
            MessageKind::Stream { item, error } => {
                format!("stream {} {}", text(item), error_text(protocol, error))
            }
            MessageKind::Event => "event".to_owned(),
            MessageKind::Notice => "notice".to_owned(),
        };
        parts.push(format!("{}:{kind}:{:?}:{:?}", message.name(), message.sender, message.states));
        parts.extend([text(&message.max_size), text(&message.max_reply), text(&message.upload)]);
        let fields = message.variant.fields.iter();
        parts.extend(fields.map(|field| format!("{}:{}", text(&field.ident), text(&field.ty))));
    }
    parts.join(";")
}

/// The default error is named through this crate's path, which two builds may spell differently.
fn error_text(protocol: &Protocol<'_>, error: &syn::Type) -> String {
    text(error).replace(&text(&protocol.core), "")
}

fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string()
}

/// Unlike std's hasher, FNV-1a gives the same value under every compiler.
fn fnv1a(bytes: &[u8]) -> u64 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x0000_0100_0000_01b3;
    bytes.iter().fold(OFFSET_BASIS, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
}

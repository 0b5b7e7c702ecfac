//! A handler answers every call of its protocol.

use compile_fail::{archive, thumbnail};
use ipc_core::Unconnected;

struct Discard;

impl archive::server::Handler for Discard {
// twin: impl archive::server::Handler for Discard { fn store(&mut self, _: ipc_core::capability::ring::ReadEnd) -> u64 { 0 }
    fn attach(&mut self, _: Unconnected<thumbnail::Host>) {}
}

fn main() {}

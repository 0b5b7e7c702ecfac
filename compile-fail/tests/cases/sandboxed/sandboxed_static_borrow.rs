//! The child lends its copy only for the call.

#[ipc_core::sandboxed]
fn greet(name: &'static str) {}
// twin: fn greet(name: &str) {}

fn main() {}

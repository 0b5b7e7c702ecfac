//! An argument is data, a capability, or something that the child can call back.

#[ipc_core::sandboxed]
fn wait(_since: std::time::Instant) {}
// twin: fn wait(_since: std::time::Duration) {}

fn main() {}

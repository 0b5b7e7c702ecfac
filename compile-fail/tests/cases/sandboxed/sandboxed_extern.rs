//! C cannot take the `Result` that a call gives.

#[ipc_core::sandboxed]
extern "C" fn callback() {}
// twin: fn callback() {}

fn main() {}

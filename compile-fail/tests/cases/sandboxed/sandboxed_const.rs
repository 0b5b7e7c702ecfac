//! A call needs a running program.

#[ipc_core::sandboxed]
const fn answer() {}
// twin: fn answer() {}

fn main() {}

//! No promise of the caller holds in another process.

#[ipc_core::sandboxed]
unsafe fn risky() {}
// twin: fn risky() {}

fn main() {}

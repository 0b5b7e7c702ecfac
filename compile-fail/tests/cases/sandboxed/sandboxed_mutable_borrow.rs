//! A change to an argument would be lost.

#[ipc_core::sandboxed]
fn fill(buffer: &mut [u8]) {}
// twin: fn fill(buffer: &[u8]) {}

fn main() {}

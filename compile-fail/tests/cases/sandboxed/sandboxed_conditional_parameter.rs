//! The attribute sees a parameter whether or not its condition holds.

#[ipc_core::sandboxed]
fn open(#[cfg(unix)] descriptor: i32) {}
// twin: fn open(descriptor: i32) {}

fn main() {}

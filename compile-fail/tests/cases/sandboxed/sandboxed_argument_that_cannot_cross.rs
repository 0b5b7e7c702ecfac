//! A file crosses with its access mode in its type.

#[ipc_core::sandboxed]
fn size(_file: std::fs::File) {}
// twin: fn size(_file: ipc_core::capability::ReadFile) {}

fn main() {}

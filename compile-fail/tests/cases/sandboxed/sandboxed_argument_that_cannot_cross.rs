//! A file crosses with its access mode in its type.

#[ipc_core::sandboxed]
fn size(file: std::fs::File) {}
// twin: fn size(file: ipc_core::capability::ReadFile) {}

fn main() {}

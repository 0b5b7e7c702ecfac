//! The attribute is for code.

#[ipc_core::sandboxed]
// twin:
struct Parser;

fn main() {}

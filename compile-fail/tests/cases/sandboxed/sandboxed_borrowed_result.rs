//! A result cannot point into another process.

#[ipc_core::sandboxed]
fn trim(text: &str) -> &str { text.trim() }
// twin: fn trim(text: &str) -> String { text.trim().into() }

fn main() {}

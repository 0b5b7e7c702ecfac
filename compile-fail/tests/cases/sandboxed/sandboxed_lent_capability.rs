//! A capability moves.

use ipc_core::capability::ReadFile;

#[ipc_core::sandboxed]
fn size(_file: &ReadFile) {}
// twin: fn size(_file: ReadFile) {}

fn main() {}

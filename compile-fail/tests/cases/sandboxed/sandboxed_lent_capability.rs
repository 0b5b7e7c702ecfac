//! A capability moves.

use ipc_core::capability::ReadFile;

#[ipc_core::sandboxed]
fn size(file: &ReadFile) {}
// twin: fn size(file: ReadFile) {}

fn main() {}

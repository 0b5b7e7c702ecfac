//! Only text and bytes can be read in place.

#[ipc_core::sandboxed]
fn size(number: Option<&u32>) {}
// twin: fn size(number: Option<u32>) {}

fn main() {}

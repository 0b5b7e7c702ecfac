//! Only text and bytes can be read in place.

#[ipc_core::sandboxed]
fn size(_number: Vec<&u32>) {}
// twin: fn size(_number: Vec<u32>) {}

fn main() {}

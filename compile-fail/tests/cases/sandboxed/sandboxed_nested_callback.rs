//! What stays in the caller is a whole argument of the function.

#[ipc_core::sandboxed]
fn work(progress: &[impl Fn(u8)]) {}
// twin: fn work(progress: impl Fn(u8)) {}

#[ipc_core::sandboxed]
fn join(parts: Vec<Box<dyn std::io::Read>>) {}
// twin: fn join(parts: Box<dyn std::io::Read>) {}

#[ipc_core::sandboxed]
fn entries(each: impl Fn(&mut dyn std::io::Read)) {}
// twin: fn entries(each: impl Fn(&[u8])) {}

fn main() {}

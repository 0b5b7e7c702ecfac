//! Both processes must know each type.

#[ipc_core::sandboxed]
fn size(text: impl AsRef<str>) {}
// twin: fn size(text: &str) {}

fn main() {}

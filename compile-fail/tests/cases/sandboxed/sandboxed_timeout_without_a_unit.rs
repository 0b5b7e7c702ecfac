//! A timeout is a `Duration`.

#[ipc_core::sandboxed(timeout = 5)]
// twin: #[ipc_core::sandboxed(timeout = std::time::Duration::from_secs(5))]
fn work() {}

fn main() {}

//! Options are checked.

#[ipc_core::sandboxed(reused)]
// twin: #[ipc_core::sandboxed(reuse)]
fn work() {}

fn main() {
    work().unwrap();
}

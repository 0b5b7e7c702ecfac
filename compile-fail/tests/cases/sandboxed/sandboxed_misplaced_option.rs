//! An option that would have no effect is an error.

struct Statement;

#[ipc_core::sandboxed(returned, timeout = std::time::Duration::MAX)]
// twin: #[ipc_core::sandboxed(returned)]
impl Statement {}

#[ipc_core::sandboxed(returns(Statement))]
// twin: #[ipc_core::sandboxed]
fn prepare() {}

#[ipc_core::sandboxed(reuse)]
// twin: #[ipc_core::sandboxed]
trait Host {}

fn main() {}

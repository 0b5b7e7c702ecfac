//! The block must know which of its results stay in the child.

struct Database;
struct Statement;

#[ipc_core::sandboxed(returned)]
impl Statement {}

#[ipc_core::sandboxed] impl Database { fn open() -> Self { Self } fn prepare(&self) -> Statement { Statement } }
// twin: #[ipc_core::sandboxed(returns(Statement))] impl Database { fn open() -> Self { Self } fn prepare(&self) -> Statement { Statement } }

fn main() {}

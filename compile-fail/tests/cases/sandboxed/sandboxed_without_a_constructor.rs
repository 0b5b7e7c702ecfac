//! Something must make the object in the child.

struct Parser;

#[ipc_core::sandboxed]
impl Parser { fn parse(&self) {} }
// twin: impl Parser { fn new() -> Self { Self } }

fn main() {}

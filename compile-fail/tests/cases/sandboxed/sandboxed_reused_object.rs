//! An object always keeps its process.

struct Parser;

#[ipc_core::sandboxed(reuse)]
// twin: #[ipc_core::sandboxed]
impl Parser {
    fn new() -> Self {
        Self
    }
}

fn main() {}

//! An object has one process.

struct Parser;

#[ipc_core::sandboxed(max_workers = 2)]
// twin: #[ipc_core::sandboxed]
impl Parser {
    fn new() -> Self {
        Self
    }
}

fn main() {}

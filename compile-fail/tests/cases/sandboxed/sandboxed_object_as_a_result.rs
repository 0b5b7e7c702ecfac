//! The object stays in its process.

struct Parser;

#[ipc_core::sandboxed]
impl Parser {
    fn new() -> Self {
        Self
    }

    fn copy(&self) -> Self { Self }
    // twin: fn copy(&self) {}
}

fn main() {}

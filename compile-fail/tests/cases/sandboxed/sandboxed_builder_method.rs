//! The object cannot come back as a result.

struct Parser;

#[ipc_core::sandboxed]
impl Parser {
    fn new() -> Self { Self }

    fn strict(self) -> Self { self }
    // twin: fn strict(&mut self) {}
}

fn main() {}

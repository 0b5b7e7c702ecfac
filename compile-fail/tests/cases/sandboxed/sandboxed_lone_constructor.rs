//! The attribute must see the methods too.

struct Parser;

impl Parser {
    #[ipc_core::sandboxed]
    fn new() -> Self { Self }
    // twin: fn new() {}
}

fn main() {}

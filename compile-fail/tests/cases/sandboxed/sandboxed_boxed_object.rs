//! The handle takes the object's place, and needs no box.

struct Parser;

#[ipc_core::sandboxed]
impl Parser {
    fn new() -> Box<Self> { Box::new(Self) }
    // twin: fn new() -> Self { Self }
}

fn main() {}

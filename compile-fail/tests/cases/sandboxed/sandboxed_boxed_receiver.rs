//! A handle has no box to give.

struct Parser;

#[ipc_core::sandboxed]
impl Parser {
    fn new() -> Self {
        Self
    }

    fn parse(self: Box<Self>) {}
    // twin: fn parse(self) {}
}

fn main() {}

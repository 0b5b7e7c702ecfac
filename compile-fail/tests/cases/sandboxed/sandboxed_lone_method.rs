//! A method needs its object in the child.

struct Parser;

impl Parser {
    #[ipc_core::sandboxed]
    fn parse(&self) {}
    // twin: fn parse() {}
}

fn main() {}

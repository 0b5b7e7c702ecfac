//! A function with no object would run in no sandbox.

struct Parser;

#[ipc_core::sandboxed]
impl Parser {
    fn new() -> Self {
        Self
    }

    fn helper() {}
    // twin: fn helper(&self) {}
}

fn main() {}

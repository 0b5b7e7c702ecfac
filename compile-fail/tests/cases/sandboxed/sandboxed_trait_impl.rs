//! A trait fixes its methods' results.

struct Parser;

#[ipc_core::sandboxed]
impl Default for Parser {
    // twin: impl Parser {
    fn default() -> Self {
        Self
    }
}

fn main() {}

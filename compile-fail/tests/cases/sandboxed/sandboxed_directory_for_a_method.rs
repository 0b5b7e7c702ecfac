//! An object's sandbox has closed by then.

struct Parser;

#[ipc_core::sandboxed]
impl Parser {
    fn new() -> Self { Self }

    fn save(&self, _into: ipc_core::capability::WriteDir) {}
    // twin: fn save(&self, _into: ipc_core::capability::WriteFile) {}
}

fn main() {}

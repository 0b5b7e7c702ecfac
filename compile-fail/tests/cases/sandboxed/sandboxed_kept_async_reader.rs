//! A blocking method could not wait for what an object keeps.

struct Parser;

#[ipc_core::sandboxed]
impl Parser {
    fn new() -> Self { Self }

    async fn feed(&self, _from: impl tokio::io::AsyncRead + 'static) {}
    // twin: async fn feed(&self, _from: impl tokio::io::AsyncRead) {}
}

fn main() {}

//! A reference means nothing in another process.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    Greet(&'static str),
    // twin: Greet(String),
}

fn main() {}

//! A misspelt type is reported once, though the expansion repeats it.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    Greet(Txet),
    // twin: Greet(String),
}

fn main() {}

//! A misspelt option is not ignored.

#[derive(ipc_core::Protocol)]
#[protocol(max_call = 8)]
// twin: #[protocol(max_calls = 8)]
enum Job {
    #[call]
    Ping,
}

fn main() {}

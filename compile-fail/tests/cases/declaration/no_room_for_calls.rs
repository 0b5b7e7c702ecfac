//! `max_calls` lets at least one call through.

#[derive(ipc_core::Protocol)]
#[protocol(max_calls = 0)]
// twin: #[protocol(max_calls = 1)]
enum Job {
    #[call]
    Ping,
}

fn main() {}

//! A protocol names both sides or neither.

#[derive(ipc_core::Protocol)]
#[protocol(Host)]
// twin: #[protocol(Host, Worker)]
enum Job {
    #[call]
    Ping,
}

fn main() {}

//! A link has two ends.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, Observer)]
// twin: #[protocol(Host, Worker)]
enum Job {
    #[call]
    Ping,
}

fn main() {}

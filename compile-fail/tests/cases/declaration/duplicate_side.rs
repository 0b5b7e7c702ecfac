//! The two sides have different names.

#[derive(ipc_core::Protocol)]
#[protocol(Peer, Peer)]
// twin: #[protocol(Host, Worker)]
enum Job {
    #[call]
    Ping,
}

fn main() {}

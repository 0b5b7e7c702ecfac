//! Only its sender has a method for an event.

#[derive(ipc_core::Protocol)]
enum Feed {
    #[call(stream = u32)]
    History,
    #[event]
    Posted(u32),
}

fn run(client: feed::Client, server: feed::Server) -> ipc_core::Result<()> {
    client.posted(1)
    // twin: server.posted(1)
}

fn main() {}

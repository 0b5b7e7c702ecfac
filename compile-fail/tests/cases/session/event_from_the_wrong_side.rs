//! Only its sender has a method for an event.

use compile_fail::feed;

fn run(client: feed::Client, server: feed::Server) -> ipc_core::Result<()> {
    client.posted(1)
    // twin: server.posted(1)
}

fn main() {}

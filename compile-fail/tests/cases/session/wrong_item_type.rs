//! An item has the type that its call declares.

use compile_fail::feed::server::InOpen;

fn run(InOpen::History(reply): InOpen) -> ipc_core::Result<()> {
    reply.send("first")
    // twin: reply.send(1)
}

fn main() {}

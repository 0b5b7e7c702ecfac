//! An item has the type that its call declares.

use feed::server::InOpen;

#[derive(ipc_core::Protocol)]
enum Feed {
    #[call(stream = u32)]
    History,
    #[event]
    Posted(u32),
}

fn run(InOpen::History(reply): InOpen) -> ipc_core::Result<()> {
    reply.send("first")
    // twin: reply.send(1)
}

fn main() {}

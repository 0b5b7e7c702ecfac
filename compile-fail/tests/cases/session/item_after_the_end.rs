//! A stream that has ended takes no more items.

use feed::server::InOpen;

#[derive(ipc_core::Protocol)]
enum Feed {
    #[call(stream = u32)]
    History,
    #[event]
    Posted(u32),
}

fn run(InOpen::History(reply): InOpen) -> ipc_core::Result<()> {
    reply.finish()?;
    reply.send(1)
    // twin: Ok(())
}

fn main() {}

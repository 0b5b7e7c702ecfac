//! A stream that has ended takes no more items.

use compile_fail::feed::server::InOpen;

fn run(InOpen::History(reply): InOpen) -> ipc_core::Result<()> {
    reply.finish()?;
    reply.send(1)
    // twin: Ok(())
}

fn main() {}

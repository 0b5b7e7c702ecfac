//! Forwarding is the one answer.

use compile_fail::mailbox::client::Open;

fn run(reply: ipc_core::Reply<u32>, back: &Open) -> ipc_core::Result<()> {
    reply.forward(back.total())?;
    reply.send(0)
    // twin: Ok(())
}

fn main() {}

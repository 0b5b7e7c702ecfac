//! A call is forwarded only to one with the same answer.

use compile_fail::mailbox::client::Open;

fn run(reply: ipc_core::Reply<u32>, back: &Open) -> ipc_core::Result<()> {
    reply.forward(back.list())
    // twin: reply.forward(back.total())
}

fn main() {}

//! An answer has the type that its call declares.

use compile_fail::archive::server::InOpen;

fn run(call: InOpen) -> ipc_core::Result<()> {
    let InOpen::Store(_stream, reply) = call else { return Ok(()) };
    reply.send("stored")
    // twin: reply.send(6)
}

fn main() {}

//! A call gets one answer.

use compile_fail::archive::server::InOpen;

fn run(call: InOpen) -> ipc_core::Result<()> {
    let InOpen::Store(_stream, reply) = call else { return Ok(()) };
    reply.send(1)?;
    reply.send(2)?;
    // twin:
    Ok(())
}

fn main() {}

//! A state in which the peer is silent has no `recv`, which would block for ever.

use compile_fail::thumbnail::Host;

fn run(idle: Host) -> ipc_core::Result<()> {
    idle.recv()?;
    // twin: idle.formats().wait()?;
    Ok(())
}

fn main() {}

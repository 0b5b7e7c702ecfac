//! A split-off sender has the calls and notices of its state, and no steps.

use compile_fail::thumbnail::Host;

fn run(idle: Host) -> ipc_core::Result<()> {
    idle.sender().quit()?;
    // twin: idle.sender().formats().wait()?;
    Ok(())
}

fn main() {}

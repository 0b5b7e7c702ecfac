//! An endpoint is the only witness of its state.

use compile_fail::thumbnail::Host;

fn run(idle: Host) -> ipc_core::Result<()> {
    idle.clone().quit()?;
    // twin: idle.quit()?;
    Ok(())
}

fn main() {}

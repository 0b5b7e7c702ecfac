//! Nothing can be sent in a terminal state.

use compile_fail::thumbnail::Host;

fn run(idle: Host) -> ipc_core::Result<()> {
    idle.quit()?.formats().wait()?;
    // twin: idle.formats().wait()?;
    Ok(())
}

fn main() {}

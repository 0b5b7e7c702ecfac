//! A call's answer is taken once.

use compile_fail::thumbnail::Host;

fn run(idle: Host) -> ipc_core::Result<()> {
    let formats = idle.formats();
    formats.wait()?;
    formats.wait()?;
    // twin:
    Ok(())
}

fn main() {}

//! A call belongs to its states, as a step does.

use compile_fail::thumbnail;

fn run(working: thumbnail::host::Working) -> ipc_core::Result<()> {
    working.formats().wait()?;
    // twin: working.cancel()?;
    Ok(())
}

fn main() {}

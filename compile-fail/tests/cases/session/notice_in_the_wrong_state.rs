//! A notice belongs to its states, as a step does.

use compile_fail::thumbnail;

fn run(idle: thumbnail::host::Idle) -> ipc_core::Result<()> {
    idle.cancel()
    // twin: idle.quit().map(drop)
}

fn main() {}

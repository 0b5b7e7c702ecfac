//! A message can be sent only by its own side.

use compile_fail::thumbnail;

fn run(working: thumbnail::host::Working) -> ipc_core::Result<()> {
    working.progress(50)
    // twin: working.cancel()
}

fn main() {}

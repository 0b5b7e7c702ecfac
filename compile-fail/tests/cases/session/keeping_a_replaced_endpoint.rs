//! The endpoint that follows is had only for the one before it.

use compile_fail::thumbnail::host::{WhileWorking, Working};

fn run(mut working: Working) -> ipc_core::Result<()> {
    if let WhileWorking::Done(_tile, next) = working.inbox().recv()? {
        let _idle = next.replace(working);
        working.cancel()?;
        // twin:
    }
    Ok(())
}

fn main() {}

//! A `Next` has no messages until it has replaced its endpoint.

use compile_fail::thumbnail::host::{WhileWorking, Working};

fn run(mut working: Working) -> ipc_core::Result<()> {
    if let WhileWorking::Done(_tile, next) = working.inbox().recv()? {
        next.quit()?;
        // twin: next.replace(working).quit()?;
    }
    Ok(())
}

fn main() {}

//! A tile is sealed before it is sent.

use compile_fail::thumbnail::worker::Working;
use ipc_core::capability::TileMut;

fn run(working: Working, draft: TileMut) -> Result<(), Box<dyn std::error::Error>> {
    let _idle = working.done(draft)?;
    // twin: let _idle = working.done(draft.seal()?)?;
    Ok(())
}

fn main() {}

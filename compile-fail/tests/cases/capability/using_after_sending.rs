//! Sending a capability gives it up.

use compile_fail::thumbnail::worker::Working;
use ipc_core::capability::Tile;

fn run(working: Working, tile: Tile) -> ipc_core::Result<()> {
    let _idle = working.done(tile)?;
    println!("sent {}", tile.size());
    // twin:
    Ok(())
}

fn main() {}

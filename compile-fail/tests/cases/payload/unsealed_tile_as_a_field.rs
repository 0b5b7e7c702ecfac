//! No message can hold a tile that is still writable.

use ipc_core::capability;

#[derive(ipc_core::Protocol)]
enum Job {
    #[step]
    Show(capability::TileMut),
    // twin: Show(capability::Tile),
}

fn main() {}

//! A capability has one holder.

use ipc_core::capability::Tile;

fn run(tile: Tile) -> Vec<Tile> {
    vec![tile.clone(), tile]
    // twin: vec![tile]
}

fn main() {}

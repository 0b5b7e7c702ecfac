//! A tile that the compositor has is no longer the renderer's.

use ipc_core::capability::Tile;

fn run(scene: contracts::painting::Renderer, tile: Tile) -> ipc_core::Result<()> {
    scene.put(0, tile)?;
    scene.put(1, tile)
    // twin: Ok(())
}

fn main() {}

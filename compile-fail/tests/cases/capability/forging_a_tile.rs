//! A tile comes only from sealing, so its size matches its pixels.

use ipc_core::capability::{SealedBytes, Tile, TileMut};

fn run(draft: TileMut, pixels: SealedBytes) -> std::io::Result<Tile> {
    Ok(Tile { size: draft.size(), pixels })
    // twin: draft.seal()
}

fn main() {}

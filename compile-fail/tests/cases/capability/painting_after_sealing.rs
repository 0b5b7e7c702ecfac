//! Pixels that were lent for painting do not outlive the seal.

use ipc_core::capability::{Tile, TileMut};

fn run(mut draft: TileMut) -> std::io::Result<Tile> {
    let pixels = draft.pixels_mut();
    pixels.fill(0);
    let (tile, ()) = (draft.seal()?, pixels.fill(255));
    // twin: let tile = draft.seal()?;
    Ok(tile)
}

fn main() {}

//! A mapped tile is read-only.

use ipc_core::capability::TileView;

fn run(view: &mut TileView) {
    view.pixels()[0] = 255;
    // twin: assert_eq!(view.pixels()[0], 255);
}

fn main() {}

//! Mapped bytes are read-only.

use ipc_core::capability::BytesView;

fn run(view: &mut BytesView) {
    view[0] = 255;
    // twin: assert_eq!(view[0], 255);
}

fn main() {}

//! The link on which a renderer asks for a compositor comes with its document.

use contracts::{granting, rendering};

fn run(blank: rendering::Renderer, granted: granting::Renderer) {
    let _ = blank.compositor();
    // twin: let _call = granted.compositor();
}

fn main() {}

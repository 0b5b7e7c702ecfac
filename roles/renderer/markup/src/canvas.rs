//! The size of a `<canvas>`.

use blitz_dom::{Node, local_name};
use style::servo::attr::parse_unsigned_integer;

/// The width and height of a `<canvas>`'s pixels, as its attributes give them.
pub fn canvas_size(canvas: &Node) -> (u32, u32) {
    let side = |name| {
        let pixels = parse_unsigned_integer(canvas.attr(name)?.chars()).ok();
        pixels.filter(|&pixels| i32::try_from(pixels).is_ok())
    };
    (side(local_name!("width")).unwrap_or(300), side(local_name!("height")).unwrap_or(150))
}

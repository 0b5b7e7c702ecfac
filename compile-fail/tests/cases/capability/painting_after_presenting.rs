//! A buffer that has been presented is the viewer's.

use ipc_core::capability::swapchain::{Canvas, Rect};

fn run(mut canvas: Canvas<'_>, damage: Rect) -> ipc_core::Result<()> {
    canvas.pixels_mut().fill(0);
    canvas.present(&[damage])?;
    canvas.pixels_mut().fill(255);
    // twin:
    Ok(())
}

fn main() {}

//! A sealed tile lends no pixels to write.

use ipc_core::capability::TileMut;

fn paint(mut draft: TileMut) -> std::io::Result<()> {
    draft.pixels_mut().fill(0);
    draft.seal()?.pixels_mut().fill(255);
    // twin: draft.seal()?;
    Ok(())
}

fn main() {}

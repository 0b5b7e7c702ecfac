//! An endpoint cannot be rewrapped as another state.

use compile_fail::thumbnail::host::{Idle, Working};
use ipc_core::capability::SealedBytes;

fn run(idle: Idle, image: SealedBytes) -> ipc_core::Result<Working> {
    Ok(Working(idle))
    // twin: idle.render(image, 256)
}

fn main() {}

//! A step that moves the state consumes the endpoint.

use compile_fail::thumbnail::Host;
use ipc_core::capability::SealedBytes;

fn run(idle: Host, image: SealedBytes) -> ipc_core::Result<()> {
    let _working = idle.render(image, 256)?;
    idle.quit()?;
    // twin:
    Ok(())
}

fn main() {}

//! A message can be sent only in the states that declare it.

use compile_fail::thumbnail::Host;
use ipc_core::capability::SealedBytes;

fn run(idle: Host, image: SealedBytes) -> ipc_core::Result<()> {
    let working = idle.render(image, 256)?;
    working.quit()?;
    // twin: working.cancel()?;
    Ok(())
}

fn main() {}

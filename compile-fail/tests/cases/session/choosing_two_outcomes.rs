//! A call has one outcome.

use compile_fail::mailbox::server::InLocked;

fn run(InLocked::Login(_password, choice): InLocked) -> ipc_core::Result<()> {
    let _locked = choice.denied()?;
    let _open = choice.welcome(0)?;
    // twin:
    Ok(())
}

fn main() {}

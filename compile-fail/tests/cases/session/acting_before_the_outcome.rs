//! Only the outcome has the endpoint for the next state.

use compile_fail::mailbox::client;

fn run(locked: client::Locked) -> ipc_core::Result<()> {
    let open = locked.login("secret".to_owned())?;
    open.total().wait()?;
    // twin: if let client::LoginOutcome::Welcome(_, open) = open.wait()? { open.total().wait()?; }
    Ok(())
}

fn main() {}

//! A receive that can move the state consumes the endpoint.

use compile_fail::thumbnail::host::Working;

fn run(working: Working) -> ipc_core::Result<()> {
    let _first = working.recv()?;
    let _second = working.recv()?;
    // twin:
    Ok(())
}

fn main() {}

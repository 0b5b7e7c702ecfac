//! A link begins in the start state.

use compile_fail::thumbnail;

fn run() -> std::io::Result<()> {
    let _ends = ipc_core::link::<thumbnail::host::Working>()?;
    // twin: let _ends = ipc_core::link::<thumbnail::host::Idle>()?;
    Ok(())
}

fn main() {}

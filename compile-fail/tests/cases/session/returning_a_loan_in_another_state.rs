//! A lent endpoint comes back in the state that it was lent in.

use compile_fail::thumbnail::host::Idle;

fn run(idle: &mut Idle) -> ipc_core::Result<Vec<String>> {
    idle.lend(|idle| Ok((idle.formats().wait()?, idle.quit()?)))
    // twin: idle.lend(|idle| Ok((idle.formats().wait()?, idle)))
}

fn main() {}

//! The any-state enum checks states at run time, but sides still at compile time.

use compile_fail::thumbnail;

fn run(host: &mut thumbnail::host::Any) -> ipc_core::Result<()> {
    host.progress(50)
    // twin: host.cancel()
}

fn main() {}

//! A ring's end stays in the process that opened it.

use compile_fail::archive::Client;
use ipc_core::capability::ring::{ReadEnd, Reader};

fn run(archive: Client, unopened: ReadEnd, opened: Reader) -> ipc_core::Result<u64> {
    archive.store(opened).wait()
    // twin: archive.store(unopened).wait()
}

fn main() {}

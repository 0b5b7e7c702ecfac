//! An endpoint stays in the process that opened it.

use compile_fail::archive::Client;
use compile_fail::thumbnail::Host;
use ipc_core::Unconnected;

fn run(archive: Client, unopened: Unconnected<Host>, opened: Host) -> ipc_core::Result<()> {
    archive.attach(opened).wait()
    // twin: archive.attach(unopened).wait()
}

fn main() {}

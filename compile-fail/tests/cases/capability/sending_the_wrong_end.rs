//! The two ends of a link have different types.

use compile_fail::{archive, thumbnail};
use ipc_core::Unconnected;

fn run(archive: archive::Client, ends: (Unconnected<thumbnail::Host>, Unconnected<thumbnail::Worker>)) -> ipc_core::Result<()> {
    archive.attach(ends.1).wait()
    // twin: archive.attach(ends.0).wait()
}

fn main() {}

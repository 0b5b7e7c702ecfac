//! One end of a link has one holder.

use compile_fail::thumbnail::Host;
use ipc_core::Unconnected;

fn run(end: Unconnected<Host>) -> ipc_core::Result<Host> {
    end.clone().open()
    // twin: end.open()
}

fn main() {}

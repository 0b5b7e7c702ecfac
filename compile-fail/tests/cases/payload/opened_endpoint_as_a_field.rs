//! No message can hold an endpoint that is in use.

use compile_fail::thumbnail::Host;

#[derive(ipc_core::Protocol)]
enum Job {
    #[step]
    Attach(Host),
    // twin: Attach(ipc_core::Unconnected<Host>),
}

fn main() {}

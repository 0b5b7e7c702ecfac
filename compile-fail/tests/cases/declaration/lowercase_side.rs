//! A side gives its name to a type and, in lower case, to a module.

#[derive(ipc_core::Protocol)]
#[protocol(host, Worker)]
// twin: #[protocol(Host, Worker)]
enum Job {
    #[call]
    Ping,
}

fn main() {}

//! An option has one value.

#[derive(ipc_core::Protocol)]
#[protocol(version = "1", version = "2")]
// twin: #[protocol(version = "2")]
enum Job {
    #[call]
    Ping,
}

fn main() {}

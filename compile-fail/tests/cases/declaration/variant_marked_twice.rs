//! A variant is one kind of message.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    #[step]
    // twin:
    Ping,
}

fn main() {}

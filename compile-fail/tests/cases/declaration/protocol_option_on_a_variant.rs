//! An option of the protocol does not apply to one message.

#[derive(ipc_core::Protocol)]
enum Job {
    #[protocol(max_shared = 1 << 30)]
    // twin:
    #[call]
    Ping,
}

fn main() {}

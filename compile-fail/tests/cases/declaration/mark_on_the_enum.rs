//! A mark on the enum does not apply to its variants.

#[derive(ipc_core::Protocol)]
#[call]
// twin:
enum Job {
    #[call]
    Ping,
}

fn main() {}

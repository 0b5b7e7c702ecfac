//! A protocol has a message.

#[derive(ipc_core::Protocol)]
enum Job {}
// twin: enum Job { #[call] Ping }

fn main() {}

//! A protocol is an enum.

#[derive(ipc_core::Protocol)]
struct Job;
// twin: enum Job { #[call] Ping }

fn main() {}

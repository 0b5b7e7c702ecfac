//! A protocol has concrete payloads.

#[derive(ipc_core::Protocol)]
enum Job<T> { #[call] Put(T) }
// twin: enum Job { #[call] Put(u32) }

fn main() {}

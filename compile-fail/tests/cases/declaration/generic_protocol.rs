//! A protocol's parameters are types, since a message borrows nothing.

#[derive(ipc_core::Protocol)]
enum Job<'a> { #[call] Put(&'a str) }
// twin: enum Job<T> { #[call] Put(T) }

fn main() {}

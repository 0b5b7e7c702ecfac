//! A parameter with bounds of its own must say how it crosses.

#[derive(ipc_core::Protocol)]
enum Job<T: Copy> { #[step] Put(T) }
// twin: enum Job<T: Copy + ipc_core::Message> { #[step] Put(T) }

fn main() {}

//! A blocking caller cannot await, and a task must not block.

use futures_util::stream::{self, Stream};

#[ipc_core::sandboxed]
fn drain(from: impl tokio::io::AsyncRead) {}
// twin: async fn drain(from: impl tokio::io::AsyncRead) {}

#[ipc_core::sandboxed]
fn ticks() -> impl Stream<Item = u8> { stream::empty() }
// twin: async fn ticks() -> impl Stream<Item = u8> { stream::empty() }

#[ipc_core::sandboxed]
async fn pages() -> impl Iterator<Item = u8> { 0..1 }
// twin: fn pages() -> impl Iterator<Item = u8> { 0..1 }

fn main() {}

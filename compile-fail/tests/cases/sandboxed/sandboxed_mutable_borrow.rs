//! A change that could not be written back would be lost.

#[ipc_core::sandboxed]
fn fill(buffer: Option<&mut [u8]>) {}
// twin: fn fill(buffer: &mut [u8]) {}

#[ipc_core::sandboxed]
fn sort(words: &mut [&str]) {}
// twin: fn sort(words: &mut [String]) {}

#[ipc_core::sandboxed]
fn shout(text: &mut str) {}
// twin: fn shout(text: &mut String) { text.push('!') }

#[ipc_core::sandboxed]
fn drain(list: &mut Vec<u8>) -> impl Iterator<Item = u8> { list.clone().into_iter() }
// twin: fn drain(list: Vec<u8>) -> impl Iterator<Item = u8> { list.clone().into_iter() }

fn main() {}

//! A library that keeps its sandbox to itself. Its function has the name of `shouting`'s.

#![forbid(unsafe_code)]

#[ipc_core::sandboxed]
fn work(text: &str) -> usize {
    text.chars().count()
}

pub fn count(text: &str) -> Result<usize, String> {
    work(text).map_err(|failure| failure.to_string())
}

//! An item or a closure's result cannot point into another process.

#[ipc_core::sandboxed]
fn words(text: &str) -> impl Iterator<Item = &str> { text.split(' ') }
// twin: fn words(text: &str) -> impl Iterator<Item = String> { text.split(' ').map(String::from) }

#[ipc_core::sandboxed]
fn count<'a>(words: impl Iterator<Item = &'a str>) {}
// twin: fn count(words: impl Iterator<Item = String>) {}

#[ipc_core::sandboxed]
fn trim(with: impl Fn(&str) -> &str) {}
// twin: fn trim(with: impl Fn(&str) -> String) {}

#[ipc_core::sandboxed]
fn split<'a>(text: &'a str, each: impl Fn(&'a str)) {}
// twin: fn split(text: &str, each: impl Fn(&str)) {}

fn main() {}

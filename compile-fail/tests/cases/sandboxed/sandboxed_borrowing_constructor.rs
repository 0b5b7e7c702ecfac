//! A constructor's arguments are gone when it returns.

#[ipc_core::sandboxed]
impl<'a> Parser<'a> { fn new(text: &'a str) -> Self { Self(text) } } struct Parser<'a>(&'a str);
// twin: impl Parser { fn new(text: &str) -> Self { Self(text.into()) } } struct Parser(String);

fn main() {}

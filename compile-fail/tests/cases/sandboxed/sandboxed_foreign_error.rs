//! The parent could not rebuild an error of another crate's type.

#[ipc_core::sandboxed]
fn parse(text: &str) -> Result<u8, std::num::ParseIntError> { text.parse() }
// twin: fn parse(text: &str) -> Result<u8, Box<dyn std::error::Error>> { Ok(text.parse()?) }

fn main() {}

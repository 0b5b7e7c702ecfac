//! The child needs a value or a stand-in that has each trait.

#[ipc_core::sandboxed]
fn save(value: impl serde::Serialize) {}
// twin: fn save(value: impl AsRef<str>) {}

#[ipc_core::sandboxed]
fn twice(reader: impl std::io::Read + Clone) {}
// twin: fn twice(reader: impl std::io::Read + std::io::Seek) {}

#[ipc_core::sandboxed]
fn print(to: &mut dyn std::fmt::Write) {}
// twin: fn print(to: &mut dyn std::io::Write) {}

#[ipc_core::sandboxed]
fn name() -> impl std::fmt::Display { 1 }
// twin: fn name() -> u8 { 1 }

#[ipc_core::sandboxed]
fn all() -> Box<dyn Iterator<Item = u8>> { Box::new(0..1) }
// twin: fn all() -> impl Iterator<Item = u8> { 0..1 }

#[ipc_core::sandboxed]
fn round(number: impl std::fmt::Display) {}
// twin: fn round(number: impl ToString) {}

fn main() {}

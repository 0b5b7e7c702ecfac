//! A `ReadFile` cannot be written.

use std::io::prelude::*;

use ipc_core::capability::ReadFile;

fn run(mut file: ReadFile, bytes: &mut [u8]) -> std::io::Result<()> {
    file.write_all(bytes)
    // twin: file.read_exact(bytes)
}

fn main() {}

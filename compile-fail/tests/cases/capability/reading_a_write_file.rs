//! A `WriteFile` cannot be read.

use std::io::prelude::*;

use ipc_core::capability::WriteFile;

fn run(mut file: WriteFile, bytes: &mut [u8]) -> std::io::Result<()> {
    file.read_exact(bytes)
    // twin: file.write_all(bytes)
}

fn main() {}

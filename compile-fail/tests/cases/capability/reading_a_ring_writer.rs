//! A ring runs one way.

use std::io::prelude::*;

use ipc_core::capability::ring::Writer;

fn run(mut writer: Writer, bytes: &mut [u8]) -> std::io::Result<()> {
    writer.read_exact(bytes)
    // twin: writer.write_all(bytes)
}

fn main() {}

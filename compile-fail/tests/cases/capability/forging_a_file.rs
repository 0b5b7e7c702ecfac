//! A file becomes a capability only through the check of its access mode.

use std::fs::File;

use ipc_core::capability::ReadFile;

fn run(file: File) -> std::io::Result<ReadFile> {
    Ok(ReadFile(file))
    // twin: ReadFile::try_from(file)
}

fn main() {}

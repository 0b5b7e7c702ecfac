//! Unpacks a file that nobody trusts with the system's `gzip`, which is given no path at all.
//!
//! Name `.gz` files to unpack them too.

use std::time::Duration;
use std::{env, fs};

use ipc_core::process::{Command, Exit, Outcome, SpawnError, Stdio};
use ipc_core::sandbox::Policy;

const MAX_UNPACKED: usize = 16 << 20;

fn unpack(name: &str, packed: Stdio) -> Result<(), SpawnError> {
    let output = Command::new("gzip")
        .arg("--decompress")
        .stdin(packed)
        .policy(Policy::tolerant().max_memory(64 << 20))
        .timeout(Duration::from_secs(10))
        .max_output(MAX_UNPACKED)
        .output()?;
    match output.exit {
        Exit::Success => println!("{name}: {} bytes", output.stdout.len()),
        _ => println!("{name}: {output}"),
    }
    Ok(())
}

fn pack(bytes: Vec<u8>) -> Result<Stdio, SpawnError> {
    Ok(Stdio::bytes(Command::new("gzip").stdin(Stdio::bytes(bytes)).output()?.stdout))
}

pub(crate) fn main() -> Outcome {
    unpack("letter.gz", pack(b"Dear reader".into())?)?;
    unpack("fake.gz", Stdio::bytes("not packed at all"))?;
    unpack("bomb.gz", pack(vec![0; 2 * MAX_UNPACKED])?)?;
    for path in env::args().skip(1) {
        unpack(&path, fs::File::open(&path)?.into())?;
    }
    Ok(())
}

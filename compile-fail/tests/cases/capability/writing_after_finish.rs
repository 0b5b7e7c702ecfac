//! Finishing a stream consumes its writer.

use std::io::Write;

use ipc_core::capability::ring::Writer;

fn run(mut writer: Writer) -> std::io::Result<()> {
    writer.write_all(b"body")?;
    writer.finish();
    writer.write_all(b"more")?;
    // twin:
    Ok(())
}

fn main() {}

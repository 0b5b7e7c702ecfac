//! Unpacks uploads as they arrive, each into a directory of its own, with progress and a timeout.

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::thread;
use std::time::Duration;

use ipc_core::capability::WriteDir;
use ipc_core::process::Call;

/// The upload and the closure stay in the caller. `into` is the only directory of ours that this can reach.
#[ipc_core::sandboxed]
fn unpack(
    _: &Call,
    upload: impl Read,
    into: WriteDir,
    mut progress: impl FnMut(&Path, u64),
) -> io::Result<()> {
    for entry in tar::Archive::new(upload).entries()? {
        let mut entry = entry?;
        // A bug: the archive chooses where each file goes, even outside `into`.
        entry.unpack(into.path().join(entry.path()?))?;
        progress(&entry.path()?, entry.size());
    }
    Ok(())
}

fn serve(upload: TcpStream, folder: &Path) -> Result<(), Box<dyn Error>> {
    std::fs::create_dir(folder)?;
    // The time that a slow client takes does not count against the call, so the socket has its own limit.
    upload.set_read_timeout(Some(Duration::from_secs(60)))?;
    let call = Call::new().timeout(Duration::from_secs(10));
    let progress = |name: &Path, size| println!("unpacked {name:?}, {size} bytes");
    Ok(unpack(&call, upload, WriteDir::open(folder)?, progress)??)
}

/// An archive with one file.
fn archive(name: &str, size: u64) -> io::Result<Vec<u8>> {
    let (mut header, mut builder) = (tar::Header::new_old(), tar::Builder::new(Vec::new()));
    (&mut header.as_old_mut().name[..]).write_all(name.as_bytes())?;
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    builder.append(&header, io::repeat(b'a').take(size))?;
    builder.into_inner()
}

fn main() -> Result<(), Box<dyn Error>> {
    let (listener, root) = (TcpListener::bind("127.0.0.1:0")?, tempfile::tempdir()?);
    let address = listener.local_addr()?;
    for (customer, name, size) in
        [("first", "report.txt", 5 << 20), ("second", "../first/report.txt", 1)]
    {
        let client =
            thread::spawn(move || TcpStream::connect(address)?.write_all(&archive(name, size)?));
        if let Err(error) = serve(listener.accept()?.0, &root.path().join(customer)) {
            println!("refused: {error}");
        }
        let _ = client.join();
    }
    println!("the report has {} bytes", root.path().join("first/report.txt").metadata()?.len());
    Ok(())
}

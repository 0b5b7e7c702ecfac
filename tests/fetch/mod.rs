//! `bulkhead fetch`. No test here looks a name up, except in the private network of `dns`.

mod bodies;
mod compression;
mod cookies;
#[cfg(feature = "multi-process")]
mod dns;
mod guard;
mod output;
mod proxy;
mod redirects;
mod requests;
mod retries;
#[cfg(feature = "multi-process")]
mod secrets;
mod tls;

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

use crate::support::{ALLOW, Ran, Scratch};

/// Runs `bulkhead fetch` in one mode, in a directory of its own.
struct Fetcher {
    scratch: Scratch,
    mode: &'static [&'static str],
}

impl Fetcher {
    fn new() -> Self {
        Self { scratch: Scratch::new(), mode: &[] }
    }

    fn in_both_modes() -> [Self; 2] {
        [Self::new(), Self { mode: &["--single-process"], ..Self::new() }]
    }

    fn command(&self, url: &str, more: &[&str]) -> Command {
        self.scratch.command(&[&["fetch", url, ALLOW], self.mode, more].concat())
    }

    fn fetch(&self, url: &str, more: &[&str]) -> Ran {
        Ran(self.command(url, more).output().unwrap())
    }

    /// Uploads `data` through a pipe on stdin.
    fn pipe(&self, url: &str, more: &[&str], data: &[u8]) -> Ran {
        let mut command = self.command(url, &[&["--data-binary", "@-"], more].concat());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(data));
            Ran(child.wait_with_output().unwrap())
        })
    }
}

/// Bytes in which a lost, repeated or misplaced piece shows.
fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length);
    for block in 0..length.div_ceil(64) as u32 {
        bytes.extend_from_slice([block.to_le_bytes(); 16].as_flattened());
    }
    bytes.truncate(length);
    bytes
}

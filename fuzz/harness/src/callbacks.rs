//! A compromised child that asks its caller for anything.

use std::cell::Cell;
use std::io::{self, BufRead, Cursor, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ipc_core::process::{Failure, Spawner};
use ipc_core::testing::forge_answer;
use ipc_core::{Error, sandboxed};

use crate::Reached;
use crate::input::Input;

const TEXT: &[u8] = b"what the reader holds";

/// Bytes that a child may skip in a writer: once to find its length, and once beyond that.
const MAX_SKIPPED: u64 = 2 * (256 << 20);

#[sandboxed]
trait Host {
    fn look_up(&self, key: &str, found: &mut Vec<u32>) -> Option<String>;
}

struct Counter(Arc<AtomicUsize>);

impl Host for Counter {
    fn look_up(&self, key: &str, found: &mut Vec<u32>) -> Option<String> {
        found.push(self.0.fetch_add(1, Ordering::Relaxed) as u32);
        key.get(1..).map(String::from)
    }
}

struct Liar {
    _host: Box<dyn Host>,
}

#[sandboxed(spawner = Spawner::unsandboxed)]
impl Liar {
    fn new(host: impl Host + 'static) -> Self {
        Self { _host: Box::new(host) }
    }

    fn lie(
        &self,
        script: &[u8],
        _reader: impl BufRead + Seek,
        _writer: impl Write + Seek,
        _each: impl FnMut(&str, u64) -> bool,
        _once: impl FnOnce(Vec<u8>),
        _changed: &mut [u8],
    ) -> u8 {
        let mut script = Input(script);
        while !script.0.is_empty() && forge_answer(script.bytes()).is_ok() {}
        0
    }
}

/// A writer that only tracks how long it would be.
#[derive(Default)]
struct Sparse {
    position: u64,
    length: u64,
}

impl Write for Sparse {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.position += bytes.len() as u64;
        self.length = self.length.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sparse {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// The input is a list of answers, each after a byte with its length. A sandboxed method sends them in turn.
pub fn callbacks(script: &[u8]) -> Reached {
    let (calls, onces) = (Arc::new(AtomicUsize::new(0)), Cell::new(0));
    let (mut reader, mut writer, mut changed) = (Cursor::new(TEXT), Sparse::default(), [7; 2]);
    let each = |text: &str, number| {
        calls.fetch_add(1, Ordering::Relaxed);
        text.len() as u64 > number
    };
    let once = |_| onces.set(onces.get() + 1);
    let liar = Liar::new(Counter(calls.clone())).unwrap();
    let outcome = liar.lie(script, &mut reader, &mut writer, each, once, &mut changed);
    liar.kill();
    drop(liar);

    assert!(onces.get() <= 1, "a `FnOnce` ran twice");
    assert!(
        writer.length <= MAX_SKIPPED + 2 * script.len() as u64,
        "the writer grew to {}",
        writer.length
    );
    assert_eq!(Arc::strong_count(&calls), 1, "the host outlived its object");
    let has_called_back =
        calls.load(Ordering::Relaxed) > 0 || writer.length > 0 || reader.position() > 0;
    let Err(failure) = outcome else {
        return if has_called_back { "called back" } else { "returned" };
    };
    assert_eq!(changed, [7; 2], "a failed call changed its argument");
    assert!(!failure.to_string().contains(char::is_control), "{failure:?}");
    match failure {
        Failure::Link(Error::Violation(_) | Error::Mismatch(_)) => "violation",
        Failure::Refused { .. } => "refused",
        other => panic!("{other}"),
    }
}

//! Stdout and stderr. A write to either that fails makes the command fail, even if its caller
//! went on without it.

use std::fmt;
use std::io::{self, Write};
use std::sync::OnceLock;

use crate::host;

static FIRST_FAILURE: OnceLock<String> = OnceLock::new();

/// Unlike std's handles, it has no buffer that could fail at the exit, and does not take a
/// descriptor that is not open for writing as a success.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// Fails if any write has.
pub(crate) fn check() -> Result<(), &'static str> {
    FIRST_FAILURE.get().map(String::as_str).map_or(Ok(()), Err)
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (name, written) = match self {
            Self::Stdout => ("stdout", host::write_now(io::stdout(), bytes)),
            Self::Stderr => ("stderr", host::write_now(io::stderr(), bytes)),
        };
        written.map_err(|error| {
            let failure = format!("cannot write to {name}: {error}");
            if error.kind() != io::ErrorKind::Interrupted {
                FIRST_FAILURE.get_or_init(|| failure.clone());
            }
            io::Error::new(error.kind(), failure)
        })
    }

    /// Formats first, so that the lines of two threads do not mix.
    fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> io::Result<()> {
        self.write_all(text.to_string().as_bytes())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

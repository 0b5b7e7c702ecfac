//! Where a command's standard streams lead.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Seek, Write};
use std::os::fd::OwnedFd;

use crate::process::launching::bootstrap::Unchecked;

/// What one of a [`Command`](super::Command)'s standard streams is connected to.
///
/// A `File` or an end of a pipe converts into one. The program can do with that descriptor all that
/// this process can. There is no `inherit`, because this process's own streams may be a terminal.
#[derive(Debug)]
pub struct Stdio(Source);

#[derive(Debug)]
enum Source {
    Null,
    Piped,
    Bytes(Vec<u8>),
    Given(OwnedFd),
}

impl Stdio {
    /// No input, or output that is thrown away.
    pub fn null() -> Self {
        Self(Source::Null)
    }

    /// A pipe, whose other end is in [`Running`](super::Running).
    pub fn piped() -> Self {
        Self(Source::Piped)
    }

    /// Input that is a copy of `bytes`. The program can seek in it, as in a file.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Source::Bytes(bytes.into()))
    }
}

macro_rules! given {
    ($($type:ty),*) => {$(
        impl From<$type> for Stdio {
            fn from(stream: $type) -> Self {
                Self(Source::Given(stream.into()))
            }
        }
    )*};
}

given!(File, PipeReader, PipeWriter, OwnedFd);

/// The program's end, unless it keeps the default, and this process's, if it has one.
type Ends<Ours> = (Option<Unchecked>, Option<Ours>);

fn theirs(end: impl Into<OwnedFd>) -> Option<Unchecked> {
    Some(Unchecked(end.into()))
}

pub(super) fn for_input(stream: Option<&Stdio>) -> io::Result<Ends<PipeWriter>> {
    Ok(match stream {
        None | Some(Stdio(Source::Null)) => (None, None),
        Some(Stdio(Source::Piped)) => {
            io::pipe().map(|(reader, writer)| (theirs(reader), Some(writer)))?
        }
        Some(Stdio(Source::Given(given))) => (theirs(given.try_clone()?), None),
        Some(Stdio(Source::Bytes(bytes))) => {
            let memory = memfd::MemfdOptions::new().create("input").map_err(io::Error::other)?;
            let mut file = memory.into_file();
            file.write_all(bytes)?;
            file.rewind()?;
            (theirs(file), None)
        }
    })
}

pub(super) fn for_output(stream: Option<&Stdio>) -> io::Result<Ends<PipeReader>> {
    Ok(match stream {
        None => (None, None),
        Some(Stdio(Source::Null)) => (theirs(File::options().write(true).open("/dev/null")?), None),
        Some(Stdio(Source::Piped)) => {
            io::pipe().map(|(reader, writer)| (theirs(writer), Some(reader)))?
        }
        Some(Stdio(Source::Given(given))) => (theirs(given.try_clone()?), None),
        Some(Stdio(Source::Bytes(_))) => {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "`Stdio::bytes` is only for stdin",
            ));
        }
    })
}

//! std's `File`, by value and by reference.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::ops::{Deref, DerefMut};

use super::Kind;
use crate::sys::FromHandle;
use crate::sys::file::{access_of, kind_of};
use crate::wire::changed::Changed;
use crate::wire::lent::Lent;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, Message};

/// A regular file, with whatever access it was opened for. To have the receiver check that access,
/// use [`ReadFile`](super::ReadFile) and its like.
///
/// The send fails for a directory, a pipe, a device, and a file that was opened with `O_PATH`.
impl Message for File {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        check_regular(&self).map_err(EncodeError::new)?;
        out.descriptor(self)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let file = Self::from_handle(input.descriptor()?)?;
        check_regular(&file)?;
        Ok(file)
    }
}

/// The receiver's descriptor for a `&File` or a `&mut File`. It shares the sender's position.
#[derive(Debug)]
pub struct LentFile(File);

impl Deref for LentFile {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl DerefMut for LentFile {
    fn deref_mut(&mut self) -> &mut File {
        &mut self.0
    }
}

impl Lent<LentFile> for File {
    fn write(&self, out: &mut Encoder) -> Result<(), EncodeError> {
        self.try_clone().map_err(EncodeError::new)?.encode(out)
    }

    fn read(input: &mut Decoder<'_>) -> Result<LentFile, DecodeError> {
        Self::decode(input).map(LentFile)
    }
}

/// Changes go to the file itself, so nothing comes back.
impl Changed<LentFile> for File {
    fn write(&self, out: &mut Encoder) -> Result<(), EncodeError> {
        Lent::write(self, out)
    }

    fn read(input: &mut Decoder<'_>) -> Result<LentFile, DecodeError> {
        <Self as Lent<_>>::read(input)
    }

    fn write_back(&self, _: &mut Encoder) -> Result<(), EncodeError> {
        Ok(())
    }

    fn read_back(&self, _: &mut Decoder<'_>) -> Result<LentFile, DecodeError> {
        Ok(LentFile(self.try_clone()?))
    }

    fn store(&mut self, _: LentFile) {}
}

/// Both sides make this check, so that an honest sender's mistake never ends the link.
fn check_regular(file: &File) -> io::Result<()> {
    let kind = kind_of(file)?;
    let (found, remedy): (&dyn Display, _) = match kind {
        Kind::File if access_of(file)?.is_some() => return Ok(()),
        Kind::File => (&"only a path, as with `O_PATH`", "open it for reading or writing"),
        // From a directory's descriptor, `..` would lead out of the sandbox.
        Kind::Directory => {
            (&kind, "pass a `ReadDir` or a `WriteDir`, or grant its path in the policy")
        }
        _ => (&kind, "have the function take `impl Read` or `impl Write`"),
    };
    let reason = format!("expected a regular file, but this `File` is {found}; {remedy}");
    Err(io::Error::new(io::ErrorKind::InvalidInput, reason))
}

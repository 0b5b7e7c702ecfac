//! Regular files, with the access mode in the type.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::{Access, Kind, expect};
use crate::sys::FromHandle;
use crate::sys::file::options;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, Message};

macro_rules! file {
    ($(#[$doc:meta])* $name:ident, $access:ident, $($io:ident),*) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(File);

        impl TryFrom<File> for $name {
            type Error = io::Error;

            /// Fails unless it is a regular file that is open for exactly this access.
            fn try_from(file: File) -> io::Result<Self> {
                expect(&file, Kind::File, Access::$access).map(|()| Self(file))
            }
        }

        impl From<$name> for File {
            fn from(file: $name) -> Self {
                file.0
            }
        }

        impl Message for $name {
            fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
                out.descriptor(self.0)
            }

            fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                Ok(File::from_handle(input.descriptor()?)?.try_into()?)
            }
        }

        crate::__as_descriptor!($name, self.0);

        impl Seek for $name {
            fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
                self.0.seek(to)
            }
        }

        $(file!($io for $name);)*
    };
    (Read for $name:ident) => {
        impl Read for $name {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.0.read(buffer)
            }
        }
    };
    (Write for $name:ident) => {
        impl Write for $name {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0.write(bytes)
            }

            fn flush(&mut self) -> io::Result<()> {
                self.0.flush()
            }
        }
    };
}

file! {
    /// A regular file that its holder can only read.
    ///
    /// ```
    /// use ipc_core::capability::ReadFile;
    ///
    /// // The function can open no file, but it can read one that it is given.
    /// #[ipc_core::sandboxed]
    /// fn first_line(file: ReadFile) -> std::io::Result<Option<String>> {
    ///     Ok(std::io::read_to_string(file)?.lines().next().map(String::from))
    /// }
    ///
    /// fn main() -> Result<(), Box<dyn std::error::Error>> {
    ///     assert!(first_line(ReadFile::open("Cargo.toml")?)??.is_some());
    ///     Ok(())
    /// }
    /// ```
    ReadFile, Read, Read
}

file! {
    /// A regular file that its holder can only write.
    WriteFile, Write, Write
}

file! {
    /// A regular file that its holder can read and write.
    ReadWriteFile, ReadWrite, Read, Write
}

impl ReadFile {
    /// Opens an existing file.
    ///
    /// # Errors
    /// If it cannot be opened, or is not a regular file.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        options().read(true).open(path)?.try_into()
    }
}

impl WriteFile {
    /// Creates a file, or empties an existing one.
    ///
    /// # Errors
    /// If it cannot be opened, or is not a regular file.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        options().write(true).create(true).truncate(true).open(path)?.try_into()
    }
}

impl ReadWriteFile {
    /// Opens a file as it is, or creates it.
    ///
    /// # Errors
    /// If it cannot be opened, or is not a regular file.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        options().read(true).write(true).create(true).open(path)?.try_into()
    }
}

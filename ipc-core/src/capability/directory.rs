//! Directories that one call may use.
//!
//! From a directory's descriptor, `..` leads to all the others. So a directory crosses as a path, and
//! the call gets a process whose policy grants that path.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::sys::FileIdentity;
use crate::wire::lent::Lent;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, Message};

/// A directory, with what its holder may do there.
#[derive(Debug, Clone)]
pub struct Directory {
    pub(crate) path: PathBuf,
    pub(crate) is_writable: bool,
    identity: FileIdentity,
}

impl Directory {
    fn open(path: &Path, is_writable: bool) -> io::Result<Self> {
        let path = fs::canonicalize(path)?;
        if !fs::metadata(&path)?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Self { identity: FileIdentity::of(&path)?, path, is_writable })
    }

    fn write(&self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.directories = out.directories.checked_sub(1).ok_or_else(|| {
            EncodeError::new(
                "a directory crosses only as an argument of a sandboxed function or constructor, alone or \
                 in an `Option` or a `Vec`; grant it to a role with `Policy::read` or `Policy::write`",
            )
        })?;
        if FileIdentity::of(&self.path).ok() != Some(self.identity) {
            let path = self.path.display();
            return Err(EncodeError::new(format!("{path} has been replaced since it was opened")));
        }
        out.compact(&(self.path.as_os_str(), self.identity))
    }

    /// A link may have been in the path's way just while it was granted, and the sandbox then has that link.
    /// A directory in which the policy hides something is rebuilt there, so its identity alone does not tell.
    fn read(input: &mut Decoder<'_>, is_writable: bool) -> Result<Self, DecodeError> {
        if !input.is_from_parent {
            return Err(DecodeError::new("only a caller can give a directory"));
        }
        let (path, identity): (std::ffi::OsString, _) = input.compact()?;
        if FileIdentity::of(path.as_ref())? != identity && fs::canonicalize(&path)? != path {
            return Err(DecodeError::new("a directory has been replaced since it was opened"));
        }
        Ok(Self { path: path.into(), is_writable, identity })
    }
}

/// An argument that holds directories where its call can find them.
pub trait Directories {
    /// Adds each to `list`.
    fn list(&self, list: &mut Vec<Directory>);
}

impl<T: Directories + ?Sized> Directories for &T {
    fn list(&self, list: &mut Vec<Directory>) {
        T::list(self, list);
    }
}

impl<T: Directories> Directories for Option<T> {
    fn list(&self, list: &mut Vec<Directory>) {
        self.iter().for_each(|it| it.list(list));
    }
}

impl<T: Directories> Directories for Vec<T> {
    fn list(&self, list: &mut Vec<Directory>) {
        self.iter().for_each(|it| it.list(list));
    }
}

macro_rules! directory {
    ($(#[$doc:meta])* $name:ident, $is_writable:literal) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(Directory);

        impl $name {
            /// Names an existing directory. Links in `path` are followed now.
            ///
            /// # Errors
            /// If there is no such directory.
            pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
                Directory::open(path.as_ref(), $is_writable).map(Self)
            }

            /// Where it is, for the caller and inside the sandbox alike.
            pub fn path(&self) -> &Path {
                &self.0.path
            }
        }

        impl AsRef<Path> for $name {
            fn as_ref(&self) -> &Path {
                self.path()
            }
        }

        impl Directories for $name {
            fn list(&self, list: &mut Vec<Directory>) {
                list.push(self.0.clone());
            }
        }

        impl Message for $name {
            fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
                self.0.write(out)
            }

            fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                Directory::read(input, $is_writable).map(Self)
            }
        }

        impl Lent<Self> for $name {
            fn write(&self, out: &mut Encoder) -> Result<(), EncodeError> {
                self.0.write(out)
            }

            fn read(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                Self::decode(input)
            }
        }
    };
}

directory! {
    /// A directory that one call of a [`#[sandboxed]`](macro@crate::sandboxed) function may read, with all
    /// that is beneath it.
    ///
    /// The call gets a process of its own, which no other call uses. Given to a constructor, the
    /// directory is the object's for as long as that lives.
    ReadDir, false
}

directory! {
    /// Like [`ReadDir`], for a directory that the call may also write.
    ///
    /// ```
    /// use ipc_core::capability::WriteDir;
    ///
    /// #[ipc_core::sandboxed]
    /// fn save(into: WriteDir, text: &str) -> std::io::Result<()> {
    ///     std::fs::write(into.path().join("note.txt"), text)
    /// }
    ///
    /// fn main() -> Result<(), Box<dyn std::error::Error>> {
    ///     let folder = tempfile::tempdir()?;
    ///     save(WriteDir::open(&folder)?, "hello")??;
    ///     assert!(folder.path().join("note.txt").is_file());
    ///     Ok(())
    /// }
    /// ```
    ///
    /// It is granted as by [`Policy::write`](crate::sandbox::Policy::write), and its files may have
    /// any size unless the policy sets [`max_file_size`](crate::sandbox::Policy::max_file_size). **A symbolic
    /// link that the call makes can point anywhere**, so do not follow one when you read what it has written.
    WriteDir, true
}

//! Tells whether a path still leads to the same file.

use std::io;
use std::path::Path;

/// The numbers of a file and of its volume.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct FileIdentity(u64, u64);

impl FileIdentity {
    #[cfg(unix)]
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        use std::os::unix::fs::MetadataExt;
        path.metadata().map(|file| Self(file.dev(), file.ino()))
    }

    /// Its times would not do: a file that takes another's name gets that one's time of creation.
    #[cfg(windows)]
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        let file = winapi_util::file::information(winapi_util::Handle::from_path_any(path)?)?;
        Ok(Self(file.volume_serial_number(), file.file_index()))
    }

    #[cfg(not(any(unix, windows)))]
    pub(crate) fn of(_: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

//! Tells whether a path still leads to the same file.

use std::fs::Metadata;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct FileIdentity(Marks);

#[cfg(unix)]
type Marks = (u64, u64);

/// Windows tells no file's number, but a file that was replaced has other times.
#[cfg(not(unix))]
type Marks = Option<std::time::SystemTime>;

impl FileIdentity {
    pub(crate) fn of(file: &Metadata) -> Self {
        #[cfg(unix)]
        return Self((
            std::os::unix::fs::MetadataExt::dev(file),
            std::os::unix::fs::MetadataExt::ino(file),
        ));
        #[cfg(not(unix))]
        Self(if file.is_dir() { file.created().ok() } else { file.modified().ok() })
    }
}

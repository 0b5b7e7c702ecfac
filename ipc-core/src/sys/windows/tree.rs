//! Makes and removes a directory that a child may fill as it likes.

pub(crate) use std::fs::remove_dir_all as remove;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A new directory, whose name starts with `prefix`.
pub(crate) fn create(parent: &Path, prefix: &str) -> io::Result<PathBuf> {
    let path = parent.join(format!("{prefix}{}", super::super::random_name()));
    fs::create_dir(&path).map(|()| path)
}

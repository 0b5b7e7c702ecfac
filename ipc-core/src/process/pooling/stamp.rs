//! What a child's paths led to when it started, so that one is not reused once they lead elsewhere.
//!
//! A grant is for a file, not for its name, and a child keeps the working directory that it began with.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::process::{AnyRole, Spawner};
use crate::sys::FileIdentity;

#[derive(Debug, Default)]
pub(super) struct Stamp {
    /// `None` for a child that cannot tell where it is.
    directory: Option<Option<OsString>>,
    files: Vec<(PathBuf, Option<FileIdentity>)>,
}

/// As text, which is quicker to compare than a path.
fn directory() -> Option<OsString> {
    env::current_dir().ok().map(PathBuf::into_os_string)
}

impl Stamp {
    /// Take it before the spawn, so that a change meanwhile counts as one afterwards.
    pub(super) fn of(spawner: &Spawner, role: &dyn AnyRole) -> Self {
        let Some(paths) = spawner.paths_of(role) else { return Self::default() };
        let files = paths.into_iter().map(|path| {
            let identity = FileIdentity::of(&path).ok();
            (path, identity)
        });
        Self { directory: Some(directory()), files: files.collect() }
    }

    pub(super) fn is_current(&self) -> bool {
        self.directory.as_ref().is_none_or(|then| *then == directory())
            && self.files.iter().all(|(path, then)| FileIdentity::of(path).ok() == *then)
    }
}

//! The directory of a batch. No picture is written outside it, or replaces an input or the profile.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf, absolute, is_separator};
use std::str::FromStr;
use std::{fs, io};

use file_id::get_file_id;
use ipc_core::Untrusted;
use serde_json::value::RawValue;

use super::job::Job;
use super::names::{Claim, Names};
use crate::Failure;
use crate::output::{FileId, Output, explain};

/// A file's path that is safe to print, and that only a symbolic link can lead out of a directory.
pub(super) struct RelativePath(PathBuf);

impl RelativePath {
    pub(super) fn get(&self) -> &Path {
        &self.0
    }
}

impl FromStr for RelativePath {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = Path::new(text).components().filter(|part| *part != Component::CurDir);
        if !parts.clone().all(|part| matches!(part, Component::Normal(_))) {
            Err("expected a path beneath -o, with no `..` and no `/` at its start")
        } else if text == "-" {
            Err("a job cannot write to stdout")
        } else if matches!(text.rsplit(is_separator).next(), Some("" | ".")) {
            Err("expected the name of a file")
        } else if Untrusted::from(text).to_string() != text {
            Err("a name cannot hold a control character")
        } else {
            Ok(Self(parts.collect()))
        }
    }
}

pub(super) struct Directory {
    /// As the user gave it.
    path: PathBuf,
    /// The files that no picture may replace.
    read: HashSet<FileId>,
    profile: Option<PathBuf>,
    names: Names,
}

impl Directory {
    pub(super) fn create(
        path: &Path,
        read: HashSet<FileId>,
        profile: Option<PathBuf>,
    ) -> Result<Self, Failure> {
        if path == "-" {
            return Err("several pictures cannot go to stdout; give -o a directory".into());
        }
        fs::create_dir_all(path).map_err(|error| {
            let path = path.display();
            format!("with several inputs -o is a directory, and {path} cannot be one: {error}")
        })?;
        Ok(Self { path: path.to_owned(), read, profile, names: Names::default() })
    }

    /// Prepares the file for a job's picture. Keep the claim until the picture is written.
    pub(super) fn place(
        &mut self,
        job: &Job,
        id: Option<&RawValue>,
    ) -> io::Result<(Output, Claim)> {
        self.read.extend(job.input.file_id());
        let (name, id) = match &job.output {
            Some(RelativePath(name)) => (name.clone(), id.map(RawValue::get)),
            None => (self.names.suggest(&job.input, job.settings.format()), None),
        };
        let path = self.path.join(&name);
        let claim =
            self.claim(&name, id, job.output.is_some()).map_err(|error| explain(&path, &error))?;
        Ok((Output::prepare(&path, &self.read)?, claim))
    }

    /// Takes a name for the job with this `id`, and creates the directories that lead to it.
    /// `is_chosen` says that the job gave the name, which may then be that of any file.
    fn claim(&mut self, name: &Path, id: Option<&str>, is_chosen: bool) -> io::Result<Claim> {
        // Windows takes `NUL` and its like for devices, and drops the dots and spaces that end a name.
        if absolute(self.path.join(name))? != absolute(&self.path)?.join(name) {
            return Err(io::Error::other("this system gives that name another meaning"));
        }
        let root = self.path.canonicalize()?;
        let real = resolve(&root, name)?;
        // A path would not tell: a file system that ignores case has many for one directory.
        let profile = self.profile.as_deref().and_then(|profile| get_file_id(profile).ok());
        let is_profile = |path: &Path| profile.is_some() && get_file_id(path).ok() == profile;
        let mut beneath_root = real.ancestors().take_while(|path| *path != root);
        if (is_chosen && is_profile(&root)) || beneath_root.any(is_profile) {
            return Err(io::Error::other("it is inside the profile"));
        }
        let real_name = real.strip_prefix(&root).expect("it was resolved beneath the root");
        let claim = self.names.claim(real_name, id, || real.exists()).ok_or_else(|| {
            io::Error::other("it is another job's output; to redo a job, give it the same `id`")
        })?;
        real.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(claim)
    }
}

/// Follows the symbolic links in `name`, each of which must stay beneath the canonical `root`. What
/// exists gets the name that the system has for it, in place of an alias such as `PICTUR~1.PNG`.
fn resolve(root: &Path, name: &Path) -> io::Result<PathBuf> {
    let leads_out = || io::Error::other("a symbolic link in it leads out of -o, or to nothing");
    name.iter().try_fold(root.to_owned(), |directory, part| {
        let path = directory.join(part);
        let is_link = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(path),
            found => found?.is_symlink(),
        };
        match path.canonicalize() {
            Ok(real) if real.starts_with(root) => Ok(real),
            // A picture of an earlier job may be taken away at any moment.
            Err(_) if !is_link => Ok(path),
            _ => Err(leads_out()),
        }
    })
}

//! Where a result goes. An existing file is left as it is until there is a result to put in it.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

pub(crate) struct Output {
    path: PathBuf,
    /// Opened before the lockdown, so that writing it needs no right to its directory.
    existing: Option<File>,
}

impl Output {
    /// `-` is stdout.
    pub(crate) fn prepare(path: &Path) -> io::Result<Self> {
        let opened = if path == "-" {
            io::stdout().as_fd().try_clone_to_owned().map(File::from)
        } else {
            File::options().write(true).open(path)
        };
        let mut output = Self { path: path.to_owned(), existing: None };
        match opened {
            Ok(file) => output.existing = Some(file),
            Err(error)
                if error.kind() == io::ErrorKind::NotFound
                    && output.directory().is_some_and(Path::is_dir) => {}
            Err(error) => return Err(output.explain(&error)),
        }
        Ok(output)
    }

    /// The directory in which a file has to be created, if one has.
    pub(crate) fn directory(&self) -> Option<&Path> {
        let parent = self.path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
        self.existing.is_none().then_some(parent)
    }

    pub(crate) fn write(mut self, bytes: &[u8]) -> io::Result<()> {
        self.open().and_then(|mut file| file.write_all(bytes)).map_err(|error| self.explain(&error))
    }

    fn open(&mut self) -> io::Result<File> {
        let Some(file) = self.existing.take() else { return File::create(&self.path) };
        if self.path != Path::new("-") && file.metadata()?.is_file() {
            file.set_len(0)?;
        }
        Ok(file)
    }

    fn explain(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.path.display()))
    }
}

//! Where a result is written. Output goes to an unnamed temporary file, which gets its name only
//! once it is complete.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ipc_core::Untrusted;
use tempfile::TempPath;

use crate::host;

pub(crate) struct Output {
    /// As the user gave it.
    path: PathBuf,
    target: Target,
}

enum Target {
    /// A file to create or replace, at a path that is not a symbolic link.
    Named(Place),
    /// What cannot be replaced, and so is written in place: stdout, a device, a pipe, or a file that is
    /// a mount point, has other names, or is in a directory that may not be written.
    Opened(File),
}

/// Identifies a file, whatever path it is reached by.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct FileId {
    id: file_id::FileId,
    /// A new file may get the inode of one that was deleted.
    created: Option<SystemTime>,
}

impl FileId {
    /// `None` unless `path` is a regular file. `-` is stdin.
    pub(crate) fn of_input(path: &Path) -> Option<Self> {
        Self::of(path, || host::identify(io::stdin()))
    }

    /// `stream` identifies what `-` stands for.
    fn of(path: &Path, stream: fn() -> Option<(Metadata, file_id::FileId)>) -> Option<Self> {
        let (metadata, id) = match path == "-" {
            true => stream()?,
            false => (fs::metadata(path).ok()?, host::identify_path(path).ok()?),
        };
        metadata.is_file().then(|| Self { id, created: metadata.created().ok() })
    }
}

impl Output {
    /// `-` is stdout. It fails for a file that is among the `inputs`.
    pub(crate) fn prepare(path: &Path, inputs: &HashSet<FileId>) -> io::Result<Self> {
        let target = Target::find(path, inputs).map_err(|error| explain(path, &error))?;
        Ok(Self { path: path.to_owned(), target })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The directory in which the file will be created, or `None` if the output is written in
    /// place.
    pub(crate) fn directory(&self) -> Option<&Path> {
        match &self.target {
            Target::Named(place) => Some(directory_of(&place.path)),
            Target::Opened(_) => None,
        }
    }

    pub(crate) fn open(self) -> io::Result<OutputWriter> {
        let Self { path, target } = self;
        let (file, place) = match target {
            Target::Named(place) => {
                tempfile::tempfile_in(directory_of(&place.path)).map(|file| (file, Some(place)))
            }
            Target::Opened(file) if path == Path::new("-") => Ok((file, None)),
            Target::Opened(file) => emptied(file).map(|file| (file, None)),
        }
        .map_err(|error| explain(&path, &error))?;
        Ok(OutputWriter { unshown: file.is_terminal().then(Vec::new), file, path, place })
    }
}

impl Target {
    fn find(path: &Path, inputs: &HashSet<FileId>) -> io::Result<Self> {
        let opened = match path == "-" {
            true => host::stdout(),
            false => File::options().write(true).open(path),
        };
        let file = match opened {
            Err(error)
                if error.kind() == io::ErrorKind::NotFound && directory_of(path).is_dir() =>
            {
                // If the path is a dangling symbolic link, create the file that it points to.
                let path =
                    fs::read_link(path).map_or(path.into(), |to| directory_of(path).join(to));
                return Ok(Self::Named(Place { path, old: None }));
            }
            opened => opened?,
        };
        if FileId::of(path, || host::identify(io::stdout())).is_some_and(|id| inputs.contains(&id))
        {
            return Err(io::Error::other("it is also an input"));
        }
        // These paths name an open descriptor. If the file were replaced, whoever holds that
        // descriptor would be left with the old one.
        let is_descriptor = ["-", "/dev/fd", "/dev/stdout", "/dev/stderr", "/proc"]
            .iter()
            .any(|name| path.starts_with(name));
        let old = file.metadata().ok().filter(|old| old.is_file() && !is_descriptor);
        match (path.canonicalize(), old) {
            (Ok(path), Some(old)) if host::is_replaceable(&old, directory_of(&path)) => {
                Ok(Self::Named(Place { path, old: Some(old) }))
            }
            _ => Ok(Self::Opened(file)),
        }
    }
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."))
}

fn emptied(file: File) -> io::Result<File> {
    // Windows has no metadata for a device.
    if file.metadata().is_ok_and(|found| found.is_file()) {
        file.set_len(0)?;
    }
    Ok(file)
}

/// The path that the unnamed file will get, and the metadata of the file that it replaces.
struct Place {
    path: PathBuf,
    old: Option<Metadata>,
}

impl Place {
    /// Gives `file` this name in one step, with the owner and the mode of the old file.
    fn take(&self, file: &mut File) -> io::Result<()> {
        let draft = self.draft(file)?;
        if self.old.as_ref().is_some_and(|old| !host::stand_in(&draft, old)) {
            return self.overwrite(file, draft);
        }
        match draft.persist(&self.path) {
            // A file that is bind-mounted from the same file system is detected only here, when the
            // rename fails.
            Err(failed) if failed.error.kind() == io::ErrorKind::ResourceBusy => {
                self.overwrite(file, failed.path)
            }
            outcome => outcome.map_err(io::Error::from),
        }
    }

    /// Links the unnamed `file` under a temporary name. Where that is impossible, copies it.
    fn draft(&self, file: &mut File) -> io::Result<TempPath> {
        let (mut names, directory) = (tempfile::Builder::new(), directory_of(&self.path));
        names.prefix(".bulkhead-");
        if let Ok(linked) = names.make_in(directory, |name| host::link(file, name)) {
            return Ok(linked.into_temp_path());
        }
        let draft = match self.old {
            // The old file may be private, so only this user can open the copy while it is made.
            Some(_) => names.tempfile_in(directory)?,
            None => names.make_in(directory, |name| File::create_new(name))?,
        };
        copy(file, draft.as_file())?;
        Ok(draft.into_temp_path())
    }

    /// If that fails, the old contents are gone, so the draft is kept.
    fn overwrite(&self, file: &mut File, draft: TempPath) -> io::Result<()> {
        copy(file, &File::create(&self.path)?).map_err(|error| match draft.keep() {
            Ok(kept) => {
                io::Error::other(format!("{error}; its contents are in {}", kept.display()))
            }
            Err(_) => error,
        })
    }
}

fn copy(from: &mut File, mut to: &File) -> io::Result<()> {
    from.rewind()?;
    io::copy(from, &mut to)?;
    to.sync_data()
}

/// Writes raw bytes. On a terminal it escapes control characters, so that the bytes cannot control
/// the terminal.
#[must_use = "nothing is kept without `finish`"]
pub(crate) struct OutputWriter {
    file: File,
    path: PathBuf,
    place: Option<Place>,
    /// For a terminal: the start of a character or a CRLF whose end has not come yet.
    unshown: Option<Vec<u8>>,
}

impl OutputWriter {
    /// Flushes the output, and gives a new file its name.
    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        host::check_written(&self.file).map_err(|error| explain(&self.path, &error))?;
        let Some(place) = &self.place else { return Ok(()) };
        place.take(&mut self.file).map_err(|error| explain(&self.path, &error))
    }

    fn show(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Only std's handle turns UTF-8 into what a console on Windows takes.
        let terminal: &mut dyn Write =
            if self.path == *"-" { &mut io::stdout() } else { &mut self.file };
        terminal.write_all(for_terminal(bytes).as_bytes()).and_then(|()| terminal.flush())
    }
}

impl Write for OutputWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &mut self.unshown {
            None => self.file.write(bytes),
            Some(unshown) => {
                unshown.extend(bytes);
                let cut = match unshown.last() {
                    Some(b'\r') => 1,
                    _ => unshown.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len()),
                };
                let whole: Vec<_> = unshown.drain(..unshown.len() - cut).collect();
                self.show(&whole).map(|()| bytes.len())
            }
        };
        written.map_err(|error| explain(&self.path, &error))
    }

    fn flush(&mut self) -> io::Result<()> {
        let rest = self.unshown.as_mut().map(std::mem::take).unwrap_or_default();
        self.show(&rest).map_err(|error| explain(&self.path, &error))
    }
}

/// Escapes every control character but tabs and the ends of lines.
fn for_terminal(bytes: &[u8]) -> String {
    let line = |line: &str| {
        line.split('\t')
            .map(|cell| Untrusted::from(cell).to_string())
            .collect::<Vec<_>>()
            .join("\t")
    };
    String::from_utf8_lossy(bytes)
        .replace("\r\n", "\n")
        .split('\n')
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

pub(crate) fn explain(path: &Path, error: &io::Error) -> io::Error {
    let name = if path == "-" { Path::new("to stdout") } else { path };
    io::Error::new(error.kind(), format!("cannot write {}: {error}", name.display()))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_copy_that_will_replace_a_file_is_private_and_a_new_file_has_the_usual_mode() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a");
        fs::write(&path, "new").unwrap();
        let (mut file, usual) = (File::open(&path).unwrap(), path.metadata().unwrap());
        // A file that has lost its name cannot be linked again.
        fs::remove_file(&path).unwrap();
        for (mode, old) in [(usual.mode(), None), (0o600, Some(usual))] {
            let draft = Place { path: path.clone(), old }.draft(&mut file).unwrap();
            assert_eq!(draft.metadata().unwrap().mode() & 0o777, mode & 0o777);
            assert_eq!(fs::read(&draft).unwrap(), b"new");
        }
    }
}

//! Where a result goes. An existing file is left as it is until there is a result to put in it.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use ipc_core::Untrusted;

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
            Err(error) => return Err(explain(path, &error)),
        }
        Ok(output)
    }

    /// The directory in which a file has to be created, if one has.
    pub(crate) fn directory(&self) -> Option<&Path> {
        let parent = self.path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
        self.existing.is_none().then_some(parent)
    }

    /// Creates or empties the file.
    pub(crate) fn open(self) -> io::Result<OutputWriter> {
        let Self { path, existing } = self;
        let emptied = |file: File| {
            if path != Path::new("-") && file.metadata()?.is_file() {
                file.set_len(0)?;
            }
            Ok(file)
        };
        let file = existing
            .map_or_else(|| File::create(&path), emptied)
            .map_err(|error| explain(&path, &error))?;
        Ok(OutputWriter { unshown: file.is_terminal().then(Vec::new), file, path })
    }
}

/// Takes raw bytes. On a terminal it shows them as text, which cannot drive the terminal.
pub(crate) struct OutputWriter {
    file: File,
    path: PathBuf,
    /// For a terminal: the start of a character or a CRLF whose end has not come yet.
    unshown: Option<Vec<u8>>,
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
                self.file.write_all(for_terminal(&whole).as_bytes()).map(|()| bytes.len())
            }
        };
        written.map_err(|error| explain(&self.path, &error))
    }

    fn flush(&mut self) -> io::Result<()> {
        let rest = self.unshown.as_mut().map(std::mem::take).unwrap_or_default();
        self.file
            .write_all(for_terminal(&rest).as_bytes())
            .map_err(|error| explain(&self.path, &error))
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

fn explain(path: &Path, error: &io::Error) -> io::Error {
    let name = if path == "-" { Path::new("to stdout") } else { path };
    io::Error::new(error.kind(), format!("cannot write {}: {error}", name.display()))
}

//! Opens a local page, and for it the files beneath its directory and no others.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use contracts::{Body, LoadError, Loaded, Mode, Opaque, Subrequest, loading};
use ipc_core::Untrusted;
use ipc_core::capability::ReadFile;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat2};
use url::Url;

/// The directory of a local page.
pub(crate) struct Site {
    path: PathBuf,
    directory: File,
}

impl Site {
    /// Returns the site, and the page's URL and contents.
    pub(crate) fn open(page: &Path) -> io::Result<(Self, Url, ReadFile)> {
        let contents = ReadFile::open(page)?;
        let page = page.canonicalize()?;
        let url =
            Url::from_file_path(&page).map_err(|()| io::Error::other("its path is not a URL"))?;
        let path = page.parent().unwrap_or(&page).to_owned();
        Ok((Self { directory: File::open(&path)?, path }, url, contents))
    }
}

/// A file has no origin and no headers, so a page may embed its neighbours but not read them.
impl loading::server::Handler for Site {
    fn load(&mut self, request: Subrequest) -> Result<Loaded, LoadError> {
        let is_embedding = request.url.scheme() == "file" && request.mode == Mode::NoCors;
        let path = request.url.to_file_path().ok().filter(|_| is_embedding);
        let relative = path
            .as_deref()
            .and_then(|path| path.strip_prefix(&self.path).ok())
            .ok_or(LoadError::Forbidden)?;
        // The kernel keeps `..` and symbolic links inside. O_NONBLOCK keeps a FIFO from hanging us.
        let how = OpenHow::new()
            .flags(OFlag::O_RDONLY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK | OFlag::O_NOCTTY)
            .resolve(ResolveFlag::RESOLVE_BENEATH | ResolveFlag::RESOLVE_NO_MAGICLINKS);
        let file = openat2(&self.directory, relative, how)
            .ok()
            .and_then(|file| File::from(file).try_into().ok());
        let body = Body::File(file.ok_or(LoadError::Network)?);
        Ok(Loaded::Opaque(Opaque { content_type: Untrusted::default(), body }))
    }
}

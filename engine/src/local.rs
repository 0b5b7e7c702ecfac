//! Opens a local page, and for it the files beneath its directory and no others.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use contracts::{Body, FetchError, loading};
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

impl loading::server::Handler for Site {
    fn load(&mut self, url: Url) -> Result<Body, FetchError> {
        let path = url.to_file_path().ok().filter(|_| url.scheme() == "file");
        let relative = path
            .as_deref()
            .and_then(|path| path.strip_prefix(&self.path).ok())
            .ok_or(FetchError::Forbidden)?;
        // The kernel keeps `..` and symbolic links inside. O_NONBLOCK keeps a FIFO from hanging us.
        let how = OpenHow::new()
            .flags(OFlag::O_RDONLY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK | OFlag::O_NOCTTY)
            .resolve(ResolveFlag::RESOLVE_BENEATH | ResolveFlag::RESOLVE_NO_MAGICLINKS);
        let file = File::from(openat2(&self.directory, relative, how).map_err(FetchError::failed)?);
        file.try_into().map(Body::File).map_err(FetchError::failed)
    }
}

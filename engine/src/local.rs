//! Opens a local page, and for it the files beneath its directory and no others. Only stored
//! files count: neither a device nor the kernel's view of this process or this machine.
//!
//! Any of this may block on the filesystem, so none of it runs on the broker's loop.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File};
use contracts::{Body, ContentType, LoadError, Loaded, Mode, Opaque, Subrequest, loading};
use ipc_core::capability::ReadFile;
use url::Url;

use crate::host::open_stored;

/// The directory of a local page.
pub(crate) struct PageDirectory {
    path: PathBuf,
    directory: Dir,
}

/// A local page, opened.
pub(crate) struct LocalPage {
    pub site: PageDirectory,
    pub url: Url,
    pub contents: ReadFile,
}

impl LocalPage {
    /// Opens a page that the embedder named.
    pub(crate) fn open(page: &Path) -> io::Result<Self> {
        let open = |options: &_| File::open_ambient_with(page, options, ambient_authority());
        let contents = open_stored(&|options| open(options).map(File::into_std))?.try_into()?;
        let url = Url::from_file_path(page.canonicalize()?)
            .map_err(|()| io::Error::other("its path is not a URL"))?;
        // The path as its neighbours' URLs will give it, which on Windows is not the canonical one.
        Ok(Self { site: PageDirectory::of(&path_of(&url)?)?, url, contents })
    }

    /// Opens a page that the one at `from` links to.
    pub(crate) fn follow(from: &Url, url: Url) -> io::Result<Self> {
        let (site, page) = (PageDirectory::of(&path_of(from)?)?, path_of(&url)?);
        let contents = site.open_file(&page)?;
        let path = directory_of(&page);
        let directory = site.beneath(&path, |path| site.directory.open_dir(path))?;
        Ok(Self { site: PageDirectory { path, directory }, url, contents })
    }
}

impl PageDirectory {
    /// Answers the loads that are sent to it from a thread, which ends when the sender is dropped.
    ///
    /// The channel needs no bound of its own: `Loading`'s `max_calls` limits the loads in it.
    pub(crate) fn serve(mut self) -> io::Result<Sender<loading::server::InOpen>> {
        let (sender, calls) = mpsc::channel::<loading::server::InOpen>();
        thread::Builder::new().name("local files".into()).spawn(move || {
            for call in calls {
                // If the link has failed, the broker's loop finds out when it next reads it.
                let _ = call.answer_with(&mut self);
            }
        })?;
        Ok(sender)
    }

    fn of(page: &Path) -> io::Result<Self> {
        let path = directory_of(page);
        Ok(Self { directory: Dir::open_ambient_dir(&path, ambient_authority())?, path })
    }

    fn open_file(&self, path: &Path) -> io::Result<ReadFile> {
        let open = |options: &_| self.beneath(path, |path| self.directory.open_with(path, options));
        open_stored(&|options| open(options).map(File::into_std))?.try_into()
    }

    /// Gives `open` the path from this directory on. `Dir` keeps `..` and symbolic links inside.
    fn beneath<T>(&self, path: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
        // On macOS, the names there are this process's own descriptors.
        let relative = path.strip_prefix(&self.path).ok().filter(|_| self.path != *"/dev/fd");
        open(&Path::new(".").join(relative.ok_or_else(outside)?)).map_err(|error| {
            let leads_out =
                error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none();
            if leads_out { outside() } else { error }
        })
    }
}

/// A file has no origin and no headers, so a page may embed its neighbours but not read them.
impl loading::server::Handler for PageDirectory {
    fn load(&mut self, request: Subrequest) -> Result<Loaded, LoadError> {
        if request.mode != Mode::NoCors {
            return Err(LoadError::Forbidden);
        }
        match path_of(&request.url).and_then(|path| self.open_file(&path)) {
            Ok(file) => Ok(Loaded::Opaque(Opaque {
                content_type: ContentType::default(),
                base: None,
                body: Body::File(file),
            })),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(LoadError::Forbidden),
            Err(_) => Err(LoadError::Network),
        }
    }
}

fn path_of(url: &Url) -> io::Result<PathBuf> {
    url.to_file_path().ok().filter(|_| url.scheme() == "file").ok_or_else(outside)
}

fn directory_of(page: &Path) -> PathBuf {
    page.parent().unwrap_or(page).to_owned()
}

fn outside() -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, "it is not beneath the page's directory")
}

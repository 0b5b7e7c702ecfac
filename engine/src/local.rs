//! Opens a local page, and for it the files beneath its directory and no others. Only stored
//! files count: neither a device nor the kernel's view of this process or this machine.
//!
//! Any of this may block on the filesystem, so none of it runs on the broker's loop.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread;

use contracts::{Body, ContentType, LoadError, Loaded, Mode, Opaque, Subrequest, loading};
use ipc_core::capability::ReadFile;
use nix::errno::Errno;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat2};
use nix::sys::statfs::fstatfs;
use url::Url;

/// The filesystems that store files and may report no size: tmpfs, ramfs, overlayfs, FUSE and 9p.
const SIZELESS: [u32; 5] = [0x0102_1994, 0x8584_58f6, 0x794c_7630, 0x6573_5546, 0x0102_1997];

/// The firmware's variables, which do report a size.
const EFIVARFS: u32 = 0xde5e_81e4;

/// The directory of a local page.
pub(crate) struct PageDirectory {
    path: PathBuf,
    directory: File,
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
        let contents =
            open_stored(|flags| File::options().read(true).custom_flags(flags.bits()).open(page))?;
        let page = page.canonicalize()?;
        let url =
            Url::from_file_path(&page).map_err(|()| io::Error::other("its path is not a URL"))?;
        Ok(Self { site: PageDirectory::of(&page)?, url, contents })
    }

    /// Opens a page that the one at `from` links to.
    pub(crate) fn follow(from: &Url, url: Url) -> io::Result<Self> {
        let (site, page) = (PageDirectory::of(&path_of(from)?)?, path_of(&url)?);
        let contents = site.open_file(&page)?;
        let path = directory_of(&page);
        let directory = site.open(&path, OFlag::O_DIRECTORY)?;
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
        Ok(Self { directory: File::open(&path)?, path })
    }

    fn open_file(&self, path: &Path) -> io::Result<ReadFile> {
        open_stored(|flags| self.open(path, flags))
    }

    fn open(&self, path: &Path, flags: OFlag) -> io::Result<File> {
        let relative = path.strip_prefix(&self.path).map_err(|_| outside())?;
        // The kernel keeps `..` and symbolic links inside.
        let how = OpenHow::new()
            .flags(OFlag::O_RDONLY | OFlag::O_CLOEXEC | flags)
            .resolve(ResolveFlag::RESOLVE_BENEATH | ResolveFlag::RESOLVE_NO_MAGICLINKS);
        match openat2(&self.directory, &Path::new(".").join(relative), how) {
            Err(Errno::EXDEV) => Err(outside()),
            opened => Ok(opened?.into()),
        }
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

/// `open` opens one path with the flags that it is given.
fn open_stored(open: impl Fn(OFlag) -> io::Result<File>) -> io::Result<ReadFile> {
    // Merely opening a device can act on it, as it starts a watchdog. `O_PATH` only looks.
    check_stored(&open(OFlag::O_PATH)?)?;
    // The path may lead elsewhere by now. O_NONBLOCK keeps a FIFO from hanging us.
    let file = open(OFlag::O_NONBLOCK | OFlag::O_NOCTTY)?;
    check_stored(&file)?;
    file.try_into()
}

/// The files of `/proc`, `/sys` and their like pass for regular ones, and hold such secrets as this
/// process's arguments. There are dozens of those filesystems, known by their having no size.
fn check_stored(file: &File) -> io::Result<()> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    let filesystem = fstatfs(file)?;
    let kind = filesystem.filesystem_type().0 as u32;
    if kind == EFIVARFS || (filesystem.blocks() == 0 && !SIZELESS.contains(&kind)) {
        let reason = "it is part of the kernel's state, and not a stored file";
        return Err(io::Error::new(ErrorKind::PermissionDenied, reason));
    }
    Ok(())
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

//! Finds the file that a child's path leads to, in that child's view.
//!
//! Where the view is not mounted, this walks it name by name. The host is only ever given a path
//! that the view has, and is told to follow no link in it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, open, openat2, readlink, readlinkat};
use nix::libc;
use nix::sys::stat::{Mode, fstat};
use nix::sys::statfs::{PROC_SUPER_MAGIC, fstatfs};
use nix::unistd::Pid;

use super::path_to;
use super::ward::Ward;
use crate::process::platform::temp_dir;
use crate::sandbox::linux::view::{MAX_LINKS, Node, OWN_PROCESS, View, names};
use crate::sandbox::linux::{Access, Files, descriptor_named};
use crate::sys::seccomp::Caller;

/// The directory, beside the parts of scratch, for what stands in for passages and masks.
const STAND_INS: &str = "names";

/// The files in a process's entry of `/proc` that tell of the host.
const OF_THE_HOST: [&str; 4] = ["mountinfo", "mounts", "mountstats", "net"];

/// The flags for a handle that can neither read nor write, on a link itself if it is one.
pub(super) const HANDLE: OFlag = OFlag::O_PATH.union(OFlag::O_NOFOLLOW);

/// What is at a path.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Found {
    Nothing,
    Directory,
    Link(PathBuf),
    Pipe,
    Other,
}

pub(super) struct Finder<'a> {
    pub ward: &'a Ward,
    pid: Pid,
    /// The working directory of a child whose calls are answered.
    pub directory: PathBuf,
    /// The lock on its scratch space, once that has been made.
    lock: Option<File>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(ward: &'a Ward, pid: Pid) -> Self {
        Self { ward, pid, directory: ward.view.directory.clone().into(), lock: None }
    }

    pub(super) fn view(&self) -> &'a View {
        &self.ward.view
    }

    fn is_answered(&self) -> bool {
        self.ward.footing.files == Files::Answered
    }

    /// `path` from the root, if it is relative to the child's descriptor `start`.
    pub(super) fn absolute(
        &self,
        caller: &Caller<'_>,
        start: i32,
        path: &Path,
    ) -> Result<PathBuf, Errno> {
        Ok(match () {
            () if path.as_os_str().is_empty() => return Err(Errno::ENOENT),
            () if path.is_absolute() => path.into(),
            () if start == libc::AT_FDCWD && self.is_answered() => self.directory.join(path),
            () => self.name_of(&caller.held_file(start)?).ok_or(Errno::ENOENT)?.join(path),
        })
    }

    /// A handle on the file that a call names. An empty or a null path names the descriptor itself.
    pub(super) fn target(
        &mut self,
        caller: &Caller<'_>,
        start: i32,
        address: u64,
        flags: i32,
    ) -> Result<OwnedFd, Errno> {
        let path = if address == 0 { PathBuf::new() } else { caller.path_at(address)? };
        let follows = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        let is_held = path.as_os_str().is_empty() && flags & libc::AT_EMPTY_PATH != 0;
        match descriptor_named(&path).filter(|_| follows).or(is_held.then_some(start)) {
            Some(libc::AT_FDCWD) => {
                self.handle_on(caller, &self.absolute(caller, start, ".".as_ref())?, true)
            }
            Some(descriptor) => caller.held_file(descriptor),
            None => self.handle_on(caller, &self.absolute(caller, start, &path)?, follows),
        }
    }

    fn handle_on(
        &mut self,
        caller: &Caller<'_>,
        path: &Path,
        follows: bool,
    ) -> Result<OwnedFd, Errno> {
        if self.is_answered() {
            let (path, _) = self.walk(path, follows || wants_a_directory(path))?;
            return self.open(&path, HANDLE, Mode::empty());
        }
        let flags = OFlag::O_CLOEXEC | if follows { OFlag::O_PATH } else { HANDLE };
        let root = open(&caller.file("root"), OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())?;
        let how = OpenHow::new().flags(flags).resolve(ResolveFlag::RESOLVE_IN_ROOT);
        // The kernel gives up on `..` if anything on the host is renamed meanwhile.
        let attempts = std::iter::repeat_with(|| openat2(&root, path, how));
        attempts
            .take(1000)
            .find(|it| !matches!(it, Err(Errno::EAGAIN)))
            .unwrap_or(Err(Errno::EAGAIN))
    }

    /// Fails unless `file` is beneath a write grant or in scratch. A file that was handed in is
    /// not, even if the view has another by the same name.
    pub(super) fn check_writable(
        &mut self,
        caller: &Caller<'_>,
        file: &OwnedFd,
    ) -> Result<(), Errno> {
        let name = self.name_of(file).ok_or(Errno::EPERM)?;
        let own = fstat(file)?;
        let is_removed = own.st_nlink == 0 || name.as_os_str().as_bytes().ends_with(b" (deleted)");
        let mut status_of = |path: &Path| {
            let is_writable = self.view().access(path) == Some(Access::Write);
            is_writable.then(|| self.handle_on(caller, path, false).and_then(fstat).ok())?
        };
        let is_there =
            status_of(&name).is_some_and(|it| (it.st_dev, it.st_ino) == (own.st_dev, own.st_ino));
        let was_there = is_removed
            && name.parent().and_then(status_of).is_some_and(|it| it.st_dev == own.st_dev);
        if is_there || was_there { Ok(()) } else { Err(Errno::EPERM) }
    }

    /// The path in the view that a file claims to have. `None` if the view has no such place.
    pub(super) fn name_of(&self, file: &OwnedFd) -> Option<PathBuf> {
        let name = PathBuf::from(readlink(&path_to(file)).ok()?);
        if !self.is_answered() {
            return name.is_absolute().then_some(name);
        }
        if let Some(inside) =
            self.ward.scratch.as_ref().and_then(|root| name.strip_prefix(root).ok())
        {
            let place = |(path, node): (&Path, &Node)| match node {
                Node::Scratch(part) => Some(path.join(inside.strip_prefix(part).ok()?)),
                _ => None,
            };
            let stood_for =
                inside.strip_prefix(STAND_INS).ok().map(|path| Path::new("/").join(path));
            return stood_for.or_else(|| self.view().nodes().filter_map(place).last());
        }
        if let Ok(inside) = name.strip_prefix(format!("/proc/{}", self.pid)) {
            return Some(Path::new(OWN_PROCESS).join(inside));
        }
        matches!(self.view().nearest(&name), Some((_, Node::Host { .. }))).then_some(name)
    }

    /// Gives `path` without its links, and what is there. All but its last name must exist.
    pub(super) fn walk(
        &mut self,
        path: &Path,
        follows_last: bool,
    ) -> Result<(PathBuf, Found), Errno> {
        let (mut here, mut found) = (PathBuf::from("/"), Found::Directory);
        let (mut rest, mut links) = (names(path), 0);
        while let Some(name) = rest.pop() {
            match found {
                Found::Directory => {}
                Found::Nothing => return Err(Errno::ENOENT),
                _ => return Err(Errno::ENOTDIR),
            }
            if name == ".." {
                here.pop();
                continue;
            }
            here.push(name);
            found = self.look(&here)?;
            if let Found::Link(target) = &found
                && (follows_last || !rest.is_empty())
            {
                links += 1;
                // As where it is mounted, the links in its own entry lead nowhere.
                if links > MAX_LINKS || here.parent().is_some_and(|it| it.starts_with(OWN_PROCESS))
                {
                    return Err(Errno::ELOOP);
                }
                rest.extend(names(target));
                here = if target.is_absolute() {
                    "/".into()
                } else {
                    here.with_file_name("").components().collect()
                };
                found = Found::Directory;
            }
        }
        if wants_a_directory(path) && ![Found::Directory, Found::Nothing].contains(&found) {
            return Err(Errno::ENOTDIR);
        }
        Ok((here, found))
    }

    fn look(&mut self, path: &Path) -> Result<Found, Errno> {
        match self.view().at(path) {
            Some(Node::Link(target)) => return Ok(Found::Link(target.into())),
            Some(Node::Mask { is_directory: false }) => return Ok(Found::Other),
            Some(Node::Host { is_directory: false, .. }) | None => {}
            Some(_) => return Ok(Found::Directory),
        }
        let file = match self.open(path, HANDLE, Mode::empty()) {
            Err(Errno::ENOENT) => return Ok(Found::Nothing),
            file => file?,
        };
        Ok(match fstat(&file)?.st_mode & libc::S_IFMT {
            libc::S_IFDIR => Found::Directory,
            libc::S_IFLNK => Found::Link(readlinkat(&file, "")?.into()),
            libc::S_IFIFO => Found::Pipe,
            _ => Found::Other,
        })
    }

    /// Opens a result of [`walk`](Self::walk). The caller has checked that the view allows `flags`.
    pub(super) fn open(&mut self, path: &Path, flags: OFlag, mode: Mode) -> Result<OwnedFd, Errno> {
        let host = self.on_the_host(path, !flags.contains(OFlag::O_PATH))?;
        let how = OpenHow::new().flags(flags | OFlag::O_CLOEXEC).mode(mode);
        let file = openat2(AT_FDCWD, &host, how.resolve(ResolveFlag::RESOLVE_NO_SYMLINKS))?;
        // In another mount of `/proc`, this process could open what only it may see of itself.
        if !host.starts_with("/proc")
            && fstatfs(file.as_fd())?.filesystem_type() == PROC_SUPER_MAGIC
        {
            return Err(Errno::ENOENT);
        }
        Ok(file)
    }

    fn on_the_host(&mut self, path: &Path, is_to_be_listed: bool) -> Result<PathBuf, Errno> {
        let (place, node) = self.view().nearest(path).ok_or(Errno::ENOENT)?;
        let rest = path.strip_prefix(place).or(Err(Errno::ENOENT))?;
        let beneath = |start: PathBuf| start.components().chain(rest.components()).collect();
        match node {
            Node::Host { .. } | Node::Process if path.starts_with("/proc") => self.in_proc(path),
            Node::Host { .. } => Ok(path.into()),
            Node::Scratch(part) => Ok(beneath(self.scratch()?.join(part))),
            Node::Mask { .. } if place != path => Err(Errno::EACCES),
            _ if place != path => Err(Errno::ENOENT),
            // Only its kind matters, and the host may have no link by this name.
            Node::Link(_) if !path.is_symlink() => Ok(OWN_PROCESS.into()),
            Node::Link(_) => Ok(path.into()),
            Node::Passage { .. } | Node::Mask { .. } => {
                match self.stand_in(path, is_to_be_listed) {
                    Err(_) if !is_to_be_listed => Ok("/".into()),
                    made => made,
                }
            }
            Node::Process | Node::Text(_) => Err(Errno::ENOENT),
        }
    }

    /// Of the processes in `/proc`, a child finds only its own.
    fn in_proc(&self, path: &Path) -> Result<PathBuf, Errno> {
        let mut rest = path.iter().skip(2);
        let (own, first) =
            (self.pid.to_string(), rest.next().and_then(OsStr::to_str).unwrap_or_default());
        if first == "self" || first == own {
            let is_withheld = rest.clone().any(|name| OF_THE_HOST.iter().any(|it| name == *it));
            let host = [OsStr::new("/proc"), own.as_ref()].into_iter().chain(rest).collect();
            return if is_withheld { Err(Errno::ENOENT) } else { Ok(host) };
        }
        if first == "thread-self" || first.parse::<u32>().is_ok() {
            Err(Errno::ENOENT)
        } else {
            Ok(path.into())
        }
    }

    /// An empty file or directory for a node that the host does not have.
    fn stand_in(&mut self, path: &Path, with_names: bool) -> Result<PathBuf, Errno> {
        let (root, view) = (self.scratch()?.join(STAND_INS), self.view());
        let place = |path: &Path| root.iter().chain(path.iter().skip(1)).collect::<PathBuf>();
        let inside =
            view.beneath(path).filter(|(inner, _)| with_names && inner.parent() == Some(path));
        for (path, node) in view.at(path).map(|node| (path, node)).into_iter().chain(inside) {
            let place = place(path);
            let made =
                place.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| match node {
                    Node::Link(target) => std::os::unix::fs::symlink(target, &place),
                    Node::Host { is_directory: false, .. } | Node::Mask { is_directory: false } => {
                        File::create_new(&place).map(drop)
                    }
                    _ => fs::create_dir(&place),
                });
            if made.is_err_and(|error| error.kind() != std::io::ErrorKind::AlreadyExists) {
                return Err(Errno::EACCES);
            }
        }
        Ok(place(path))
    }

    /// Most children never use theirs, so it is made only now.
    fn scratch(&mut self) -> Result<&'a Path, Errno> {
        let root = Path::new(self.ward.scratch.as_ref().ok_or(Errno::ENOENT)?);
        if self.lock.is_none() {
            self.lock = Some(temp_dir::make(root).or(Err(Errno::EACCES))?);
        }
        Ok(root)
    }
}

/// Whether `path` ends in a slash or in `/.`, which `Path` takes no notice of.
pub(super) fn wants_a_directory(path: &Path) -> bool {
    let bytes = path.as_os_str().as_bytes();
    bytes.ends_with(b"/") || bytes.ends_with(b"/.")
}

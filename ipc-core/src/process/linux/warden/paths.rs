//! Makes a role's calls on paths for it, on a host where its view cannot be mounted.
//!
//! No such call runs in the role, so it learns nothing of a file outside the view.
//!
//! A command's calls are not made here, because a signal can interrupt a call that waits for the warden.
//! A shell would then occasionally take a file for missing.

use std::ffi::CString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, FcntlArg, OFlag, fcntl, openat};
use nix::libc::{self, AT_SYMLINK_NOFOLLOW};
use nix::sys::stat::{Mode, fstat, mkdirat};
use nix::unistd::{AccessFlags, UnlinkatFlags, access, linkat, symlinkat, truncate, unlinkat};

use super::finder::{Finder, Found, HANDLE, wants_a_directory};
use super::processes::Status;
use super::{path_to, set_mode};
use crate::sandbox::Syscall;
use crate::sandbox::linux::file_calls::{ACCESS_MODE, CREATING, SET_ID};
use crate::sandbox::linux::{Access, Resource};
use crate::sys::on_behalf::{self, Facts};
use crate::sys::seccomp::{Caller, Response};

type Answer = Result<Response, Errno>;

const DONE: Answer = Ok(Response::Return(0));

/// The descriptor that a relative path starts from, and the path's address.
#[derive(Debug, Clone, Copy)]
struct Name(i32, u64);

struct Call<'a, 'b> {
    finder: &'a mut Finder<'b>,
    caller: &'a Caller<'a>,
}

/// `None` if it is no such call.
pub(super) fn answer(
    finder: &mut Finder<'_>,
    caller: &Caller<'_>,
    call: Syscall,
) -> Option<Answer> {
    let [a, b, c, d, e, _] = caller.arguments;
    let (here, at) =
        (|path| Name(libc::AT_FDCWD, path), |start: u64, path| Name(start as i32, path));
    let mut it = Call { finder, caller };
    Some(match call.name() {
        "open" => it.open(here(a), b as i32, c as u32),
        "openat" => it.open(at(a, b), c as i32, d as u32),
        "creat" => it.open(here(a), libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC, b as u32),
        "stat" => it.describe(here(a), 0, Facts::Stat, b),
        "lstat" => it.describe(here(a), AT_SYMLINK_NOFOLLOW, Facts::Stat, b),
        "newfstatat" | "fstatat" => it.describe(at(a, b), d as i32, Facts::Stat, c),
        "statx" => it.describe(at(a, b), c as i32, Facts::Statx { mask: d as u32 }, e),
        "statfs" => it.describe(here(a), 0, Facts::Statfs, b),
        "access" => it.permits(here(a), b as i32, 0),
        "faccessat" => it.permits(at(a, b), c as i32, 0),
        "faccessat2" => it.permits(at(a, b), c as i32, d as i32),
        "readlink" => it.read_link(here(a), b, c as i32),
        "readlinkat" => it.read_link(at(a, b), c, d as i32),
        "getcwd" => it.tell_directory(a, b),
        "chdir" => it.path(here(a)).and_then(|path| it.change_directory(&path)),
        "fchdir" => it
            .finder
            .absolute(caller, a as i32, ".".as_ref())
            .and_then(|path| it.change_directory(&path)),
        "mkdir" => it.make_directory(here(a), b as u32),
        "mkdirat" => it.make_directory(at(a, b), c as u32),
        "unlink" => it.remove(here(a), 0),
        "rmdir" => it.remove(here(a), libc::AT_REMOVEDIR),
        "unlinkat" => it.remove(at(a, b), c as i32),
        "rename" => it.rename(here(a), here(b), 0),
        "renameat" => it.rename(at(a, b), at(c, d), 0),
        "renameat2" => it.rename(at(a, b), at(c, d), e as u32),
        "link" => it.link(here(a), here(b), 0),
        "linkat" => it.link(at(a, b), at(c, d), e as i32),
        "symlink" => it.symlink(a, here(b)),
        "symlinkat" => it.symlink(a, at(b, c)),
        "truncate" => it.truncate(here(a), b),
        _ => return None,
    })
}

impl Call<'_, '_> {
    fn path(&self, Name(start, address): Name) -> Result<PathBuf, Errno> {
        self.finder.absolute(self.caller, start, &self.caller.path_at(address)?)
    }

    fn walk(&mut self, name: Name, follows: bool) -> Result<(PathBuf, Found), Errno> {
        let path = self.path(name)?;
        self.finder.walk(&path, follows || wants_a_directory(&path))
    }

    fn require(&self, path: &Path, access: Access) -> Result<(), Errno> {
        if self.finder.view().access(path) >= Some(access) { Ok(()) } else { Err(Errno::EACCES) }
    }

    fn open(&mut self, name: Name, given: i32, mode: u32) -> Answer {
        let is_closed_on_exec = given & libc::O_CLOEXEC != 0;
        // The kernel cannot hand a child such a handle, so it gets the file opened for reading.
        let given = if given & libc::O_PATH == 0 {
            given
        } else {
            given & (libc::O_DIRECTORY | libc::O_NOFOLLOW)
        };
        let mut flags = OFlag::from_bits_truncate(given) - OFlag::O_ASYNC;
        let is_exclusive = flags.contains(OFlag::O_CREAT | OFlag::O_EXCL);
        let (path, found) = self.walk(name, !flags.contains(OFlag::O_NOFOLLOW) && !is_exclusive)?;
        let creates = found == Found::Nothing || flags.contains(OFlag::O_TMPFILE);
        let needed = match found {
            Found::Nothing if !flags.contains(OFlag::O_CREAT) => return Err(Errno::ENOENT),
            _ if creates => Access::Write,
            _ if is_exclusive => return Err(Errno::EEXIST),
            Found::Link(_) => return Err(Errno::ELOOP),
            // It would wait for the other end, and the budget would go unwatched meanwhile.
            Found::Pipe if !flags.contains(OFlag::O_NONBLOCK) => return Err(Errno::ENXIO),
            _ if given & (ACCESS_MODE | libc::O_TRUNC) != 0 => Access::Use,
            Found::Directory => Access::List,
            _ => Access::Read,
        };
        self.require(&path, needed)?;
        // What was found may have been replaced by now.
        flags.set(OFlag::O_DIRECTORY, flags.contains(OFlag::O_DIRECTORY) || needed == Access::List);
        if !creates {
            flags -= OFlag::O_CREAT;
        }
        let mode = if flags.bits() & CREATING == 0 { Mode::empty() } else { self.masked(mode) };
        let file = self.finder.open(&path, flags | OFlag::O_NONBLOCK | OFlag::O_NOCTTY, mode)?;
        fcntl(&file, FcntlArg::F_SETFL(flags))?;
        if creates {
            undo_own_umask(&file, mode)?;
        }
        Ok(Response::Give { file, is_closed_on_exec })
    }

    /// The mode that a new file gets under the child's umask.
    fn masked(&self, mode: u32) -> Mode {
        let mask = Status::of(self.caller.thread).and_then(|status| status.umask());
        Mode::from_bits_truncate(mode & !mask.unwrap_or(0o077) & !SET_ID)
    }

    fn describe(
        &mut self,
        Name(start, path): Name,
        flags: i32,
        facts: Facts,
        output: u64,
    ) -> Answer {
        let file = self.finder.target(self.caller, start, path, flags)?;
        self.caller.write(output, &on_behalf::facts(file.as_fd(), facts)?).and(DONE)
    }

    fn permits(&mut self, name: Name, wanted: i32, flags: i32) -> Answer {
        let wanted = AccessFlags::from_bits(wanted).ok_or(Errno::EINVAL)?;
        let (path, found) = self.walk(name, flags & AT_SYMLINK_NOFOLLOW == 0)?;
        let file = self.finder.open(&path, HANDLE, Mode::empty())?;
        if wanted.contains(AccessFlags::W_OK) {
            self.require(&path, Access::Use)?;
        } else if wanted.contains(AccessFlags::R_OK) {
            self.require(
                &path,
                if found == Found::Directory { Access::List } else { Access::Read },
            )?;
        }
        access(&path_to(&file), wanted).and(DONE)
    }

    fn read_link(&mut self, name: Name, output: u64, room: i32) -> Answer {
        let room = usize::try_from(room).ok().filter(|&room| room > 0).ok_or(Errno::EINVAL)?;
        match self.walk(name, false)?.1 {
            Found::Link(target) => {
                let text = target.as_os_str().as_bytes();
                self.give(output, &text[..text.len().min(room)])
            }
            Found::Nothing => Err(Errno::ENOENT),
            _ => Err(Errno::EINVAL),
        }
    }

    fn give(&self, output: u64, bytes: &[u8]) -> Answer {
        self.caller.write(output, bytes).map(|()| Response::Return(bytes.len()))
    }

    fn tell_directory(&self, output: u64, room: u64) -> Answer {
        let text = [self.finder.directory.as_os_str().as_bytes(), b"\0"].concat();
        if text.len() as u64 > room { Err(Errno::ERANGE) } else { self.give(output, &text) }
    }

    fn change_directory(&mut self, path: &Path) -> Answer {
        self.finder.directory = match self.finder.walk(path, true)? {
            (path, Found::Directory) => path,
            (_, Found::Nothing) => return Err(Errno::ENOENT),
            _ => return Err(Errno::ENOTDIR),
        };
        DONE
    }

    /// The directory and the name of an entry that is to be made, removed or replaced.
    fn entry(&mut self, name: Name, must_exist: Option<bool>) -> Result<(OwnedFd, CString), Errno> {
        let given = self.path(name)?;
        let (path, found) = self.finder.walk(&given, false)?;
        match (must_exist, found) {
            (Some(true), Found::Nothing) => return Err(Errno::ENOENT),
            (Some(false), found) if found != Found::Nothing => return Err(Errno::EEXIST),
            _ if given.ends_with("..") || given.as_os_str().as_bytes().ends_with(b"/.") => {
                return Err(Errno::EINVAL);
            }
            _ => self.require(&path, Access::Write)?,
        }
        // As where it is mounted, a node stays where it is.
        let parts =
            path.parent().zip(path.file_name()).filter(|_| self.finder.view().at(&path).is_none());
        let (directory, name) = parts.ok_or(Errno::EBUSY)?;
        let directory = self.finder.open(directory, HANDLE | OFlag::O_DIRECTORY, Mode::empty())?;
        Ok((directory, CString::new(name.as_bytes()).or(Err(Errno::EINVAL))?))
    }

    fn make_directory(&mut self, name: Name, mode: u32) -> Answer {
        let ((directory, name), mode) = (self.entry(name, Some(false))?, self.masked(mode));
        mkdirat(&directory, &*name, mode)?;
        let flags = HANDLE | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC;
        undo_own_umask(&openat(&directory, &*name, flags, Mode::empty())?, mode).and(DONE)
    }

    fn remove(&mut self, name: Name, flags: i32) -> Answer {
        let (directory, name) = self.entry(name, Some(true))?;
        let kind = match flags {
            0 => UnlinkatFlags::NoRemoveDir,
            libc::AT_REMOVEDIR => UnlinkatFlags::RemoveDir,
            _ => return Err(Errno::EINVAL),
        };
        unlinkat(directory, &*name, kind).and(DONE)
    }

    fn rename(&mut self, from: Name, to: Name, flags: u32) -> Answer {
        if flags & !(libc::RENAME_NOREPLACE | libc::RENAME_EXCHANGE) != 0 {
            return Err(Errno::EINVAL);
        }
        let (from, to) = (self.entry(from, Some(true))?, self.entry(to, None)?);
        on_behalf::rename((from.0.as_fd(), &from.1), (to.0.as_fd(), &to.1), flags).and(DONE)
    }

    fn link(&mut self, Name(start, path): Name, new: Name, flags: i32) -> Answer {
        let stays = if flags & libc::AT_SYMLINK_FOLLOW == 0 { AT_SYMLINK_NOFOLLOW } else { 0 };
        let file = self.finder.target(self.caller, start, path, flags | stays)?;
        let (directory, name) = self.entry(new, Some(false))?;
        // Otherwise the new name would give more access than the old.
        self.finder.check_writable(self.caller, &file).or(Err(Errno::EXDEV))?;
        linkat(AT_FDCWD, &path_to(&file), directory, &*name, AtFlags::AT_SYMLINK_FOLLOW).and(DONE)
    }

    fn symlink(&mut self, target: u64, new: Name) -> Answer {
        let (target, (directory, name)) =
            (self.caller.path_at(target)?, self.entry(new, Some(false))?);
        symlinkat(&target, directory, &*name).and(DONE)
    }

    fn truncate(&mut self, Name(start, path): Name, length: u64) -> Answer {
        let file = self.finder.target(self.caller, start, path, 0)?;
        self.finder.check_writable(self.caller, &file).or(Err(Errno::EACCES))?;
        let length = i64::try_from(length).or(Err(Errno::EINVAL))?;
        if length.cast_unsigned() > self.finder.ward.plan.policy.limit_on(Resource::FileSize) {
            return Err(Errno::EFBIG);
        }
        truncate(&path_to(&file), length).and(DONE)
    }
}

/// Gives a new file the bits of `mode` that this process's umask has taken from it.
fn undo_own_umask(file: &OwnedFd, mode: Mode) -> Result<(), Errno> {
    let present = Mode::from_bits_truncate(fstat(file)?.st_mode);
    if present.contains(mode) {
        return Ok(());
    }
    let mask =
        Mode::from_bits_truncate(Status::own().and_then(|status| status.umask()).unwrap_or(0));
    set_mode(file, present | (mode & mask))
}

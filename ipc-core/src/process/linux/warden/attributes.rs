//! Sets a mode, an owner or a time for a child, on a file beneath a write grant or in scratch.

use std::os::fd::OwnedFd;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::libc::{self, AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW};
use nix::sys::stat::{Mode, UtimensatFlags, fstat, utimensat};
use nix::sys::time::TimeSpec;
use nix::unistd::{Gid, Uid, fchownat};
use zerocopy::FromBytes;

use super::finder::Finder;
use super::{path_to, set_mode};
use crate::sandbox::Syscall;
use crate::sandbox::linux::file_calls::SET_ID;
use crate::sys::seccomp::{Caller, Response};

#[derive(Debug, Clone, Copy)]
enum Change {
    Mode(u64),
    Owner(u64, u64),
    /// The address of two times, and the nanoseconds in a unit of their fractions, if they have any.
    Times(u64, Option<i64>),
}

/// `None` if it is no such call.
pub(super) fn change(
    finder: &mut Finder<'_>,
    caller: &Caller<'_>,
    call: Syscall,
) -> Option<Result<Response, Errno>> {
    const HERE: u64 = libc::AT_FDCWD as u64;
    let [a, b, c, d, e, _] = caller.arguments;
    // A null path names the descriptor.
    let or_held = if b == 0 { AT_EMPTY_PATH } else { 0 };
    let (start, path, flags, change) = match call.name() {
        "chmod" => (HERE, a, 0, Change::Mode(b)),
        "fchmod" => (a, 0, AT_EMPTY_PATH, Change::Mode(b)),
        "fchmodat" => (a, b, 0, Change::Mode(c)),
        "fchmodat2" => (a, b, d as i32, Change::Mode(c)),
        "chown" => (HERE, a, 0, Change::Owner(b, c)),
        "lchown" => (HERE, a, AT_SYMLINK_NOFOLLOW, Change::Owner(b, c)),
        "fchown" => (a, 0, AT_EMPTY_PATH, Change::Owner(b, c)),
        "fchownat" => (a, b, e as i32, Change::Owner(c, d)),
        "utime" => (HERE, a, 0, Change::Times(b, None)),
        "utimes" => (HERE, a, 0, Change::Times(b, Some(1000))),
        "futimesat" => (a, b, or_held, Change::Times(c, Some(1000))),
        "utimensat" => (a, b, d as i32 | or_held, Change::Times(c, Some(1))),
        _ => return None,
    };
    Some(finder.target(caller, start as i32, path, flags).and_then(|file| {
        finder.check_writable(caller, &file)?;
        apply(caller, &file, change).map(|()| Response::Return(0))
    }))
}

/// This thread has no capability, so the kernel checks the owner as it would for the child.
fn apply(caller: &Caller<'_>, file: &OwnedFd, change: Change) -> Result<(), Errno> {
    match change {
        Change::Mode(mode) => {
            let (present, mode) = (fstat(file)?.st_mode, mode as u32);
            let kind = present & libc::S_IFMT;
            // A directory's setgid bit gives nobody any rights, and shared trees have it.
            let allowed = if kind == libc::S_IFDIR { present | libc::S_ISGID } else { 0 };
            if kind == libc::S_IFLNK {
                return Err(Errno::EOPNOTSUPP);
            } else if mode & SET_ID & !allowed != 0 {
                return Err(Errno::EPERM);
            }
            set_mode(file, Mode::from_bits_truncate(mode))
        }
        Change::Owner(user, group) => {
            let given = |id: u64| Some(id as u32).filter(|&id| id != u32::MAX);
            let (user, group) = (given(user).map(Uid::from_raw), given(group).map(Gid::from_raw));
            fchownat(file, "", user, group, AtFlags::AT_EMPTY_PATH)
        }
        Change::Times(address, unit) => {
            let [accessed, modified] = read_times(caller, address, unit)?;
            // The link in `/proc` leads to the file itself, even if that is a symbolic link.
            utimensat(AT_FDCWD, &path_to(file), &accessed, &modified, UtimensatFlags::FollowSymlink)
        }
    }
}

fn read_times(
    caller: &Caller<'_>,
    address: u64,
    unit: Option<i64>,
) -> Result<[TimeSpec; 2], Errno> {
    fn read<T: FromBytes>(caller: &Caller<'_>, address: u64) -> Result<T, Errno> {
        T::read_from_bytes(&caller.read(address, size_of::<T>())?).or(Err(Errno::EFAULT))
    }
    Ok(match unit {
        _ if address == 0 => [TimeSpec::UTIME_NOW; 2],
        None => read::<[i64; 2]>(caller, address)?.map(|seconds| TimeSpec::new(seconds, 0)),
        Some(unit) => read::<[[i64; 2]; 2]>(caller, address)?
            .map(|[seconds, fraction]| TimeSpec::new(seconds, fraction.saturating_mul(unit))),
    })
}

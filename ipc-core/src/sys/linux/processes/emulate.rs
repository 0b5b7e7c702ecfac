//! Answers, from the SIGSYS handler, harmless calls that a filter cannot judge.
//!
//! A filter sees no pointer's contents, so it traps these calls. None of them reaches the kernel as
//! it was made. Everything here is async-signal-safe.

use std::ffi::{CStr, CString};
use std::os::fd::BorrowedFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr};

use nix::errno::Errno;
use nix::libc::{self, c_char, c_int, c_long};

/// SIGSYS in the kernel's set of signals.
const SIGSYS_BIT: u64 = 1 << (libc::SIGSYS - 1);

/// Set for a tolerant role that has no files at all.
static HAS_NO_FILES: AtomicBool = AtomicBool::new(false);

/// From now on a path that a trapped `stat` names is absent.
pub(crate) fn find_no_files() {
    HAS_NO_FILES.store(true, Ordering::Relaxed);
}

/// The files in which std looks up the names of frames.
static BACKTRACE_FILES: OnceLock<Vec<CString>> = OnceLock::new();

/// From now on those files are absent, so a backtrace has no names. Otherwise, looking for them
/// would kill the process.
pub(crate) fn deny_backtraces_their_files() {
    BACKTRACE_FILES.get_or_init(|| {
        let own = [c"/proc/self/maps", c"/proc/self/exe", c""].map(CString::from);
        own.into_iter().chain(super::module::library_names()).collect()
    });
}

/// # Safety
/// `path` is null or a C string.
unsafe fn for_a_backtrace(path: *const c_char) -> Option<Result<c_int, Errno>> {
    let files = BACKTRACE_FILES.get().filter(|_| !path.is_null())?;
    // SAFETY: the caller's promise.
    let path = unsafe { CStr::from_ptr(path) };
    files.iter().any(|file| **file == *path).then_some(Err(Errno::ENOENT))
}

/// The call's result, or `None` if it is not one to answer. `mask` is the thread's signal mask.
///
/// # Safety
/// The arguments must be valid for the system call `number`.
pub(super) unsafe fn answer(
    number: c_long,
    arguments: [usize; 6],
    mask: &mut u64,
) -> Option<Result<c_int, Errno>> {
    // SAFETY: each function is given its own call's arguments.
    unsafe {
        match (number, arguments) {
            (libc::SYS_rt_sigprocmask, [how, signals, before, ..]) => {
                block_all_but_sigsys(how as c_int, signals as _, before as _, mask).map(Ok)
            }
            (libc::SYS_newfstatat, [descriptor, path, output, flags, ..]) => {
                stat(descriptor as c_int, path as _, flags as c_int, output as _, |status| status)
            }
            (libc::SYS_statx, [descriptor, path, flags, _, output, _]) => {
                stat(descriptor as c_int, path as _, flags as c_int, output as _, to_statx)
            }
            (libc::SYS_openat, [_, path, ..]) => for_a_backtrace(path as _),
            #[cfg(all(target_arch = "x86_64", target_env = "musl"))]
            (libc::SYS_open, [path, ..]) => for_a_backtrace(path as _),
            (libc::SYS_readlinkat, [_, path, ..]) => for_a_backtrace(path as _),
            #[cfg(target_arch = "x86_64")]
            (libc::SYS_readlink, [path, ..]) => for_a_backtrace(path as _),
            _ => None,
        }
    }
}

/// Serves a `sigprocmask` that blocks signals by changing `mask`, which takes effect as the handler
/// returns.
///
/// # Safety
/// Each pointer is null or points to a set, which is 64 bits to the kernel. They may be one set.
unsafe fn block_all_but_sigsys(
    how: c_int,
    signals: *const u64,
    before: *mut u64,
    mask: &mut u64,
) -> Option<c_int> {
    let kept = match how {
        _ if signals.is_null() => return None,
        libc::SIG_BLOCK => *mask,
        libc::SIG_SETMASK => 0,
        _ => return None,
    };
    // SAFETY: the caller's promise, for pointers that are not null.
    unsafe {
        let signals = ptr::read_unaligned(signals);
        if !before.is_null() {
            ptr::write_unaligned(before, *mask);
        }
        *mask = kept | (signals & !SIGSYS_BIT);
    }
    Some(0)
}

/// Serves the `newfstatat` or `statx` behind `File::metadata` with a plain `fstat`.
///
/// # Safety
/// `path` is null or a C string, and `output` is null or has room for a `T`.
unsafe fn stat<T>(
    descriptor: c_int,
    path: *const c_char,
    flags: c_int,
    output: *mut T,
    convert: fn(libc::stat) -> T,
) -> Option<Result<c_int, Errno>> {
    // SAFETY: the caller's promise.
    let names_nothing =
        flags & libc::AT_EMPTY_PATH != 0 && (path.is_null() || unsafe { *path } == 0);
    if !names_nothing || descriptor < 0 || output.is_null() {
        return HAS_NO_FILES.load(Ordering::Relaxed).then_some(Err(Errno::ENOENT));
    }
    // SAFETY: the number is only passed to the kernel, which checks it.
    let status =
        crate::sys::platform::descriptor::fstat(unsafe { BorrowedFd::borrow_raw(descriptor) });
    Some(status.map_err(|_| Errno::EBADF).map(|status| {
        // SAFETY: the caller's promise.
        unsafe { ptr::write_unaligned(output, convert(status)) };
        0
    }))
}

fn to_statx(status: libc::stat) -> libc::statx {
    // SAFETY: the structure is integers alone.
    let mut x: libc::statx = unsafe { mem::zeroed() };
    x.stx_mask = libc::STATX_BASIC_STATS;
    (x.stx_mode, x.stx_nlink, x.stx_ino) =
        (status.st_mode as _, status.st_nlink as _, status.st_ino);
    (x.stx_uid, x.stx_gid) = (status.st_uid, status.st_gid);
    (x.stx_size, x.stx_blocks, x.stx_blksize) =
        (status.st_size as _, status.st_blocks as _, status.st_blksize as _);
    (x.stx_atime.tv_sec, x.stx_atime.tv_nsec) = (status.st_atime, status.st_atime_nsec as _);
    (x.stx_mtime.tv_sec, x.stx_mtime.tv_nsec) = (status.st_mtime, status.st_mtime_nsec as _);
    (x.stx_ctime.tv_sec, x.stx_ctime.tv_nsec) = (status.st_ctime, status.st_ctime_nsec as _);
    (x.stx_dev_major, x.stx_dev_minor) = (libc::major(status.st_dev), libc::minor(status.st_dev));
    (x.stx_rdev_major, x.stx_rdev_minor) =
        (libc::major(status.st_rdev), libc::minor(status.st_rdev));
    x
}

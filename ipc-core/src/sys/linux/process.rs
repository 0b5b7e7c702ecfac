//! Forking, pidfds, and the steps by which a new child sheds what it inherited.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::{fs, io, mem, ptr};

use nix::errno::Errno;
use nix::libc;
use nix::sched::CloneFlags;
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{Pid, gettid};

/// Proof that this process has one thread. Its holder must start no other.
///
/// It is neither `Send` nor `Sync`, and only the code that sets a child up ever holds one.
#[derive(Debug)]
pub(crate) struct SingleThreaded {
    /// Where the C library keeps the thread's ID, if the kernel tells.
    cached_id: Option<NonNull<libc::pid_t>>,
}

/// glibc has the kernel clear its copy of a thread's ID at exit, and that address can be asked for.
fn cached_thread_id() -> Option<NonNull<libc::pid_t>> {
    let mut address = ptr::null_mut::<libc::pid_t>();
    // SAFETY: the call writes one pointer, to a word that the thread registered for all its life.
    unsafe {
        libc::prctl(libc::PR_GET_TID_ADDRESS, &raw mut address);
        NonNull::new(address).filter(|id| id.read() == gettid().as_raw())
    }
}

impl SingleThreaded {
    /// The inner error is the number of threads.
    pub(crate) fn check() -> io::Result<Result<Self, u64>> {
        let tasks = fs::metadata("/proc/self/task")
            .map_err(|error| io::Error::other(format!("/proc is not readable: {error}")))?;
        // Like any directory, it has two links besides those of its subdirectories.
        Ok(match tasks.nlink() - 2 {
            1 => Ok(Self { cached_id: cached_thread_id() }),
            threads => Err(threads),
        })
    }

    /// Forks. The child runs `child` with `inheritance`, and exits with the status that it returns.
    /// The parent keeps `inheritance`.
    pub(crate) fn fork<T>(
        &self,
        flags: CloneFlags,
        inheritance: T,
        child: impl FnOnce(T) -> i32,
    ) -> (T, io::Result<Pid>) {
        assert!(!flags.intersects(CloneFlags::CLONE_VM | CloneFlags::CLONE_FILES));
        let flags = libc::c_long::from(flags.bits() | libc::SIGCHLD);
        // SAFETY: the child gets its own copy of memory and descriptors, as from `fork`, and no
        // other thread exists that could have left a lock held in it.
        match Errno::result(unsafe {
            libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize)
        }) {
            Ok(0) => {
                // `fork` would update it. Left stale, it could equal a later thread's ID, and that
                // thread would then pass for the owner of this one's locks.
                // SAFETY: it is this thread's own word, and no other thread exists.
                self.cached_id.inspect(|id| unsafe { id.write(gettid().as_raw()) });
                // The child can never unwind into its parent's code.
                exit(catch_unwind(AssertUnwindSafe(|| child(inheritance))).unwrap_or(PANIC_STATUS))
            }
            forked => {
                (inheritance, forked.map(|pid| Pid::from_raw(pid as i32)).map_err(Into::into))
            }
        }
    }

    /// Closes all but the standard streams. It runs before the program has opened anything.
    pub(crate) fn close_inherited_descriptors(&self) -> io::Result<()> {
        let names = fs::read_dir("/proc/self/fd")?
            .map(|entry| Ok(entry?.file_name()))
            .collect::<io::Result<Vec<_>>>()?;
        let numbers = names.iter().filter_map(|name| name.to_str()?.parse::<RawFd>().ok());
        for number in numbers.filter(|&number| number > libc::STDERR_FILENO) {
            // SAFETY: it came through exec, so nothing in this program owns it. One that the
            // program opened is close-on-exec, as the listing's own was, and is left alone.
            unsafe {
                if libc::fcntl(number, libc::F_GETFD) == 0 {
                    libc::close(number);
                }
            }
        }
        Ok(())
    }

    /// Keeps glibc from loading NSS modules when a name is not found.
    pub(crate) fn resolve_without_modules(&self) {
        #[cfg(target_env = "gnu")]
        {
            unsafe extern "C" {
                fn __nss_configure_lookup(
                    database: *const libc::c_char,
                    sources: *const libc::c_char,
                ) -> libc::c_int;
            }
            // SAFETY: both are C strings, and no other thread is looking a name up.
            unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
        }
    }

    pub(crate) fn clear_environment(&self) {
        // SAFETY: no other thread can be reading the environment.
        unsafe { libc::clearenv() };
    }
}

/// Undoes an ignored SIGCHLD, which survives exec and makes the kernel discard exit statuses.
pub(crate) fn heed_children() -> io::Result<()> {
    // SAFETY: the default action runs none of this program's code, and the old handler is dropped.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    Ok(())
}

/// Writes out what C code has printed and its library still buffers.
pub(crate) fn flush_c_streams() {
    // SAFETY: a null stream stands for all of them, and each is locked while it is flushed.
    unsafe { libc::fflush(ptr::null_mut()) };
}

/// The status with which Rust programs end after a panic.
pub(crate) const PANIC_STATUS: i32 = 101;

/// Ends the process without running the exit handlers, which belong to the program's `main`.
pub(crate) fn exit(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Version 3 of the layout that `capget` and `capset` take.
pub(super) const CAPABILITY_VERSION: u32 = 0x2008_0522;

/// Empties the effective, permitted and inheritable sets, and with them the ambient one.
pub(crate) fn drop_capabilities() -> io::Result<()> {
    let (mut this_thread, sets) = ([CAPABILITY_VERSION, 0], [0u32; 6]);
    // SAFETY: the two arrays have the layouts of a version 3 header and its data.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_capset, this_thread.as_mut_ptr(), sets.as_ptr())
    })?;
    Ok(())
}

/// Empties the bounding set, if this process may. Without exec or new privileges it is moot.
pub(crate) fn drop_bounding_set() {
    let mut capability: libc::c_ulong = 0;
    // SAFETY: this `prctl` takes only integers. It fails past the last capability.
    while unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0usize, 0usize, 0usize) } == 0 {
        capability += 1;
    }
}

pub(crate) fn pidfd_open(pid: Pid) -> io::Result<OwnedFd> {
    // SAFETY: the call takes only integers.
    let number = Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(number as RawFd) })
}

/// Does nothing to a process that has already ended.
pub(crate) fn kill(pidfd: BorrowedFd<'_>) {
    // SAFETY: the call accepts a null `siginfo_t`.
    unsafe {
        libc::syscall(
            libc::SYS_pidfd_send_signal,
            pidfd.as_raw_fd(),
            libc::SIGKILL,
            ptr::null::<libc::siginfo_t>(),
            0,
        )
    };
}

/// How a process ended, by the kernel's account.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Exited(i32),
    Signalled(i32),
}

/// Never blocks. It fails unless `pidfd` is a child of this process that nobody has reaped.
pub(crate) fn status(pidfd: BorrowedFd<'_>, reap: bool) -> io::Result<Option<Status>> {
    let options = libc::WEXITED | libc::WNOHANG | if reap { 0 } else { libc::WNOWAIT };
    // SAFETY: a `siginfo_t` of zeroes is valid, and `waitid` fills in the fields read here or, if
    // the child still runs, leaves the pid at zero.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        Errno::result(libc::waitid(
            libc::P_PIDFD,
            pidfd.as_raw_fd() as libc::id_t,
            &raw mut info,
            options,
        ))?;
        let how = if info.si_code == libc::CLD_EXITED { Status::Exited } else { Status::Signalled };
        Ok((info.si_pid() != 0).then(|| how(info.si_status())))
    }
}

//! Forking, and the steps by which a new child sheds what it inherited.

use std::ffi::{CStr, CString, OsString};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::{fs, io, ptr};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::libc;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sched::CloneFlags;
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::sys::stat::Mode;
use nix::unistd::{ForkResult, Pid, fork, gettid, write};

use super::spawn::forget_signal_handlers;
use crate::sys::posix::descriptors::{open_descriptors, revoke_all};

/// Proof that this process has one thread. Its holder must start no other.
///
/// It is neither `Send` nor `Sync`, and is held only while a child or a lockdown is set up.
#[derive(Debug)]
pub(crate) struct SingleThreaded {
    /// Where the C library keeps the thread's ID, if the kernel tells.
    cached_id: Option<NonNull<libc::pid_t>>,
}

/// The address of the C library's copy of this thread's ID. `None` unless it really holds that ID.
fn cached_thread_id() -> Option<NonNull<libc::pid_t>> {
    // SAFETY: it is a word of the C library's, which lives for as long as this thread.
    NonNull::new(thread_id_address()).filter(|id| unsafe { id.read() } == gettid().as_raw())
}

/// glibc has the kernel clear its copy of a thread's ID at exit, and that address can be asked for.
#[cfg(not(target_env = "musl"))]
fn thread_id_address() -> *mut libc::pid_t {
    let mut address = ptr::null_mut();
    // SAFETY: the call writes one pointer.
    unsafe { libc::prctl(libc::PR_GET_TID_ADDRESS, &raw mut address) };
    address
}

/// In musl 1.2 the thread's ID follows the first few pointers of the structure that a `pthread_t`
/// points to.
#[cfg(target_env = "musl")]
fn thread_id_address() -> *mut libc::pid_t {
    const POINTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 4 };
    // SAFETY: the call has no preconditions.
    let thread = unsafe { libc::pthread_self() };
    thread.cast::<usize>().wrapping_add(POINTERS).cast()
}

/// Whether this program's `argv[0]` is `name`. Under musl, std does not know that before `main`.
pub(crate) fn was_invoked_as(name: &str) -> bool {
    unsafe extern "C" {
        static program_invocation_name: *const libc::c_char;
    }
    // SAFETY: the C library sets it before any constructor runs, to null or to a C string.
    unsafe {
        !program_invocation_name.is_null()
            && CStr::from_ptr(program_invocation_name).to_bytes() == name.as_bytes()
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

    /// Forks. The child runs `child`, and exits with the status that it returns.
    pub(crate) fn fork(&self, flags: CloneFlags, child: impl FnOnce() -> i32) -> io::Result<Pid> {
        Ok(self.split(flags)?.unwrap_or_else(|| exit_with(child)))
    }

    /// Forks, and returns in both processes. The child gets `None`.
    pub(crate) fn split(&self, flags: CloneFlags) -> io::Result<Option<Pid>> {
        assert!(!flags.intersects(CloneFlags::CLONE_VM | CloneFlags::CLONE_FILES));
        let flags = libc::c_long::from(flags.bits() | libc::SIGCHLD);
        // SAFETY: the child gets its own copy of memory and descriptors, as from `fork`, and no
        // other thread exists that could have left a lock held in it.
        let pid = Errno::result(unsafe {
            libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize)
        })?;
        if pid != 0 {
            return Ok(Some(Pid::from_raw(pid as i32)));
        }
        // libc's `fork` would update the cached thread ID, but a raw `clone` does not. Left stale,
        // it could equal a later thread's ID, and that thread would then pass for the owner of this
        // one's locks.
        if let Some(id) = self.cached_id {
            // SAFETY: it is this thread's own word, and no other thread exists.
            unsafe { id.write(gettid().as_raw()) };
        }
        Ok(None)
    }

    /// Closes all but the standard streams, whoever owns them, and exits with the status of `rest`.
    ///
    /// No owner of a closed descriptor can use or drop it afterwards: this function never returns,
    /// and `rest` is `Copy`, so it owns no descriptor.
    pub(crate) fn shed_descriptors(&self, rest: impl FnOnce() -> i32 + Copy + 'static) -> ! {
        // SAFETY: no owner of these descriptors runs again, as the doc comment above explains.
        unsafe {
            // Before Linux 5.9 it fails.
            if libc::syscall(libc::SYS_close_range, libc::STDERR_FILENO + 1, u32::MAX, 0) != 0 {
                let Ok(numbers) = open_descriptors() else { exit(PANIC_STATUS) };
                numbers.into_iter().for_each(|number| _ = libc::close(number));
            }
        }
        exit_with(rest)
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
            // Before 2.34 these are libraries, which glibc would load at the first lookup.
            #[cfg(not(target_feature = "crt-static"))]
            for module in [c"libnss_files.so.2", c"libnss_dns.so.2"] {
                // SAFETY: the name is a C string, and the library is part of glibc.
                unsafe { libc::dlopen(module.as_ptr(), libc::RTLD_LAZY) };
            }
            // SAFETY: both are C strings, and no other thread is looking a name up.
            unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
        }
    }

    /// Leaves only `variables` in the environment.
    pub(crate) fn replace_environment(&self, variables: &[(OsString, OsString)]) {
        // SAFETY: no other thread can be reading the environment.
        unsafe { libc::clearenv() };
        self.set_variables(variables);
    }

    pub(crate) fn set_variables(&self, variables: &[(OsString, OsString)]) {
        // SAFETY: no other thread can be reading the environment.
        variables.iter().for_each(|(name, value)| unsafe { std::env::set_var(name, value) });
    }

    /// Makes a result of [`locale`] the C library's locale here. One that cannot be loaded is ignored.
    pub(crate) fn set_locale(&self, locale: &CStr) {
        // SAFETY: it is a C string, and no other thread can be using the locale.
        unsafe { libc::setlocale(libc::LC_ALL, locale.as_ptr()) };
    }
}

/// The C library's locale, unless it is still the one that every program starts with.
pub(crate) fn locale() -> Option<CString> {
    // SAFETY: the result is null or a C string, which lasts until the locale is changed. Whoever
    // changes it must already know that no other thread uses it.
    let name = unsafe {
        let name = NonNull::new(libc::setlocale(libc::LC_ALL, ptr::null()))?;
        CStr::from_ptr(name.as_ptr()).to_owned()
    };
    (*name != *c"C").then_some(name)
}

/// Leaves this process no descriptor that it can use, but for the standard streams. Reading or
/// writing any other then fails with `EBADF`.
pub(crate) fn revoke_descriptors() -> io::Result<()> {
    // It is the symbolic link itself, so no path can start from it.
    let flags = OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
    revoke_all(&open("/proc/self", flags, Mode::empty())?)
}

/// Runs `handler` when this process exits by returning from `main` or by calling `exit`.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, which a panic cannot unwind out of.
    unsafe { libc::atexit(handler) };
}

/// Leaves `pieces` to a new process, which writes them to stderr one by one, however long that takes.
/// It holds no other descriptor, and ends once they are written or nobody can read them.
pub(crate) fn write_to_stderr_after_exit(pieces: &[&[u8]]) -> io::Result<()> {
    if std::process::id() == 1 {
        return Err(io::Error::other("no process outlives the first of a PID namespace"));
    }
    let others = open_descriptors()?;
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: the new process makes only async-signal-safe calls, runs none of this program's signal
    // handlers, and never returns.
    let forked = unsafe { fork() };
    if !matches!(forked, Ok(ForkResult::Child)) {
        mask.thread_set_mask()?;
        return Ok(forked.map(drop)?);
    }
    forget_signal_handlers();
    let _ = SigSet::empty().thread_set_mask();
    for &number in [libc::STDIN_FILENO, libc::STDOUT_FILENO].iter().chain(&others) {
        // SAFETY: no owner of this descriptor runs again.
        unsafe { libc::close(number) };
    }
    for mut rest in pieces.iter().copied() {
        while !rest.is_empty() {
            // Stderr may be non-blocking.
            let _ = poll(&mut [PollFd::new(io::stderr().as_fd(), PollFlags::POLLOUT)], None::<u8>);
            match write(io::stderr(), rest) {
                Ok(length) => rest = &rest[length..],
                Err(Errno::EINTR | Errno::EAGAIN) => {}
                Err(_) => exit(0),
            }
        }
    }
    exit(0)
}

/// Whether the kernel says that this process has more privilege than whoever started it.
pub(crate) fn is_privileged() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// The status with which Rust programs end after a panic.
pub(crate) const PANIC_STATUS: i32 = 101;

/// Exits with the status that `rest` returns, so that a fork can never unwind into its parent's code.
pub(crate) fn exit_with(rest: impl FnOnce() -> i32) -> ! {
    exit(catch_unwind(AssertUnwindSafe(rest)).unwrap_or(PANIC_STATUS))
}

/// Ends the process without running the exit handlers, which belong to the program's `main`.
pub(crate) fn exit(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

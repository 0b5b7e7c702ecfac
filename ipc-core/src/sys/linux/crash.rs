//! Signal handlers that report why this process is dying, and then let it die.
//!
//! The one for SIGSYS also serves two harmless calls that a filter cannot judge.
//! They run on a stack of their own, allocate nothing and take no lock.

use std::os::fd::BorrowedFd;
use std::sync::OnceLock;
use std::{io, mem, ptr};

use nix::errno::Errno;
use nix::libc::{self, c_int, c_long, c_void};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};

/// Bytes of the handlers' stack. The kernel's frame alone can take 12 KiB.
const STACK: usize = 64 << 10;

const FATAL: [Signal; 6] = [
    Signal::SIGSEGV,
    Signal::SIGABRT,
    Signal::SIGBUS,
    Signal::SIGILL,
    Signal::SIGFPE,
    Signal::SIGSYS,
];

/// The `si_code` of a SIGSYS that a filter raised.
const SYS_SECCOMP: c_int = 1;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Crash {
    Blocked { syscall: i32 },
    Fault { signal: i32, address: Option<usize> },
}

static REPORTER: OnceLock<fn(Crash)> = OnceLock::new();

/// `reporter` runs inside a signal handler, so it may do little more than write.
pub(crate) fn install(reporter: fn(Crash)) -> io::Result<()> {
    if REPORTER.set(reporter).is_err() {
        return Ok(());
    }
    let stack = Box::leak(Box::<[u8]>::new_uninit_slice(STACK));
    let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: STACK };
    // SAFETY: the memory is leaked, so it stays valid and nothing else uses it.
    Errno::result(unsafe { libc::sigaltstack(&raw const stack, ptr::null_mut()) })?;
    let action =
        SigAction::new(SigHandler::SigAction(on_signal), SaFlags::SA_ONSTACK, SigSet::empty());
    for signal in FATAL {
        // SAFETY: `on_signal` is async-signal-safe.
        unsafe { sigaction(signal, &action) }?;
    }
    Ok(())
}

/// Makes a closed pipe and an oversized file errors, rather than deaths.
pub(crate) fn ignore_io_signals() -> io::Result<()> {
    for signal in [Signal::SIGPIPE, Signal::SIGXFSZ] {
        // SAFETY: ignoring a signal runs no code.
        unsafe { nix::sys::signal::signal(signal, SigHandler::SigIgn) }?;
    }
    Ok(())
}

/// How `siginfo_t` starts for SIGSYS. For a fault, `address` is the faulting one.
#[repr(C)]
struct Info {
    signal: c_int,
    errno: c_int,
    code: c_int,
    address: usize,
    syscall: c_int,
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let context = context.cast::<libc::ucontext_t>();
    // SAFETY: the kernel passes a whole `siginfo_t`, which is larger than `Info`, and the context
    // of the interrupted code, which nothing else touches until this returns. It is borrowed in
    // parts: libc's `ucontext_t` and `sigset_t` are longer than the kernel's, and overlap `info`.
    let (info, context, mask) = unsafe {
        let mask = (&raw mut (*context).uc_sigmask).cast::<u64>();
        (info.cast::<Info>().read(), &mut (*context).uc_mcontext, &mut *mask)
    };
    let report = |crash| REPORTER.get().into_iter().for_each(|reporter| reporter(crash));

    if signal == libc::SIGSYS && info.code == SYS_SECCOMP {
        let (number, (arguments, result)) = (c_long::from(info.syscall), registers(context));
        let errno = Errno::last_raw();
        // SAFETY: these are the arguments that the interrupted code gave the kernel.
        let served = unsafe {
            stat_of_held_descriptor(number, arguments)
                .or_else(|| block_all_but_sigsys(number, arguments, mask).map(Ok))
        };
        if let Some(outcome) = served {
            *result = outcome.map_or_else(|errno| -(errno as i64), |()| 0) as _;
            return Errno::set_raw(errno);
        }
        report(Crash::Blocked { syscall: info.syscall });
        let [a, b, c, d, e, f] = arguments;
        // SAFETY: the filter traps this call again, so it never runs. SIGSYS is blocked in here,
        // so the kernel then kills the process with it, even the init of a PID namespace.
        unsafe { libc::syscall(number, a, b, c, d, e, f) };
    } else {
        // Only a signal from the kernel has an address.
        report(Crash::Fault { signal, address: (info.code > 0).then_some(info.address) });
        if let Ok(signal) = Signal::try_from(signal)
            && signal != Signal::SIGSYS
        {
            // SAFETY: the default action runs no code of ours.
            let _ = unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) };
            let _ = SigSet::from(signal).thread_unblock().and_then(|()| raise(signal));
        }
    }
    // The init of a PID namespace survives its own signals, so it gives the shell's status instead.
    super::process::exit(128 + signal)
}

#[cfg(target_arch = "x86_64")]
fn registers(context: &mut libc::mcontext_t) -> ([usize; 6], &mut i64) {
    let registers = &mut context.gregs;
    let arguments =
        [libc::REG_RDI, libc::REG_RSI, libc::REG_RDX, libc::REG_R10, libc::REG_R8, libc::REG_R9];
    (
        arguments.map(|index| registers[index as usize] as usize),
        &mut registers[libc::REG_RAX as usize],
    )
}

#[cfg(target_arch = "aarch64")]
fn registers(context: &mut libc::mcontext_t) -> ([usize; 6], &mut u64) {
    let registers = &mut context.regs;
    (std::array::from_fn(|index| registers[index] as usize), &mut registers[0])
}

/// Serves `sigprocmask(SIG_BLOCK)` by changing `mask`, which takes effect as the handler returns.
///
/// # Safety
/// The arguments must be valid for the system call `number`.
unsafe fn block_all_but_sigsys(
    number: c_long,
    arguments: [usize; 6],
    mask: &mut u64,
) -> Option<()> {
    let [how, added, before, ..] = arguments;
    if number != libc::SYS_rt_sigprocmask || how as c_int != libc::SIG_BLOCK || added == 0 {
        return None;
    }
    // SAFETY: a set is 64 bits to the kernel, and only `before` may be null. They may be one set.
    unsafe {
        let added = ptr::read_unaligned(added as *const u64);
        if before != 0 {
            ptr::write_unaligned(before as *mut u64, *mask);
        }
        *mask |= added & !(1 << (libc::SIGSYS - 1));
    }
    Some(())
}

/// Serves the `newfstatat` or `statx` behind `File::metadata` with a plain `fstat`.
///
/// A filter cannot allow those calls, because it cannot see that their path is empty.
///
/// # Safety
/// The arguments must be valid for the system call `number`.
unsafe fn stat_of_held_descriptor(
    number: c_long,
    arguments: [usize; 6],
) -> Option<Result<(), Errno>> {
    let (descriptor, path, flags, output) = match (number, arguments) {
        (libc::SYS_newfstatat, [descriptor, path, output, flags, ..]) => {
            (descriptor as c_int, path, flags, output)
        }
        (libc::SYS_statx, [descriptor, path, flags, _, output, _]) => {
            (descriptor as c_int, path, flags, output)
        }
        _ => return None,
    };
    // SAFETY: the path is null or a C string.
    let names_nothing = flags as c_int & libc::AT_EMPTY_PATH != 0
        && (path == 0 || unsafe { *(path as *const u8) } == 0);
    if !names_nothing || descriptor < 0 || output == 0 {
        return None;
    }
    // SAFETY: the number is only passed to the kernel, which checks it.
    let status = super::descriptor::fstat(unsafe { BorrowedFd::borrow_raw(descriptor) });
    Some(status.map_err(|_| Errno::EBADF).map(|status| {
        // SAFETY: the output has room for the structure that its call fills.
        unsafe {
            match number {
                libc::SYS_statx => {
                    ptr::write_unaligned(output as *mut libc::statx, to_statx(&status))
                }
                _ => ptr::write_unaligned(output as *mut libc::stat, status),
            }
        }
    }))
}

fn to_statx(status: &libc::stat) -> libc::statx {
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

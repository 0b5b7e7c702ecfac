//! Signal handlers that report why this process is dying, and then let it die.
//!
//! The SIGSYS handler first lets `emulate` answer the call. The handlers run on a stack of their
//! own, allocate nothing and take no lock.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{io, mem, ptr};

use nix::errno::Errno;
use nix::libc::{self, c_int, c_long, c_void};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};

use super::stacks::{self, SIGNAL_STACK, SignalStack};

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
    Blocked {
        syscall: i32,
        arguments: [usize; 6],
    },
    Fault {
        signal: i32,
        address: Option<usize>,
        overflowed_stack: bool,
    },
    /// The parent has sent [`TIME_IS_UP`].
    TimedOut,
}

/// Asks a child where it is, just before it is killed. By default the signal does nothing.
pub(crate) const TIME_IS_UP: Signal = Signal::SIGURG;

/// The first signal that was reported, or zero.
static DYING_OF: AtomicI32 = AtomicI32::new(0);

/// It also gets the interrupted instruction, if its stack has room for walking the frames from there.
type Reporter = fn(Crash, Option<usize>);

static REPORTER: OnceLock<Reporter> = OnceLock::new();

/// `reporter` runs inside a signal handler, so it may do little more than write.
pub(crate) fn install(reporter: Reporter) -> io::Result<()> {
    if REPORTER.set(reporter).is_err() {
        return Ok(());
    }
    mem::forget(SignalStack::install()?);
    FATAL.into_iter().try_for_each(die_of)
}

/// Installs the handler that reports `signal` and then ends the process, even if that is the init
/// of a PID namespace.
pub(crate) fn die_of(signal: Signal) -> io::Result<()> {
    let action =
        SigAction::new(SigHandler::SigAction(on_signal), SaFlags::SA_ONSTACK, SigSet::empty());
    // SAFETY: `on_signal` is async-signal-safe.
    unsafe { sigaction(signal, &action) }?;
    Ok(())
}

/// Signals that end a process by default, but do not mean a crash. `SIGKILL` is left out, since it
/// cannot be handled.
pub(crate) const ENDING: [Signal; 8] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTRAP,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
    Signal::SIGTERM,
];

/// Lets the [`ENDING`] signals end the init of a PID namespace, which would ignore them.
pub(crate) fn die_of_ending_signals() -> io::Result<()> {
    for signal in ENDING {
        if handler_of(signal as c_int)? == libc::SIG_DFL {
            die_of(signal)?;
        }
    }
    Ok(())
}

/// What `signal` does now: `SIG_DFL`, `SIG_IGN`, or the address of a handler.
pub(crate) fn handler_of(signal: c_int) -> Result<libc::sighandler_t, Errno> {
    // SAFETY: the structure is integers alone, and with a null action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        Errno::result(libc::sigaction(signal, ptr::null(), &raw mut action))?;
        Ok(action.sa_sigaction)
    }
}

/// Makes a closed pipe and an oversized file errors, rather than deaths.
pub(crate) fn ignore_io_signals() -> io::Result<()> {
    [Signal::SIGPIPE, Signal::SIGXFSZ].into_iter().try_for_each(ignore)?;
    crate::sys::memory::SURVIVES_FILE_SIZE_LIMIT.store(true, Ordering::Relaxed);
    Ok(())
}

pub(crate) fn ignore(signal: Signal) -> io::Result<()> {
    // SAFETY: ignoring a signal runs no code.
    unsafe { nix::sys::signal::signal(signal, SigHandler::SigIgn) }?;
    Ok(())
}

/// Restores a signal's default action. An ignored signal would stay ignored across exec.
pub(crate) fn restore_default(signal: Signal) -> io::Result<()> {
    // SAFETY: the default action runs none of this program's code, and the old handler is dropped.
    unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) }?;
    Ok(())
}

/// Writes up to 4 KiB from `address` on, as far as it is mapped. A bad address does not cause a
/// segfault.
pub(crate) fn copy_memory(address: usize, pipe: BorrowedFd<'_>) {
    /// No page is smaller, and no path is longer.
    const SPAN: usize = 4096;
    let in_first_page = SPAN - address % SPAN;
    for (start, length) in
        [(address, in_first_page), (address.wrapping_add(in_first_page), SPAN - in_first_page)]
    {
        // SAFETY: only the kernel reads the range, and it fails where that is not mapped.
        if unsafe { libc::syscall(libc::SYS_write, pipe.as_raw_fd(), start, length) } < 0 {
            return;
        }
    }
}

/// Ends this process by `signal`, with no report.
pub(crate) fn die_quietly_of(signal: c_int) -> ! {
    // SAFETY: the default action runs no code of ours, and the calls take only integers.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        let _ = SigSet::empty().thread_set_mask();
        libc::raise(signal);
    }
    super::process::exit(128 + signal)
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

extern "C" fn on_signal(mut signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let context = context.cast::<libc::ucontext_t>();
    // SAFETY: the kernel passes a whole `siginfo_t`, which is larger than `Info`, and the context
    // of the interrupted code, which nothing else touches until this returns. It is borrowed in
    // parts: libc's `ucontext_t` and `sigset_t` are longer than the kernel's, and overlap `info`.
    let (info, stack, context, mask) = unsafe {
        let mask = (&raw mut (*context).uc_sigmask).cast::<u64>();
        (info.cast::<Info>().read(), (*context).uc_stack, &mut (*context).uc_mcontext, &mut *mask)
    };
    let (instruction, stack_pointer) = position(context);
    // A thread with no signal stack runs this on its own. The one that std provides is too small.
    let has_room = stack.ss_size == 0 || stack.ss_size >= SIGNAL_STACK;
    let report = |crash| {
        if let Some(reporter) = REPORTER.get() {
            reporter(crash, has_room.then_some(instruction));
        }
    };

    if signal == libc::SIGSYS && info.code == SYS_SECCOMP {
        let (number, (arguments, result)) = (c_long::from(info.syscall), registers(context));
        let errno = Errno::last_raw();
        // SAFETY: these are the arguments that the interrupted code gave the kernel.
        if let Some(outcome) = unsafe { super::emulate::answer(number, arguments, mask) } {
            *result = outcome.map_or_else(|errno| -(errno as i64), i64::from) as _;
            return Errno::set_raw(errno);
        }
        report(Crash::Blocked { syscall: info.syscall, arguments });
        let [a, b, c, d, e, f] = arguments;
        // SAFETY: the filter traps this call again, so it never runs. SIGSYS is blocked in here,
        // so the kernel then kills the process with it, even the init of a PID namespace.
        unsafe { libc::syscall(number, a, b, c, d, e, f) };
    } else if signal == TIME_IS_UP as c_int {
        // For a signal from `kill`, the sender's ID comes where a fault's address does.
        if info.code != libc::SI_USER || info.address as u32 == std::process::id() {
            return;
        }
        report(Crash::TimedOut);
    } else {
        // Only a signal from the kernel has an address.
        let address = (info.code > 0).then_some(info.address);
        let overflowed_stack = signal == libc::SIGSEGV
            && address.is_some_and(|address| stacks::is_overflow(address, stack_pointer));
        // Walking a damaged stack can fault, and the process must still die of its first signal.
        let first = DYING_OF.compare_exchange(0, signal, Ordering::Relaxed, Ordering::Relaxed);
        report(Crash::Fault { signal, address, overflowed_stack });
        signal = first.err().unwrap_or(signal);
        if let Ok(signal) = Signal::try_from(signal)
            && signal != Signal::SIGSYS
        {
            let _ = restore_default(signal);
            let _ = SigSet::from(signal).thread_unblock().and_then(|()| raise(signal));
        }
    }
    // The init of a PID namespace survives its own signals, so it exits with 128 plus the signal's
    // number instead, as a shell reports it.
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

/// The instruction pointer and the stack pointer.
#[cfg(target_arch = "x86_64")]
fn position(context: &libc::mcontext_t) -> (usize, usize) {
    [libc::REG_RIP, libc::REG_RSP].map(|index| context.gregs[index as usize] as usize).into()
}

#[cfg(target_arch = "aarch64")]
fn position(context: &libc::mcontext_t) -> (usize, usize) {
    (context.pc as usize, context.sp as usize)
}

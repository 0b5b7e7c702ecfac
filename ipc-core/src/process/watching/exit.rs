//! Why a child ended.

use std::fmt;

use crate::Untrusted;
use crate::sandbox::Syscall;

/// Why a child ended. It displays as the rest of a sentence about the child.
///
/// Whether it exited or died of a signal comes from the kernel. Messages, addresses and system calls
/// come from the child's own report, which a compromised child can choose. So can it feign a crash: a
/// reported crash is also believed with the exit status 128 plus its signal, because the first process
/// of a PID namespace cannot raise a signal at itself.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// The role returned `Ok`, or found its link closed.
    Success,
    /// The role returned this error.
    Failed(Untrusted),
    /// The role panicked with this message, also where the panic then aborted the process.
    ///
    /// If a destructor panics during another panic, this is the first message. While the role's code holds the
    /// hook from `take_hook` and neither calls nor drops it, a panic has no location, and one that aborts is a
    /// plain SIGABRT.
    Panicked(Untrusted),
    /// It made a system call that its policy does not allow, and was killed.
    /// [`Child::denial`](crate::process::Child::denial) has the call's path or arguments, and the remedy.
    ///
    /// `None` means that it could not say which: the call went through a foreign ABI, or was made
    /// with signals blocked, or the host left a command no seccomp listener.
    Blocked(Option<Syscall>),
    /// It died of SIGSEGV, SIGABRT, SIGBUS, SIGILL or SIGFPE. Running out of memory is an abort.
    #[non_exhaustive]
    Crashed {
        /// The signal.
        signal: Signal,
        /// The faulting address, for a signal that has one.
        address: Option<usize>,
        /// Whether it aborted just after it was refused memory, as at its policy's `max_memory`.
        lacked_memory: bool,
        /// Whether a thread ran out of stack. Only Linux tells, and not of a thread that has blocked
        /// SIGSEGV, or that a shared library or a static executable has started.
        overflowed_stack: bool,
    },
    /// It went over [`Policy::max_memory`](crate::sandbox::Policy::max_memory), and was killed.
    OutOfMemory,
    /// The parent killed it.
    Killed,
    /// The parent killed it at a deadline, or at the end of a drain period.
    TimedOut,
    /// Something else killed it, with this signal.
    Signalled(Signal),
    /// It exited by itself with this status, which is not zero.
    Code(i32),
    /// This process is a fork of its parent. Or, before Linux 6.15, other code in this process reaped
    /// it first or chose to ignore SIGCHLD.
    Unknown,
    /// It used up [`Policy::max_processor_time`](crate::sandbox::Policy::max_processor_time).
    OutOfProcessorTime,
    /// A command printed more than its [`max_output`](crate::process::Command::max_output).
    TooMuchOutput,
    /// It went over [`Policy::max_tasks`](crate::sandbox::Policy::max_tasks), and was killed.
    TooManyTasks,
}

/// A signal's number. It displays as its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signal(pub(crate) i32);

impl Signal {
    /// SIGKILL, whose number POSIX fixes.
    pub(in crate::process) const KILL: Self = Self(9);

    /// The number, as in `libc::SIGSEGV`.
    pub fn number(self) -> i32 {
        self.0
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match crate::sys::signal_name(self.0) {
            Some(name) => f.write_str(name),
            None => write!(f, "signal {}", self.0),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Success => f.write_str("exited normally"),
            Self::Failed(error) => write!(f, "failed: {error}"),
            Self::Panicked(message) => write!(f, "panicked: {message}"),
            Self::Blocked(Some(syscall)) => {
                write!(f, "was killed by SIGSYS for the system call {syscall} ({})", syscall.id())
            }
            Self::Blocked(None) => {
                f.write_str("was killed by SIGSYS for a system call that it did not name")
            }
            Self::Crashed { signal, lacked_memory: true, .. } => {
                write!(f, "crashed with {signal} for lack of memory")
            }
            Self::Crashed { signal, overflowed_stack: true, .. } => {
                write!(f, "crashed with {signal} from a stack overflow")
            }
            Self::Crashed { signal, address: Some(address), .. } => {
                write!(f, "crashed with {signal} at {address:#x}")
            }
            Self::Crashed { signal, address: None, .. } => write!(f, "crashed with {signal}"),
            Self::OutOfMemory => {
                f.write_str("was killed at its memory limit, `Policy::max_memory`")
            }
            Self::TooManyTasks => {
                f.write_str("was killed at its limit on processes and threads, `Policy::max_tasks`")
            }
            Self::OutOfProcessorTime => f.write_str("was killed at its limit on processor time"),
            Self::TooMuchOutput => f.write_str("printed more than `Command::max_output` allows"),
            Self::Killed => f.write_str("was killed by its parent"),
            Self::TimedOut => f.write_str("was killed at its deadline"),
            Self::Signalled(signal) => write!(f, "was killed by {signal}"),
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Unknown => f.write_str("ended, and its status was lost"),
        }
    }
}

//! Why a process is dying: written by a child or its warden to a pipe, and by the broker to stderr.
//!
//! A report holds a signal, an address, a message, or a system call with its arguments and its path.
//! A child can forge its own, so the parent believes one only where the kernel's account agrees.

use std::io::{self, IoSlice, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::libc::{AT_FDCWD, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSYS, SIGXCPU};
use nix::sys::stat::Mode;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::backtrace::{self, Backtrace, Frames, MAX_FRAME_BYTES};
use super::warden::{self, Excess};
use crate::Untrusted;
use crate::process::launching::life::FAILURE_STATUS;
use crate::process::launching::panics;
use crate::process::{Exit, Signal};
use crate::sandbox::linux::{Attempt, Inspect};
use crate::sys::arguments::main_pointer;
use crate::sys::children::Status;
use crate::sys::crash::{self, Crash};
use crate::sys::process::PANIC_STATUS;
use crate::sys::seccomp::Caller;
use crate::sys::{stacks, syscall_numbered};

/// Bytes in a report without its frames, so that a pipe takes it in one piece.
pub(super) const MAX_REPORT: usize = 4096;

/// Bytes of text in a report.
const MAX_TEXT: usize = MAX_REPORT - size_of::<ReportHeader>();

/// The signals that count as a crash.
const FAULTS: [i32; 5] = [SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE];

const BLOCKED: u32 = 0;
const FAULT: u32 = 1;
const FAULT_AT: u32 = 2;
const PANIC: u32 = 3;
const FAILURE: u32 = 4;
/// The kinds that a warden writes, before it kills.
const STOPPED: u32 = 5;
const OVER_MEMORY: u32 = 6;
const OVER_TASKS: u32 = 7;
/// A `FAULT_AT` that is a stack overflow.
const OVERFLOW: u32 = 8;
/// It only carries frames, since the parent knows of its own deadline.
const TIMED_OUT: u32 = 9;
/// A `FAULT` has no address, so this value in its `address` field marks an abort for lack of
/// memory.
const NO_MEMORY: usize = 1;

/// The start of a report. For a failure, its text follows. For a panic, the stack frames follow and
/// then the text. For a fault or a timeout, the frames follow. For a blocked call, its arguments
/// follow and then the memory that its [`main_pointer`] points to.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct ReportHeader {
    kind: u32,
    /// The number of the system call or of the signal, or the bytes of a panic's frames.
    number: i32,
    address: usize,
}

static PIPE: OnceLock<OwnedFd> = OnceLock::new();
static HAS_REPORTED: AtomicBool = AtomicBool::new(false);

/// Sets a child up to report.
pub(super) fn install_in_child() -> io::Result<()> {
    panics::install_hook();
    crash::ignore_io_signals()?;
    stacks::give_new_threads_a_signal_stack();
    // Keep buffers off the stack in this handler. It may run on std's signal stack of 8 KiB, and the
    // kernel uses much of that.
    crash::install(|crash, instruction| {
        let (kind, number, address) = match crash {
            Crash::Blocked { syscall, arguments } => return report_blocked(syscall, arguments),
            // Between a failed allocation and its abort, no other call fails.
            Crash::Fault { signal: SIGABRT, .. } if Errno::last() == Errno::ENOMEM => {
                (FAULT, SIGABRT, NO_MEMORY)
            }
            Crash::Fault { signal, address: None, .. } => (FAULT, signal, 0),
            Crash::Fault { signal, address: Some(address), overflowed_stack } => {
                (if overflowed_stack { OVERFLOW } else { FAULT_AT }, signal, address)
            }
            Crash::TimedOut => (TIMED_OUT, 0, 0),
        };
        let Some(pipe) = claim_pipe() else { return };
        let write = |bytes: &[u8]| _ = nix::unistd::write(pipe, bytes);
        write(ReportHeader { kind, number, address }.as_bytes());
        if instruction.is_some() {
            backtrace::write_frames(instruction, write);
        }
    })
}

/// A zygote has no pipe, so each of its children can still be given one.
pub(super) fn report_to(pipe: OwnedFd, wants_backtrace: bool) {
    let _ = PIPE.set(pipe);
    if wants_backtrace {
        backtrace::enable();
        let _ = crash::die_of(crash::TIME_IS_UP);
    }
}

pub(in crate::process) fn report_panic(text: &str, Frames(frames): &Frames) {
    send_text(PANIC, frames, text);
}

pub(in crate::process) fn report_failure(error: &str) {
    send_text(FAILURE, &[], error);
}

fn report_blocked(number: i32, arguments: [usize; 6]) {
    let Some(pipe) = claim_pipe() else { return };
    let _ = nix::unistd::write(pipe, ReportHeader { kind: BLOCKED, number, address: 0 }.as_bytes());
    let _ = nix::unistd::write(pipe, arguments.as_bytes());
    if let Some(index) = syscall_numbered(number).and_then(main_pointer) {
        crash::copy_memory(arguments[index], pipe.as_fd());
    }
}

/// From a warden, for a call that kills.
pub(super) fn report_stopped(pipe: &OwnedFd, caller: &Caller<'_>) {
    let header = ReportHeader { kind: STOPPED, number: caller.number, address: 0 };
    let mut report = [header.as_bytes(), caller.arguments.as_bytes()].concat();
    if let Some(index) = caller.syscall().and_then(main_pointer) {
        report.extend(caller.bytes_at(caller.arguments[index]));
    }
    send_without_waiting(pipe, &report[..report.len().min(MAX_REPORT)]);
}

/// From a warden.
pub(super) fn report_excess(pipe: &OwnedFd, excess: Excess) {
    let kind = match excess {
        Excess::Memory => OVER_MEMORY,
        Excess::Tasks => OVER_TASKS,
    };
    send_without_waiting(pipe, ReportHeader { kind, number: 0, address: 0 }.as_bytes());
}

/// A role may have filled the pipe. It shares the flags of `pipe`, but not those of a new opening.
fn send_without_waiting(pipe: &OwnedFd, report: &[u8]) {
    let flags = OFlag::O_WRONLY | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    let _ = open(&warden::path_to(pipe), flags, Mode::empty())
        .and_then(|it| nix::unistd::write(it, report));
}

fn send_text(kind: u32, frames: &[u8], text: &str) {
    let Some(pipe) = claim_pipe() else { return };
    let header = ReportHeader { kind, number: frames.len() as i32, address: 0 };
    let text = &text[..text.floor_char_boundary(MAX_TEXT)];
    let _ = nix::sys::uio::writev(
        pipe,
        &[header.as_bytes(), frames, text.as_bytes()].map(IoSlice::new),
    );
}

/// Returns the pipe only once, since the first report is the real cause. An abort that follows a
/// panic is not.
fn claim_pipe() -> Option<&'static OwnedFd> {
    PIPE.get().filter(|_| !HAS_REPORTED.swap(true, Ordering::Relaxed))
}

pub(super) fn install_in_broker() -> io::Result<()> {
    crash::install(|crash, _| {
        let mut buffer = [0; 128];
        let mut line = io::Cursor::new(&mut buffer[..]);
        let _ = match crash {
            Crash::Blocked { syscall: number, .. } => {
                let name = syscall_numbered(number).map_or("?", |syscall| syscall.name());
                writeln!(line, "fatal: the lockdown blocked the system call {name} ({number})")
            }
            Crash::Fault { signal, address, overflowed_stack } => {
                let signal = Signal(signal);
                let exit =
                    Exit::Crashed { signal, address, lacked_memory: false, overflowed_stack };
                writeln!(line, "fatal: {exit}")
            }
            Crash::TimedOut => Ok(()),
        };
        let length = line.position() as usize;
        let _ = nix::unistd::write(io::stderr(), &buffer[..length]);
    })
}

/// The blocked system call that `report` describes, if it describes one.
pub(super) fn attempt(report: &[u8]) -> Option<Attempt> {
    /// The one piece of a child's memory that its report holds.
    struct Excerpt<'a> {
        address: Option<u64>,
        bytes: &'a [u8],
    }

    impl Inspect for Excerpt<'_> {
        fn bytes_at(&self, address: u64) -> Vec<u8> {
            if self.address == Some(address) { self.bytes.to_vec() } else { Vec::new() }
        }

        fn path_of(&self, descriptor: i32) -> Option<PathBuf> {
            (descriptor == AT_FDCWD).then(PathBuf::new)
        }
    }

    let (header, rest) = ReportHeader::read_from_prefix(report).ok()?;
    let (arguments, bytes) = <[u64; 6]>::read_from_prefix(rest).ok()?;
    let call =
        syscall_numbered(header.number).filter(|_| [BLOCKED, STOPPED].contains(&header.kind))?;
    let address = main_pointer(call).map(|index| arguments[index]);
    Some(Attempt::new(call, arguments, &Excerpt { address, bytes }))
}

/// The frames in `report`, if it is of the kind that `exit` calls for.
pub(super) fn backtrace(report: &[u8], exit: &Exit) -> Option<Backtrace> {
    let (header, rest) = ReportHeader::read_from_prefix(report).ok()?;
    let (ending, frames) = match (header.kind, exit) {
        (PANIC, _) => ("panicked", split_frames(header.number, rest).0),
        (FAULT | FAULT_AT | OVERFLOW, Exit::Crashed { .. }) => ("crashed", rest),
        (TIMED_OUT, Exit::TimedOut) => ("timed out", rest),
        _ => return None,
    };
    Some(Backtrace { ending, frames: Frames(frames.to_vec()) })
}

fn split_frames(length: i32, bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(usize::try_from(length).unwrap_or(0).min(MAX_FRAME_BYTES).min(bytes.len()))
}

fn text(bytes: &[u8]) -> Untrusted {
    Untrusted::from(&bytes[..bytes.len().min(MAX_TEXT)])
}

/// Joins the kernel's account of a child's end with the child's own.
pub(super) fn explain(status: Status, report: &[u8]) -> Exit {
    // The init of a PID namespace cannot raise a signal at itself, so it exits with 128 plus the
    // signal's number.
    let died_of = |signal: i32| {
        FAULTS.contains(&signal)
            && (status == Status::Signalled(signal) || status == Status::Exited(128 + signal))
    };
    let is_ending =
        |number| number == SIGXCPU || crash::ENDING.iter().any(|&it| it as i32 == number);
    let Ok((ReportHeader { kind, number, address }, rest)) = ReportHeader::read_from_prefix(report)
    else {
        return exit_of(status);
    };
    match (kind, status) {
        (STOPPED, Status::Signalled(SIGKILL)) | (BLOCKED, Status::Signalled(SIGSYS)) => {
            Exit::Blocked(syscall_numbered(number))
        }
        (OVER_MEMORY, Status::Signalled(SIGKILL)) => Exit::OutOfMemory,
        (OVER_TASKS, Status::Signalled(SIGKILL)) => Exit::TooManyTasks,
        (FAULT | FAULT_AT | OVERFLOW, _) if died_of(number) => Exit::Crashed {
            signal: Signal(number),
            address: (kind != FAULT).then_some(address),
            lacked_memory: (kind, number, address) == (FAULT, SIGABRT, NO_MEMORY),
            overflowed_stack: (kind, number) == (OVERFLOW, SIGSEGV),
        },
        (FAULT | FAULT_AT, Status::Exited(code)) if is_ending(number) && code == 128 + number => {
            exit_of(Status::Signalled(number))
        }
        (PANIC, _) if status == Status::Exited(PANIC_STATUS) || died_of(SIGABRT) => {
            Exit::Panicked(text(split_frames(number, rest).1))
        }
        (FAILURE, Status::Exited(FAILURE_STATUS)) => Exit::Failed(text(rest)),
        _ => exit_of(status),
    }
}

/// The kernel's account alone.
fn exit_of(status: Status) -> Exit {
    match status {
        Status::Exited(0) => Exit::Success,
        Status::Exited(code) => Exit::Code(code),
        Status::Signalled(SIGSYS) => Exit::Blocked(None),
        Status::Signalled(SIGXCPU) => Exit::OutOfProcessorTime,
        Status::Signalled(signal) if FAULTS.contains(&signal) => Exit::Crashed {
            signal: Signal(signal),
            address: None,
            lacked_memory: false,
            overflowed_stack: false,
        },
        Status::Signalled(signal) => Exit::Signalled(Signal(signal)),
    }
}

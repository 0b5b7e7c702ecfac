//! Kills a child and learns how it ended, and takes over in a child.

use std::ffi::OsStr;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, io, ptr, thread};

use windows_sys::Win32::Foundation::{
    self as code, FILETIME, HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_PIPE, GetFileType};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::JobObjects::TerminateJobObject;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetExitCodeProcess, GetProcessTimes, INFINITE, TerminateProcess,
    WaitForSingleObject,
};

use super::ledger::Claim;
use super::{Pipe, check, own, stand_ins};
use crate::sys::Status;

// The numbers that C has on Windows, and POSIX's for a kill.
const SIGILL: i32 = 4;
const SIGFPE: i32 = 8;
const SIGKILL: i32 = 9;
const SIGSEGV: i32 = 11;
const SIGABRT: i32 = 22;

/// The status that a killed child gets. It is a shell's for SIGKILL.
const KILLED: i32 = 128 + SIGKILL;

#[derive(Debug)]
pub(crate) struct Process {
    handle: OwnedHandle,
    id: u32,
    /// The only handle to it, so the child dies when this process does.
    job: OwnedHandle,
    was_killed: AtomicBool,
    /// On its container and its grants.
    _claims: Vec<Claim>,
}

impl Process {
    pub(super) fn new(handle: OwnedHandle, id: u32, job: OwnedHandle, claims: Vec<Claim>) -> Self {
        Self { handle, id, job, was_killed: AtomicBool::new(false), _claims: claims }
    }

    pub(super) fn raw(&self) -> HANDLE {
        self.handle.as_raw_handle()
    }

    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn processor_time(&self) -> Option<Duration> {
        let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the call writes the four times.
        check(unsafe {
            GetProcessTimes(
                self.raw(),
                &raw mut created,
                &raw mut ended,
                &raw mut kernel,
                &raw mut user,
            )
        })
        .ok()?;
        let ticks =
            |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
        Some(Duration::from_nanos((ticks(kernel) + ticks(user)) * 100))
    }

    /// Also kills whatever it has started.
    pub(crate) fn kill(&self) {
        self.was_killed.store(true, Ordering::SeqCst);
        // SAFETY: the handle is a job's.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), KILLED.cast_unsigned()) };
    }

    /// Blocks until it has ended. A process can exit with any status, and so can feign a crash.
    pub(crate) fn wait(&self) -> io::Result<Status> {
        let mut status = 0;
        // SAFETY: the handle is a process's, and the second call writes one integer.
        unsafe {
            WaitForSingleObject(self.raw(), INFINITE);
            check(GetExitCodeProcess(self.raw(), &raw mut status))?;
        }
        Ok(match status.cast_signed() {
            KILLED if self.was_killed.load(Ordering::SeqCst) => Status::Signalled(SIGKILL),
            code::STATUS_ACCESS_VIOLATION
            | code::STATUS_IN_PAGE_ERROR
            | code::STATUS_STACK_OVERFLOW => Status::Crashed(SIGSEGV),
            // Rust aborts with the first.
            code::STATUS_STACK_BUFFER_OVERRUN
            | code::STATUS_HEAP_CORRUPTION
            | code::STATUS_FATAL_APP_EXIT => Status::Crashed(SIGABRT),
            code::STATUS_ILLEGAL_INSTRUCTION | code::STATUS_PRIVILEGED_INSTRUCTION => {
                Status::Crashed(SIGILL)
            }
            code::STATUS_FLOAT_DENORMAL_OPERAND..=code::STATUS_INTEGER_OVERFLOW => {
                Status::Crashed(SIGFPE)
            }
            status => Status::Exited(status),
        })
    }
}

pub(crate) fn signal_name(number: i32) -> Option<&'static str> {
    match number {
        SIGILL => Some("SIGILL"),
        SIGFPE => Some("SIGFPE"),
        SIGKILL => Some("SIGKILL"),
        SIGSEGV => Some("SIGSEGV"),
        SIGABRT => Some("SIGABRT"),
        _ => None,
    }
}

/// Takes the pipe to the parent, whose number is the last argument. It must be called only once.
pub(crate) fn become_child() -> io::Result<Pipe> {
    // Without them, only the two calls that they answer fail.
    let _ = io::stdin().as_handle().try_clone_to_owned().and_then(stand_ins::install);
    let number = env::args_os().last().and_then(|last| last.to_str()?.parse().ok());
    let handle = ptr::without_provenance_mut(number.unwrap_or(0));
    // SAFETY: the system checks the handle. One that is a pipe's was inherited, since nothing in
    // this program has opened any yet, and so has no owner.
    unsafe {
        // A crash must end the process, and not wait for someone to close a dialogue.
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
        if GetFileType(handle) != FILE_TYPE_PIPE {
            return Err(io::Error::other("it was given no pipe"));
        }
        check(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0))?;
        Pipe::new(own(handle)?)
    }
}

/// Runs `work` with as much stack as a main thread has on Linux. Here that has an eighth as much.
pub(crate) fn with_full_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    /// The system's own handling needs more stack than may be left.
    unsafe extern "system" fn end_at_overflow(exception: *mut EXCEPTION_POINTERS) -> i32 {
        // SAFETY: the system passes the record of the exception.
        if unsafe { (*(*exception).ExceptionRecord).ExceptionCode } == code::STATUS_STACK_OVERFLOW {
            exit(code::STATUS_STACK_OVERFLOW);
        }
        EXCEPTION_CONTINUE_SEARCH
    }

    // SAFETY: the handler is a plain function, which reads only what it is given.
    unsafe { AddVectoredExceptionHandler(0, Some(end_at_overflow)) };
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .name("main".into())
            .stack_size(8 << 20)
            .spawn_scoped(scope, work);
        worker.ok().and_then(|worker| worker.join().ok()).unwrap_or_else(|| std::process::abort())
    })
}

pub(crate) fn set_variable(name: &str, value: &OsStr) {
    // SAFETY: on Windows, any thread may do so at any time.
    unsafe { env::set_var(name, value) };
}

pub(crate) fn remove_variable(name: &str) {
    // SAFETY: on Windows, any thread may do so at any time.
    unsafe { env::remove_var(name) };
}

/// No program here gains privilege by being started.
pub(crate) fn is_privileged() -> bool {
    false
}

/// Ends the process without running the exit handlers, which belong to the program's `main`.
pub(crate) fn exit(status: i32) -> ! {
    // SAFETY: the calls have no preconditions.
    unsafe { TerminateProcess(GetCurrentProcess(), status.cast_unsigned()) };
    std::process::abort()
}

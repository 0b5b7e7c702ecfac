//! Starts a child and waits for it, and sheds in the child what it inherited.

use std::ffi::{OsString, c_int};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;
use std::{env, io, mem};

use nix::errno::Errno;
use nix::libc::{
    self, CLD_DUMPED, CLD_EXITED, CLD_KILLED, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, WEXITED,
    WNOHANG, WNOWAIT, WSTOPPED,
};
use nix::sys::resource::Resource::RLIMIT_NOFILE;
use nix::sys::resource::{getrlimit, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::unistd::{dup2_stdin, getegid, geteuid, getgid, getuid, setsid};
use parking_lot::Mutex;

use super::file::expect;
use super::{Pipe, host};
use crate::sys::posix::descriptors::revoke_all;
use crate::sys::{Access, Kind, Status};

/// macOS refuses a higher limit on descriptors, even where the hard limit is infinite.
pub(crate) const OPEN_MAX: u64 = 10240;

/// What a parent builds around a child before it starts. Here a child confines itself.
#[derive(Debug, Default)]
pub(crate) struct Walls {}

#[derive(Debug)]
pub(crate) struct Process(Mutex<Child>);

impl Process {
    /// Also gives the pipe for a bridge, and the one that has the child's output.
    ///
    /// `arguments` starts with the name that the child has for itself.
    pub(crate) fn spawn(
        program: &Path,
        arguments: [&str; 2],
        environment: Vec<(OsString, OsString)>,
        _: &Walls,
    ) -> io::Result<(Arc<Self>, Pipe, Pipe)> {
        make_room_for_descriptors();
        let (bridge, their_bridge) = Pipe::pair()?;
        let (output, their_output) = Pipe::pair()?;
        let [name, argument] = arguments;
        let mut command = Command::new(program);
        command.arg0(name).arg(argument).env_clear().envs(environment);
        command.stdin(their_bridge).stdout(their_output.try_clone()?).stderr(their_output);
        Ok((Arc::new(Self(Mutex::new(command.spawn()?))), bridge, output))
    }

    pub(crate) fn id(&self) -> u32 {
        self.0.lock().id()
    }

    pub(crate) fn processor_time(&self) -> Option<Duration> {
        host::processor_time(self.id())
    }

    /// Does nothing to a process that has been waited for.
    pub(crate) fn kill(&self) {
        let _ = self.0.lock().kill();
    }

    /// Blocks until it has ended. It fails if other code in this process has reaped it.
    pub(crate) fn wait(&self) -> io::Result<Status> {
        let id = self.id();
        // macOS reports a stop even to a caller that asks only for exits.
        loop {
            match wait_for_change(id, WEXITED | WSTOPPED | WNOWAIT) {
                Ok(CLD_EXITED | CLD_KILLED | CLD_DUMPED) => break,
                // Taking the report of a stop lets the next wait block.
                Ok(_) => _ = wait_for_change(id, WSTOPPED | WNOHANG),
                Err(Errno::EINTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        // It is reaped under the lock, so that a kill cannot hit the next process with its ID.
        let status = self.0.lock().wait()?;
        Ok(match status.signal() {
            None => Status::Exited(status.code().unwrap_or_default()),
            Some(signal @ (SIGSEGV | SIGABRT | SIGBUS | SIGILL | SIGFPE)) => {
                Status::Crashed(signal)
            }
            Some(signal) => Status::Signalled(signal),
        })
    }
}

/// Gives the `CLD_` code of what has happened to the child.
fn wait_for_change(id: u32, options: c_int) -> nix::Result<c_int> {
    // SAFETY: a `siginfo_t` of zeroes is valid, and the call only fills it in.
    unsafe {
        let mut change: libc::siginfo_t = mem::zeroed();
        Errno::result(libc::waitid(libc::P_PID, id, &raw mut change, options))?;
        Ok(change.si_code)
    }
}

/// A program on macOS starts with room for 256, fewer than one child may make it hold.
fn make_room_for_descriptors() {
    if let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) {
        let _ = setrlimit(RLIMIT_NOFILE, soft.max(hard.min(OPEN_MAX)), hard);
    }
}

/// Leaves the parent's terminal, descriptors and signal settings behind, and takes the pipe to it.
pub(crate) fn become_child() -> io::Result<Pipe> {
    expect(io::stdin(), Kind::Socket, Access::ReadWrite)?;
    // A pipe without a reader can be neither read nor written at this end.
    let (_, useless) = io::pipe()?;
    revoke_all(&useless.into())?;
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    // A pipe without a writer reads as empty, and needs no /dev/null.
    dup2_stdin(io::pipe()?.0)?;
    setsid()?;
    SigSet::empty().thread_set_mask()?;
    for ignored in [Signal::SIGPIPE, Signal::SIGXFSZ] {
        // SAFETY: ignoring a signal runs no code.
        unsafe { signal(ignored, SigHandler::SigIgn) }?;
    }
    Ok(Pipe::of_child(socket))
}

/// The main thread has the 8 MiB that it has on Linux.
pub(crate) fn with_full_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    work()
}

pub(crate) fn remove_variable(name: &str) {
    // SAFETY: macOS locks the environment for each use, and never frees what a process started with.
    // Linux runs this only in tests, where no other thread of a new child reads the environment.
    unsafe { env::remove_var(name) };
}

/// Whether this process has more privilege than whoever started it.
pub(crate) fn is_privileged() -> bool {
    (getuid(), getgid()) != (geteuid(), getegid())
}

/// Ends the process without running the exit handlers, which belong to the program's `main`.
pub(crate) fn exit(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

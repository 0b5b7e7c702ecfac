//! Starts a program that is restricted before its first instruction, and before its loader's.
//!
//! std can run code between the fork and the exec only by copying the whole address space, which
//! takes longer the larger the parent is. Here the child borrows the parent's memory until the exec,
//! as under `posix_spawn`. So all that it needs is prepared first: it allocates nothing and takes no lock.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::{CStr, CString, OsStr, OsString, c_char};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{io, ptr};

use nix::errno::Errno;
use nix::libc;
use nix::sched::{CloneFlags, clone};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::unistd::Pid;
use seccompiler::BpfProgram;

use super::crash::handler_of;
use super::namespace::Identity;
use super::{capabilities, children};

/// Bytes of stack for the child until its exec, far more than its few frames take.
const STACK: usize = 64 << 10;

/// The status of a child that could not execute its program, as in a shell.
const EXEC_FAILED: isize = 127;

/// A program to start.
#[derive(Debug, Default)]
pub(crate) struct Launch {
    pub program: PathBuf,
    /// The first is the name that the program has for itself.
    pub arguments: Vec<OsString>,
    pub environment: BTreeMap<OsString, OsString>,
    pub restrictions: Option<Restrictions>,
    /// The new process is a child of this one's parent.
    pub is_sibling: bool,
}

/// Why a program did not start.
#[derive(Debug)]
pub(crate) struct LaunchError {
    pub error: io::Error,
    /// A sibling that has exited, and that only this process's parent can reap.
    pub unreaped: Option<Pid>,
}

impl<E: Into<io::Error>> From<E> for LaunchError {
    fn from(error: E) -> Self {
        Self { error: error.into(), unreaped: None }
    }
}

/// What a child takes on before its exec, so that it can change no file.
#[derive(Debug)]
pub(crate) enum Restrictions {
    /// Namespaces of its own, in which it can still mount, and all is read-only until it does.
    ReadOnly(Identity),
    /// A Landlock ruleset and a filter, under which nothing can ever mount.
    ForGood { ruleset: Option<OwnedFd>, filter: BpfProgram },
}

impl Launch {
    /// Starts it with `streams` as its input, output and error. The caller must reap it.
    pub(crate) fn spawn(&self, streams: &[OwnedFd; 3]) -> Result<Pid, LaunchError> {
        let program = CString::new(self.program.as_os_str().as_bytes())?;
        let arguments = c_strings(&self.arguments)?;
        let variables = self.environment.iter().map(|(name, value)| [&**name, value]);
        let variables = c_strings(variables.map(|parts| parts.join(OsStr::new("="))))?;
        let (arguments, variables) = (pointers(&arguments), pointers(&variables));

        let (mut stack, mut failure) = (vec![0; STACK], None);
        let child = Box::new(|| {
            // SAFETY: this is the child, and both arrays come from `pointers`.
            let Err(errno) = unsafe { self.execute(&program, &arguments, &variables, streams) };
            failure = Some(errno);
            EXEC_FAILED
        });
        // Until the child has reset them, a signal would run this process's handlers in it.
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
        let mut flags = CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK;
        flags.set(CloneFlags::CLONE_PARENT, self.is_sibling);
        // SAFETY: this thread is suspended until the child has executed or exited, so all that the
        // child borrows outlives it. It writes only its own stack, `failure` and this thread's errno.
        let cloned = unsafe { clone(child, &mut stack, flags, Some(libc::SIGCHLD)) };
        let _ = mask.thread_set_mask();

        let pid = cloned?;
        let Some(errno) = failure else { return Ok(pid) };
        let unreaped = children::reap(pid, true).is_none().then_some(pid);
        Err(LaunchError { error: errno.into(), unreaped })
    }

    /// # Safety
    /// Only a new child may call it, since it closes descriptors whoever owns them. `arguments` and
    /// `variables` are C strings, and each ends with a null pointer.
    unsafe fn execute(
        &self,
        program: &CStr,
        arguments: &[*const c_char],
        variables: &[*const c_char],
        streams: &[OwnedFd; 3],
    ) -> Result<Infallible, Errno> {
        if let Some(restrictions) = &self.restrictions {
            restrictions.apply()?;
        }
        // SAFETY: the caller's promise. All calls but the last take only integers.
        unsafe {
            // A stream may have the number that another is to get, so all move out of the way first.
            let above = libc::STDERR_FILENO + 1;
            let moved =
                streams.each_ref().map(|it| libc::fcntl(it.as_raw_fd(), libc::F_DUPFD, above));
            for (number, stream) in (0..).zip(moved) {
                Errno::result(libc::dup2(Errno::result(stream)?, number))?;
            }
            // Before Linux 5.9 it fails. The child then revokes what is left, as it starts.
            libc::syscall(libc::SYS_close_range, above, u32::MAX, 0);
            forget_signal_handlers();
            SigSet::empty().thread_set_mask()?;
            libc::execve(program.as_ptr(), arguments.as_ptr(), variables.as_ptr());
        }
        Err(Errno::last())
    }
}

impl Restrictions {
    fn apply(&self) -> Result<(), Errno> {
        prctl::set_no_new_privs()?;
        let (ruleset, filter) = match self {
            Self::ReadOnly(identity) => {
                return identity.enter_read_only().and_then(|()| capabilities::keep_across_exec());
            }
            Self::ForGood { ruleset, filter } => (ruleset, filter),
        };
        if let Some(ruleset) = ruleset {
            // SAFETY: the call takes only integers.
            Errno::result(unsafe {
                libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0)
            })?;
        }
        // A host without seccomp fails the spawn a moment later, with a reason that says so.
        let _ = seccompiler::apply_filter(filter);
        Ok(())
    }
}

/// Gives each signal that has a handler its default action.
pub(super) fn forget_signal_handlers() {
    for signal in 1..=libc::SIGRTMAX() {
        if handler_of(signal).is_ok_and(|it| ![libc::SIG_DFL, libc::SIG_IGN].contains(&it)) {
            // SAFETY: the default action runs none of our code.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
    }
}

fn c_strings(texts: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Vec<CString>> {
    texts.into_iter().map(|text| Ok(CString::new(text.as_ref().as_bytes())?)).collect()
}

/// The array that `execve` takes.
fn pointers(texts: &[CString]) -> Vec<*const c_char> {
    texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect()
}

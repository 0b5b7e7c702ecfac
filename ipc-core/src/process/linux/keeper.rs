//! The keeper: a supervisor process between a parent and a sandboxed program. It runs none of that
//! program's code.
//!
//! It forks the program, and waits. When the program ends, the keeper kills all that the program
//! started. On SIGTERM, which means that the parent wants the program stopped or has died, it kills
//! the program first. It then ends as the program did, so its exit means that nothing is left.
//! SIGINT has it ask the program to stop.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::{fs, process};

use nix::sched::CloneFlags;
use nix::sys::prctl;
use nix::sys::signal::{self, SigSet, Signal, killpg};
use nix::unistd::{Group, Pid, User, dup2_stdin, getegid, geteuid, getpgid, setpgid};

use crate::process::launching::bootstrap::Unchecked;
use crate::sandbox::environment::Environment;
use crate::sys::children::{self, Status, reap};
use crate::sys::crash::{die_quietly_of, ignore, restore_default};
use crate::sys::process::SingleThreaded;
use crate::{Message, Protocol};

/// To `waitpid`, any child.
const ANY: Pid = Pid::from_raw(-1);

const CHILDREN: &str = "/proc/thread-self/children";

/// The link closes when the program has been executed.
#[derive(Protocol)]
#[protocol(Program, Parent)]
pub(in crate::process) enum Executing {
    /// The errno.
    #[step]
    Failed(i32),
}

/// A program to execute.
#[derive(Message)]
pub(in crate::process) struct Invocation {
    pub path: OsString,
    pub arguments: Vec<OsString>,
    /// Variables in addition to those that the program's policy passes on.
    pub environment: Environment,
    /// Its working directory, as an absolute path, unless that is the parent's.
    pub directory: Option<OsString>,
    /// How the lines of its user and its group begin, in `/etc/passwd` and `/etc/group`.
    pub account: [String; 2],
    /// Its input, output and error, where they are not the keeper's.
    pub streams: [Option<Unchecked>; 3],
}

impl Invocation {
    pub(super) fn given_streams(&self) -> Vec<BorrowedFd<'_>> {
        self.streams.iter().flatten().map(|stream| stream.0.as_fd()).collect()
    }

    /// Returns only if it fails.
    pub(super) fn execute(self) -> io::Error {
        let mut command = process::Command::new(self.path);
        command.args(self.arguments).envs(self.environment);
        if let Some(directory) = self.directory {
            command.current_dir(directory);
        }
        let stream = |given: Option<Unchecked>| {
            given.map_or_else(process::Stdio::inherit, |given| given.0.into())
        };
        let [input, output, error] = self.streams.map(stream);
        command.stdin(input).stdout(output).stderr(error).exec()
    }
}

/// How the lines of this process's user and group begin. Each is empty if the host has no name for it.
pub(in crate::process) fn account() -> [String; 2] {
    let (uid, gid) = (geteuid(), getegid());
    let user =
        User::from_uid(uid).ok().flatten().map(|user| format!("{}:x:{uid}:{gid}", user.name));
    let group = Group::from_gid(gid).ok().flatten().map(|group| format!("{}:x:{gid}", group.name));
    [user, group].map(Option::unwrap_or_default)
}

/// Kills a child. A keeper first kills its program and all that it started, and then dies of SIGKILL.
pub(super) fn kill(child: BorrowedFd<'_>, is_keeper: bool) {
    // One that is stopped would not get to its SIGTERM.
    let signals: &[Signal] =
        if is_keeper { &[Signal::SIGTERM, Signal::SIGCONT] } else { &[Signal::SIGKILL] };
    signals.iter().for_each(|&signal| children::kill(child, signal));
}

pub(super) fn ask_to_stop(keeper: BorrowedFd<'_>) {
    children::kill(keeper, Signal::SIGINT);
}

/// Makes this process the keeper. Only the program's process returns `Ok`.
pub(super) fn fork_program(alone: &SingleThreaded, has_pid_namespace: bool) -> io::Result<()> {
    if !fs::exists(CHILDREN)? {
        let reason = "this kernel does not list a process's children, so a command's could not \
                      be counted; it needs CONFIG_PROC_CHILDREN";
        return Err(io::Error::other(reason));
    }
    let signals = Signal::SIGTERM | Signal::SIGINT | Signal::SIGCHLD;
    signals.thread_block()?;
    prctl::set_dumpable(false)?;
    prctl::set_pdeathsig(Signal::SIGTERM)?;
    prctl::set_child_subreaper(true)?;
    let (lifeline, keepers_end) = io::pipe()?;
    let mut init = None;
    if has_pid_namespace {
        init = alone.split(CloneFlags::empty())?;
        if init.is_none() {
            let _ = dup2_stdin(lifeline);
            alone.shed_descriptors(be_init);
        }
    }
    let Some(program) = alone.split(CloneFlags::empty())? else {
        setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
        restore_default(Signal::SIGXFSZ)?;
        return Ok(SigSet::empty().thread_set_mask()?);
    };
    let _ = dup2_stdin(keepers_end);
    alone.shed_descriptors(move || keep(program, init, signals))
}

/// Holds the PID namespace open while the keeper lives. The program cannot be its init, since the
/// kernel spares an init from `abort` and from its limits' signals.
fn be_init() -> i32 {
    // The kernel then reaps the orphans that it inherits.
    let _ = ignore(Signal::SIGCHLD);
    let _ = io::stdin().read(&mut [0]);
    0
}

fn keep(program: Pid, init: Option<Pid>, signals: SigSet) -> i32 {
    let status = 'running: loop {
        let _ = match signals.wait() {
            Ok(Signal::SIGCHLD) => Ok(()),
            // Its group gets it too, since a wrapper script does not pass it on.
            Ok(Signal::SIGINT) if getpgid(Some(program)) == Ok(program) => {
                killpg(program, Signal::SIGTERM)
            }
            Ok(Signal::SIGINT) => signal::kill(program, Signal::SIGTERM),
            _ => signal::kill(program, Signal::SIGKILL),
        };
        while let Some((child, status)) = reap(ANY, false) {
            if child == program {
                break 'running status;
            }
        }
    };
    if let Some(init) = init {
        // An init can be reaped only once its namespace is empty.
        let _ = signal::kill(init, Signal::SIGKILL);
        reap(init, true);
    } else {
        let _ = killpg(program, Signal::SIGKILL);
        // A descendant may have left the process group. The keeper is a subreaper, so each
        // descendant becomes its child when that descendant's parent dies.
        while kill_own_children() && reap(ANY, true).is_some() {}
        while reap(Pid::from_raw(-program.as_raw()), true).is_some() {}
    }
    match status {
        Status::Exited(code) => code,
        Status::Signalled(signal) => die_quietly_of(signal),
    }
}

/// Kills this process's children, and returns whether there were any.
fn kill_own_children() -> bool {
    let list = fs::read_to_string(CHILDREN).unwrap_or_default();
    let children = list.split_whitespace().filter_map(|number| number.parse().ok());
    children.filter(|&child| signal::kill(Pid::from_raw(child), Signal::SIGKILL).is_ok()).count()
        > 0
}

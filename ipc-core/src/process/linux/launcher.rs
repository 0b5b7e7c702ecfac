//! The launcher: a small process that a lockdown leaves outside itself, since nothing inside can mount.
//!
//! It starts the children that need a view, as children of the broker, and runs their wardens. The
//! broker may be compromised. So the launcher starts only this program, with no variable of the
//! broker's choosing, and tells each child what the lockdown declared. That child runs no other code
//! until it has checked its orders against that and has closed its sandbox.

use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sched::CloneFlags;
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::sys::socket::{Shutdown, shutdown};
use nix::unistd::{Gid, Pid, Uid, dup2_stdin, getppid, setgroups, setresgid, setresuid, setsid};
use parking_lot::Mutex;

use super::task::Entry;
use super::warden::{self, Charge, Status};
use super::{oom, program};
use crate::process::declaring::lookup;
use crate::process::declaring::registry;
use crate::process::launching::bootstrap::Unchecked;
use crate::sandbox::environment::Environment;
use crate::sys::namespace::Identity;
use crate::sys::process::{SingleThreaded, revoke_descriptors};
use crate::sys::spawn::{LaunchError, Restrictions};
use crate::sys::{PerProcess, children};
use crate::{Message, Pending, Protocol, Transport, Unconnected, link_over};

/// A launched child has the number of declared paths in this variable, and each path in one whose
/// name adds that path's index.
const DECLARED_VARIABLE: &str = "IPC_CORE_MAY_WRITE";

/// Far longer than any answer takes, unless the launcher has been stopped.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// A fork of the broker has none, since the launcher's children would not be its own.
static LAUNCHER: PerProcess<Mutex<Option<Arc<launching::Broker>>>> = PerProcess::new();

#[derive(Protocol)]
#[protocol(Broker, Launcher)]
pub(super) enum Launching {
    /// The answer is the new child's process ID.
    #[call(reply = Result<i32, Refusal>)]
    Start(Box<Request>),
    /// The error is an errno.
    #[call(reply = Result<(), i32>)]
    Watch([Unchecked; 3]),
}

#[derive(Message)]
pub(super) struct Request {
    pub name: String,
    pub entry: Entry,
    pub granted: Environment,
    pub streams: [Unchecked; 3],
}

#[derive(Message)]
pub(super) struct Refusal {
    errno: i32,
    unreaped: Option<i32>,
}

/// Starts this process's launcher, which lets children write only beneath `declared`.
pub(super) fn start(alone: &SingleThreaded, declared: Vec<PathBuf>) -> io::Result<()> {
    let (ours, theirs) = link_over::<launching::Broker>(Transport::Socket)?;
    let broker = nix::unistd::getpid();
    alone.fork(CloneFlags::empty(), || {
        let _ = serve(theirs, broker, declared);
        let _ = shutdown(libc::STDIN_FILENO, Shutdown::Both);
        // Its wardens go on for as long as the broker lives.
        wait_for_the_end_of(broker);
        0
    })?;
    *LAUNCHER.get(Mutex::default).lock() = Some(Arc::new(ours.open().map_err(io::Error::other)?));
    Ok(())
}

/// The parent-death signal is not enough: a broker that has given up root may not signal a launcher
/// that still has it.
fn wait_for_the_end_of(broker: Pid) {
    let Ok(pidfd) = children::pidfd_open(broker) else { return };
    let mut watched = [PollFd::new(pidfd.as_fd(), PollFlags::POLLIN)];
    // If it had ended already, the handle may be of another process with its ID.
    while getppid() == broker && poll(&mut watched, None::<u8>) == Err(Errno::EINTR) {}
}

/// Has later children started without it.
pub(super) fn dismiss() {
    LAUNCHER.get(Mutex::default).lock().take();
}

pub(super) fn is_at_hand() -> bool {
    link().is_ok()
}

fn link() -> io::Result<Arc<launching::Broker>> {
    let link = LAUNCHER.get(Mutex::default).lock().clone();
    link.ok_or_else(|| io::Error::other("this process has no launcher"))
}

fn answer<T>(call: Pending<T>) -> io::Result<T> {
    let failure = |error| {
        io::Error::other(format!("the launcher does not answer: {}", crate::Error::from(error)))
    };
    call.wait_timeout(ANSWER_TIMEOUT).map_err(failure)
}

/// Returns the new child's pidfd.
pub(super) fn launch(request: Request) -> io::Result<OwnedFd> {
    match answer(link()?.start(request.into()))? {
        Ok(child) => children::take_charge_of(Pid::from_raw(child)),
        Err(Refusal { errno, unreaped }) => {
            unreaped.map(|child| children::reap(Pid::from_raw(child), true));
            Err(io::Error::from_raw_os_error(errno))
        }
    }
}

/// Starts the warden of a child that it launched, or of that child's fork.
pub(super) fn watch(charge: Charge) -> io::Result<()> {
    answer(link()?.watch(charge.map(Unchecked)))?.map_err(io::Error::from_raw_os_error)
}

/// In a child that the launcher started, the paths that the lockdown declared.
pub(super) fn declared() -> Option<Vec<PathBuf>> {
    let count: usize = env::var(DECLARED_VARIABLE).ok()?.parse().unwrap_or(0);
    Some((0..count).filter_map(|index| env::var_os(variable(index))).map(Into::into).collect())
}

fn variable(index: usize) -> OsString {
    format!("{DECLARED_VARIABLE}_{index}").into()
}

struct Launcher {
    declared: Vec<PathBuf>,
}

fn serve(
    link: Unconnected<launching::Launcher>,
    broker: Pid,
    declared: Vec<PathBuf>,
) -> io::Result<()> {
    dup2_stdin(&link.end.socket)?;
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    if getppid() != broker {
        return Ok(());
    }
    prctl::set_name(c"launcher")?;
    setsid()?;
    revoke_descriptors()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let link = Unconnected::<launching::Launcher>::on_socket(socket);
    link.open().and_then(|link| link.serve(Launcher { declared })).map_err(io::Error::other)
}

impl launching::launcher::Handler for Launcher {
    fn start(&mut self, request: Box<Request>) -> Result<i32, Refusal> {
        self.spawn(*request).map(Pid::as_raw).map_err(|LaunchError { error, unreaped }| Refusal {
            errno: error.raw_os_error().unwrap_or(libc::EPERM),
            unreaped: unreaped.map(Pid::as_raw),
        })
    }

    fn watch(&mut self, charge: [Unchecked; 3]) -> Result<(), i32> {
        let started =
            follow_brokers_ids().and_then(|()| warden::start_for_broker(charge.map(|it| it.0)));
        started.map_err(|error| error.raw_os_error().unwrap_or(libc::EPERM))
    }
}

impl Launcher {
    fn spawn(
        &self,
        Request { name, entry, mut granted, streams }: Request,
    ) -> Result<Pid, LaunchError> {
        // Otherwise the child would run the program's own `main`.
        let is_caught = match entry {
            Entry::Dispatch => lookup::has_dispatched(&name),
            Entry::RegisteredRole => registry::all().next().is_some(),
            Entry::Keeper => true,
        };
        if !is_caught {
            return Err(io::Error::from_raw_os_error(libc::EPERM).into());
        }
        follow_brokers_ids()?;
        // The child gets any other with its orders, once its loader has run.
        granted.retain(|(name, value)| env::var_os(name).as_ref() == Some(value));
        granted.push((DECLARED_VARIABLE.into(), self.declared.len().to_string().into()));
        granted.extend(
            self.declared.iter().enumerate().map(|(index, path)| (variable(index), path.into())),
        );

        let mut launch = program::launch(&name, None, entry, granted).map_err(io::Error::other)?;
        (launch.restrictions, launch.is_sibling) =
            (Some(Restrictions::ReadOnly(Identity::own())), true);
        let child = launch.spawn(&streams.map(|stream| stream.0))?;
        oom::raise_score_of(child);
        Ok(child)
    }
}

/// A broker that has given up root since the lockdown must not get it back through a child.
fn follow_brokers_ids() -> io::Result<()> {
    let ids =
        |status: Status| Some([status.ids("Uid")?, status.ids("Gid")?, status.ids("Groups")?]);
    let (theirs, own) = (Status::of(getppid()).and_then(ids), Status::own().and_then(ids));
    let [users, groups, others] = theirs.as_ref().ok_or(io::ErrorKind::PermissionDenied)?;
    if let (&[ruid, euid, suid, _], &[rgid, egid, sgid, _]) = (&users[..], &groups[..])
        && theirs != own
    {
        setgroups(&others.iter().copied().map(Gid::from_raw).collect::<Vec<_>>())?;
        setresgid(Gid::from_raw(rgid), Gid::from_raw(egid), Gid::from_raw(sgid))?;
        setresuid(Uid::from_raw(ruid), Uid::from_raw(euid), Uid::from_raw(suid))?;
        // A change of IDs has cleared it.
        prctl::set_pdeathsig(Signal::SIGKILL)?;
    }
    Ok(())
}

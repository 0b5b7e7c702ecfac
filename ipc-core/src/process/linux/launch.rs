//! The parent's side of starting a child: give orders, adopt the process, await its handshake.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::Pid;

use super::bootstrap::startup::parent::{InStarting, Starting};
use super::bootstrap::{Orders, Task, startup};
use super::cgroup::Cgroup;
use super::keeper::{Belongings, Keeper};
use super::{audit, dispatch, oom};
use crate::process::life::Life;
use crate::process::spawner::{Confinement, Options};
use crate::process::{AnyRole, Child, Exit, SpawnError};
use crate::sandbox::linux::Resource;
use crate::sandbox::{Layer, Layers, Policy};
use crate::session::unconnected::End;
use crate::transport::park::Deadline;
use crate::{Endpoint, Unconnected, WaitError, sys};

/// How long a child has from its start to its handshake, warm-up included.
const HANDSHAKE: Duration = Duration::from_secs(10);

/// How long a child that gave up has to exit by itself, and so show its status.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub(in crate::process) fn exec_role(
    role: &dyn AnyRole,
    link: End,
    options: &Options,
) -> Result<Child, SpawnError> {
    let name = role.name();
    dispatch::check(name, options.executable.is_some())?;
    let policy = policy_of(role, options);
    let memory = policy.limit_on(Resource::Memory);
    exec(
        name,
        Task::Role { name: name.to_owned(), policy, confinement: options.confinement },
        link,
        Some(memory),
        options,
    )
}

pub(super) fn policy_of(role: &dyn AnyRole, options: &Options) -> Policy {
    options.policy.clone().unwrap_or_else(role.declared_policy())
}

/// `memory` is the limit of the child's cgroup. A zygote gets none.
pub(super) fn exec(
    name: &'static str,
    task: Task,
    link: End,
    memory: Option<u64>,
    options: &Options,
) -> Result<Child, SpawnError> {
    let (ours, theirs) = crate::link::<startup::Parent>()?;
    let (orders, belongings, layers) = prepare(name, task, link, memory, options)?;

    // This name for the program still works after the file has been replaced or deleted.
    let program = options.executable.as_deref().unwrap_or(Path::new("/proc/self/exe"));
    let mut command = Command::new(program);
    command.arg0(dispatch::CHILD_NAME).arg(name).env_clear();
    // The loader may need it. The child clears it before it runs the role.
    command.envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
    command
        .stdin(OwnedFd::from(theirs.end.socket))
        .stdout(Stdio::null())
        .stderr(orders.output.try_clone()?);

    let keeper = Keeper::get()?;
    let pidfd = keeper
        .run(move || start_process(command))?
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", program.display())))?;
    let life = keeper.adopt(name, pidfd, belongings);
    let handshake = Handshake { life, layers, options, deadline: Instant::now() + HANDSHAKE };
    match begin(ours, orders) {
        Ok(starting) => handshake.finish(starting),
        Err(error) => Err(handshake.explain(error)),
    }
}

/// Runs on the keeper's thread. The signal that kills a child follows the thread that spawned it.
fn start_process(mut command: Command) -> io::Result<OwnedFd> {
    let mut child = oom::with_child_score(|| command.spawn())?;
    sys::process::pidfd_open(Pid::from_raw(child.id().cast_signed())).inspect_err(|_| {
        let _ = child.kill().and_then(|()| child.wait());
    })
}

/// Has `ask` hand a startup link to a zygote, and awaits the child. `None` means that none appeared.
pub(super) fn fork(
    name: &'static str,
    link: End,
    memory: u64,
    options: &Options,
    ask: impl FnOnce(Unconnected<startup::Newborn>) -> Result<(), SpawnError>,
) -> Result<Option<Child>, SpawnError> {
    // All that can fail comes before the fork: a child can be reaped only by the pidfd that it
    // sends, so giving up on one any earlier would leave a zombie.
    let keeper = Keeper::get()?;
    let (ours, theirs) = crate::link::<startup::Parent>()?;
    let (orders, belongings, layers) = prepare(name, Task::Forked, link, Some(memory), options)?;
    let starting = begin(ours, orders)?;
    ask(theirs)?;

    let deadline = Instant::now() + HANDSHAKE;
    match starting.recv_timeout(HANDSHAKE).map_err(crate::Error::from) {
        // The check is that the kernel knows it as a child of this process.
        Ok(InStarting::Forked(pidfd, starting))
            if sys::process::status(pidfd.0.as_fd(), false).is_ok() =>
        {
            let life = keeper.adopt(name, pidfd.0, belongings);
            Handshake { life, layers, options, deadline }.finish(starting).map(Some)
        }
        Ok(InStarting::Failed(reason, _)) => Err(SpawnError::Setup(name, reason)),
        Err(error @ (crate::Error::Io(_) | crate::Error::Encode(_))) => Err(error.into()),
        Ok(InStarting::Forked(..) | InStarting::Confined { .. }) | Err(_) => Ok(None),
    }
}

/// Also returns the layers that are already known to be missing.
fn prepare(
    name: &str,
    task: Task,
    link: End,
    memory: Option<u64>,
    options: &Options,
) -> Result<(Orders, Belongings, Layers), SpawnError> {
    let mut layers = Layers::default();
    let created = options
        .cgroup
        .as_deref()
        .zip(memory)
        .map(|(parent, memory)| Cgroup::create(parent, name, memory));
    let created = created.and_then(|created| {
        created.map_err(|reason| layers.record(Layer::Cgroup, Err(reason))).ok()
    });
    check_layers(&layers, options)?;
    let (cgroup, processes) = created.unzip();

    let ((output, their_output), (report, their_report)) = (io::pipe()?, io::pipe()?);
    for pipe in [&output, &report] {
        fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map_err(io::Error::from)?;
    }
    let orders = Orders {
        task,
        link,
        output: their_output,
        report: their_report,
        cgroup: processes,
        is_strict: options.is_strict,
    };
    Ok((orders, Belongings { output, report, cgroup }, layers))
}

fn begin(startup: Unconnected<startup::Parent>, orders: Orders) -> crate::Result<Starting> {
    let fresh = startup.open()?;
    // A program that never dispatches never reads, and must not hold up its parent.
    fresh.set_nonblocking(true);
    fresh.begin(orders)
}

fn check_layers(layers: &Layers, options: &Options) -> Result<(), SpawnError> {
    if let Some((layer, reason)) = layers.missing().next().filter(|_| options.is_strict) {
        return Err(SpawnError::Missing(layer, reason.clone()));
    }
    layers.warn_once();
    Ok(())
}

/// A process that is not trusted yet. If it fails, it is killed and reaped before the error returns.
struct Handshake<'a> {
    life: Arc<Life>,
    layers: Layers,
    options: &'a Options,
    deadline: Instant,
}

impl Handshake<'_> {
    fn finish(mut self, starting: Starting) -> Result<Child, SpawnError> {
        let name = self.life.name;
        let listener =
            match starting.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(InStarting::Confined { layers, audit_listener, .. }) => {
                    self.layers.extend(layers);
                    audit_listener.filter(|_| self.options.confinement == Confinement::Audit)
                }
                Ok(InStarting::Failed(reason, _)) => {
                    return Err(self.give_up(SpawnError::Setup(name, reason)));
                }
                Ok(InStarting::Forked(..)) => {
                    return Err(self.give_up(SpawnError::Setup(name, "it forked twice".into())));
                }
                Err(WaitError::TimedOut(_)) => return Err(self.explain(crate::Error::TimedOut)),
                Err(WaitError::Failed(error)) => return Err(self.explain(error)),
            };
        check_layers(&self.layers, self.options).map_err(|error| self.give_up(error))?;
        let child = Child::new(self.life.clone(), self.layers.clone());
        if let Some(listener) = listener {
            audit::listen(name, listener.0, child.audit.clone())
                .map_err(|error| self.give_up(error.into()))?;
        }
        Ok(child)
    }

    fn explain(&self, error: crate::Error) -> SpawnError {
        let patience = match error {
            crate::Error::Closed => LAST_WORDS,
            crate::Error::TimedOut => Duration::ZERO,
            other => {
                return self.give_up(SpawnError::Setup(self.life.name, other.to_string().into()));
            }
        };
        let exit =
            self.life.wait(Deadline::after(patience)).unwrap_or_else(|| self.kill(Exit::TimedOut));
        SpawnError::Died(self.life.name, exit)
    }

    fn give_up(&self, error: SpawnError) -> SpawnError {
        self.kill(Exit::Killed);
        error
    }

    fn kill(&self, verdict: Exit) -> Exit {
        self.life.kill(verdict);
        self.life.wait(Deadline::NEVER).unwrap_or(Exit::Unknown)
    }
}

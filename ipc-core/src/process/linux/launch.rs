//! The parent's side of starting a child: give orders, adopt the process, await its handshake.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::Pid;

use super::backtrace::Frames;
use super::bootstrap::startup::parent::{InStarting, Starting};
use super::bootstrap::{Orders, Task, startup};
use super::cgroup::Cgroup;
use super::keeper::{Belongings, Keeper};
use super::{Output, audit, dispatch, oom, program};
use crate::process::life::Life;
use crate::process::spawner::{Confinement, Options};
use crate::process::{AnyRole, Child, Exit, SpawnError, logs};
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
    let name = dispatch::name_of(role, options.executable.is_some())?;
    let policy = policy_of(role, options);
    let needs = Needs::of(role, &policy);
    exec(Task::Role { name, policy, confinement: options.confinement }, link, needs, options)
}

/// What the parent sets up for a child, whatever its task.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub name: &'static str,
    /// The limit of its cgroup. A zygote, which runs no role, has none.
    pub memory: Option<u64>,
    pub max_size: Option<usize>,
}

impl Needs {
    pub(super) fn of(role: &dyn AnyRole, policy: &Policy) -> Self {
        let memory = Some(policy.limit_on(Resource::Memory));
        Self { name: role.name(), memory, max_size: role.size_limit().0 }
    }
}

pub(super) fn policy_of(role: &dyn AnyRole, options: &Options) -> Policy {
    options.policy.clone().unwrap_or_else(role.declared_policy())
}

pub(super) fn exec(
    task: Task,
    link: End,
    needs: Needs,
    options: &Options,
) -> Result<Child, SpawnError> {
    let name = needs.name;
    let mut command = program::command(name, options.executable.as_deref(), task.is_registered())?;
    let program = PathBuf::from(command.get_program());
    let (ours, theirs) = crate::link::<startup::Parent>()?;
    let (orders, belongings, layers) = prepare(task, link, needs, options)?;
    command
        .stdin(OwnedFd::from(theirs.end.socket))
        .stdout(Stdio::null())
        .stderr(orders.output.try_clone()?);

    let keeper = Keeper::get()?;
    let pidfd = keeper
        .run(move || start_process(command))?
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", program.display())))?;
    let (life, output) = keeper.adopt(name, pidfd, belongings);
    let handshake =
        Handshake { life, output, layers, options, deadline: Instant::now() + HANDSHAKE };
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
    link: End,
    needs: Needs,
    options: &Options,
    ask: impl FnOnce(Unconnected<startup::Newborn>) -> Result<(), SpawnError>,
) -> Result<Option<Child>, SpawnError> {
    // All that can fail comes before the fork: a child can be reaped only by the pidfd that it
    // sends, so giving up on one any earlier would leave a zombie.
    let (name, keeper) = (needs.name, Keeper::get()?);
    let (ours, theirs) = crate::link::<startup::Parent>()?;
    let (orders, belongings, layers) = prepare(Task::Forked, link, needs, options)?;
    let starting = begin(ours, orders)?;
    ask(theirs)?;

    let deadline = Instant::now() + HANDSHAKE;
    match starting.recv_timeout(HANDSHAKE).map_err(crate::Error::from) {
        // The check is that the kernel knows it as a child of this process.
        Ok(InStarting::Forked(pidfd, starting))
            if sys::process::status(pidfd.0.as_fd(), false).is_ok() =>
        {
            let (life, output) = keeper.adopt(name, pidfd.0, belongings);
            Handshake { life, output, layers, options, deadline }.finish(starting).map(Some)
        }
        Ok(InStarting::Failed(reason, _)) => Err(SpawnError::Setup(name, reason)),
        Err(error @ (crate::Error::Io(_) | crate::Error::Encode(_))) => Err(error.into()),
        Ok(InStarting::Forked(..) | InStarting::Confined { .. }) | Err(_) => Ok(None),
    }
}

/// Also returns the layers that are already known to be missing.
fn prepare(
    task: Task,
    link: End,
    Needs { name, memory, max_size }: Needs,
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
    let is_role = !matches!(task, Task::Zygote { .. });
    let (logs, forwarding) = if is_role { logs::Source::open(name)? } else { None }.unzip();
    // Offsets in another executable mean nothing here.
    let wants_backtrace = Frames::are_wanted() && options.executable.is_none();
    let orders = Orders {
        task,
        link,
        output: their_output,
        report: their_report,
        cgroup: processes,
        is_strict: options.is_strict,
        max_size,
        logs: forwarding,
        wants_backtrace,
    };
    Ok((orders, Belongings { output, report, cgroup, logs, wants_backtrace }, layers))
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
    output: Arc<Output>,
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
        let mut child = Child::new(self.life.clone(), self.layers.clone());
        child.output = Some(self.output.clone());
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

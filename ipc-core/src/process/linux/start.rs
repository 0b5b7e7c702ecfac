//! The parent's side of starting a process, by exec or from a zygote.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::Pid;

use super::backtrace::Frames;
use super::cgroup::Cgroup;
use super::reaper::{Reaper, Resources};
use super::{Surroundings, oom, program};
use crate::process::launch::bootstrap::startup::parent::InStarting;
use crate::process::launch::bootstrap::{Orders, Task, startup};
use crate::process::launch::dispatch;
use crate::process::launch::handshake::{HANDSHAKE, Handshake, begin, check_layers};
use crate::process::spawner::Options;
use crate::process::{AnyRole, Child, SpawnError, logs};
use crate::sandbox::linux::Resource;
use crate::sandbox::{Layer, Layers, Policy};
use crate::session::unconnected::End;
use crate::{Unconnected, sys};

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
    let (orders, resources, layers) = prepare(task, link, needs, options)?;
    command
        .stdin(OwnedFd::from(theirs.end.socket))
        .stdout(Stdio::null())
        .stderr(orders.surroundings.output.try_clone()?);

    let reaper = Reaper::get()?;
    let pidfd = reaper
        .run(move || start_process(command))?
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", program.display())))?;
    let (liveness, output) = reaper.adopt(name, pidfd, resources);
    let handshake =
        Handshake { liveness, output, layers, options, deadline: Instant::now() + HANDSHAKE };
    match begin(ours, orders) {
        Ok(starting) => handshake.finish(starting),
        Err(error) => Err(handshake.explain(error)),
    }
}

/// Runs on the reaper's thread. The signal that kills a child follows the thread that spawned it.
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
    ask: impl FnOnce(Unconnected<startup::NewChild>) -> Result<(), SpawnError>,
) -> Result<Option<Child>, SpawnError> {
    // All that can fail comes before the fork: a child can be reaped only by the pidfd that it
    // sends, so giving up on one any earlier would leave a zombie.
    let (name, reaper) = (needs.name, Reaper::get()?);
    let (ours, theirs) = crate::link::<startup::Parent>()?;
    let (orders, resources, layers) = prepare(Task::Forked, link, needs, options)?;
    let starting = begin(ours, orders)?;
    ask(theirs)?;

    let deadline = Instant::now() + HANDSHAKE;
    match starting.recv_timeout(HANDSHAKE).map_err(crate::Error::from) {
        // The check is that the kernel knows it as a child of this process.
        Ok(InStarting::Forked(pidfd, starting))
            if sys::process::status(pidfd.0.as_fd(), false).is_ok() =>
        {
            let (liveness, output) = reaper.adopt(name, pidfd.0, resources);
            Handshake { liveness, output, layers, options, deadline }.finish(starting).map(Some)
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
) -> Result<(Orders, Resources, Layers), SpawnError> {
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
        surroundings: Surroundings {
            output: their_output,
            report: their_report,
            cgroup: processes,
            wants_backtrace,
        },
        is_strict: options.is_strict,
        max_size,
        logs: forwarding,
    };
    Ok((orders, Resources { output, report, cgroup, logs, wants_backtrace }, layers))
}

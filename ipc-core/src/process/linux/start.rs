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
use super::keeper::{Invocation, executing};
use super::reaper::{Reaper, Resources};
use super::temp_dir::TempDir;
use super::{Surroundings, Task, oom, program};
use crate::process::launch::bootstrap::startup::parent::InStarting;
use crate::process::launch::bootstrap::{Orders, Unchecked, startup};
use crate::process::launch::dispatch;
use crate::process::launch::handshake::{HANDSHAKE, Handshake, begin, check_layers};
use crate::process::spawner::{Confinement, Options};
use crate::process::{AnyRole, Child, SpawnError, logs};
use crate::sandbox::environment::Environment;
use crate::sandbox::linux::system;
use crate::sandbox::linux::{Judge, Resource, Subject, interpreter, null_device};
use crate::sandbox::policy::Grant;
use crate::sandbox::{Layer, Layers, Policy};
use crate::session::unconnected::End;
use crate::{Transport, Unconnected, link_over, sys};

pub(in crate::process) fn exec_role(
    role: &dyn AnyRole,
    link: End,
    options: &Options,
) -> Result<Child, SpawnError> {
    let name = dispatch::name_of(role, options.executable.is_some())?;
    let (policy, confinement) = (options.policy_of(role), options.confinement);
    let mut needs = Needs::of(role, &policy);
    let implied = needs.make_temp_dir(&policy)?;
    exec(Task::Role { name, policy: implied.and(policy), confinement }, link, needs, options)
}

/// Starts a program under its keeper, and returns once it has been executed.
pub(in crate::process) fn exec_program(
    name: &'static str,
    invocation: Invocation,
    policy: Policy,
    options: &Options,
) -> Result<Child, SpawnError> {
    if dispatch::has_started() {
        return Err(SpawnError::Nested(name));
    }
    let path = PathBuf::from(&invocation.path);
    let own_files = [path.clone()].into_iter().chain(interpreter(&path));
    let implied = own_files.fold(system::for_any_program(), Policy::read);
    let mut needs =
        Needs::new(name, Terms { subject: Subject::Program, policy: policy.clone(), implied });
    needs.environment.insert(0, ("PATH".into(), system::PROGRAM_PATH.into()));
    let (implied, is_audit) =
        (needs.make_temp_dir(&policy)?, options.confinement == Confinement::Audit);

    let (ours, theirs) = crate::link::<executing::Parent>()?;
    let mut ours = ours.open()?;
    let child =
        exec(Task::Program { invocation, policy, implied, is_audit }, theirs.end, needs, options)?;
    let reason = match ours.recv_timeout(HANDSHAKE) {
        Err(crate::Error::Closed) => return Ok(child),
        Ok(executing::parent::InOpen::Failed(errno)) => io::Error::from_raw_os_error(errno),
        Err(error) => io::Error::other(error),
    };
    child.kill();
    child.wait();
    Err(io::Error::new(reason.kind(), format!("{}: {reason}", path.display())).into())
}

/// The policy that a child runs under.
#[derive(Debug)]
pub(super) struct Terms {
    pub subject: Subject,
    pub policy: Policy,
    /// The paths that it gets without its policy naming them.
    pub implied: Policy,
}

impl Terms {
    pub(super) fn judge(&self) -> Judge {
        Judge::new(self.subject, self.policy.clone())
    }
}

/// What the parent sets up for a child, whatever its task.
#[derive(Default)]
pub(super) struct Needs {
    pub name: &'static str,
    /// A zygote, which runs no role, has none.
    pub terms: Option<Terms>,
    pub max_size: Option<usize>,
    pub environment: Environment,
    pub temp_dir: Option<TempDir>,
}

impl Needs {
    fn new(name: &'static str, terms: Terms) -> Self {
        Self {
            name,
            environment: terms.implied.clone().and(terms.policy.clone()).environment(),
            terms: Some(terms),
            ..Self::default()
        }
    }

    pub(super) fn of(role: &dyn AnyRole, policy: &Policy) -> Self {
        let terms =
            Terms { subject: Subject::Role, policy: policy.clone(), implied: Policy::minimal() };
        let mut needs = Self { max_size: role.size_limit().0, ..Self::new(role.name(), terms) };
        if role.has_warm_up() && policy.has(Grant::Conveniences) {
            needs.environment.push(system::fixed_time_zone());
        }
        needs
    }

    /// Makes a temporary directory if `policy` asks for it, and returns all the paths that are now
    /// implied.
    fn make_temp_dir(&mut self, policy: &Policy) -> io::Result<Policy> {
        let Some(terms) = &mut self.terms else { return Ok(Policy::minimal()) };
        if policy.has(Grant::TempDir) {
            let path = self.temp_dir.insert(TempDir::create()?).path();
            self.environment.push(("TMPDIR".into(), path.into()));
            terms.implied.writable.insert(path.into());
        }
        Ok(terms.implied.clone())
    }
}

pub(super) fn exec(
    task: Task,
    link: End,
    needs: Needs,
    options: &Options,
) -> Result<Child, SpawnError> {
    let name = needs.name;
    let mut command = program::command(name, options.executable.as_deref(), task.entry())?;
    let (ours, theirs) = link_over::<startup::Parent>(Transport::Socket)?;
    let (orders, resources, layers) = prepare(task, link, needs, options)?;
    command
        .stdin(OwnedFd::from(theirs.end.socket))
        .stdout(Stdio::null())
        .stderr(orders.surroundings.output.try_clone()?);

    let reaper = Reaper::get()?;
    let pidfd = reaper.run(move || start_process(command))??;
    let (liveness, side) = reaper.adopt(name, pidfd, resources);
    let handshake =
        Handshake { liveness, side, layers, options, deadline: Instant::now() + HANDSHAKE };
    match begin(ours, orders) {
        Ok(starting) => handshake.finish(starting),
        Err(error) => Err(handshake.explain(error)),
    }
}

/// Runs on the reaper's thread. The signal that kills a child follows the thread that spawned it.
fn start_process(mut command: Command) -> io::Result<OwnedFd> {
    let mut child = oom::with_child_score(|| command.spawn())
        .map_err(|error| program::explain(command.get_program().as_ref(), &error))?;
    sys::children::pidfd_open(Pid::from_raw(child.id().cast_signed())).inspect_err(|_| {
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
    let (ours, theirs) = link_over::<startup::Parent>(Transport::Socket)?;
    let null = needs.terms.as_ref().and_then(|terms| null_device(&terms.policy)).map(Unchecked);
    let (orders, resources, layers) = prepare(Task::Forked { null }, link, needs, options)?;
    let starting = begin(ours, orders)?;
    ask(theirs)?;

    let deadline = Instant::now() + HANDSHAKE;
    match starting.recv_timeout(HANDSHAKE).map_err(crate::Error::from) {
        // Trust the pidfd only if the kernel confirms that it is a child of this process.
        Ok(InStarting::Forked(pidfd, starting))
            if sys::children::status(pidfd.0.as_fd(), false).is_ok() =>
        {
            let (liveness, side) = reaper.adopt(name, pidfd.0, resources);
            Handshake { liveness, side, layers, options, deadline }.finish(starting).map(Some)
        }
        Ok(InStarting::Failed(reason, _)) => Err(SpawnError::Setup(name, reason)),
        Err(error @ (crate::Error::Io(_) | crate::Error::Encode(_))) => Err(error.into()),
        Ok(InStarting::Forked(..) | InStarting::Confined { .. }) | Err(_) => Ok(None),
    }
}

/// Makes a child's orders and the resources that its parent keeps. Also returns the layers that are
/// already known to be missing.
fn prepare(
    task: Task,
    link: End,
    Needs { name, terms, max_size, environment, temp_dir }: Needs,
    options: &Options,
) -> Result<(Orders, Resources, Layers), SpawnError> {
    let mut layers = Layers::default();
    let created = options.cgroup.as_deref().zip(terms.as_ref()).map(|(parent, terms)| {
        Cgroup::create(parent, name, terms.policy.limit_on(Resource::Memory))
    });
    let created = created.and_then(|created| {
        created.map_err(|reason| layers.record(Layer::Cgroup, Err(reason))).ok()
    });
    check_layers(&layers, options)?;
    let (cgroup, processes) = created.unzip();

    let ((output, their_output), (report, their_report)) = (io::pipe()?, io::pipe()?);
    for pipe in [&output, &report] {
        fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map_err(io::Error::from)?;
    }
    let is_role = matches!(task, Task::Role { .. } | Task::Forked { .. });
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
            environment,
        },
        is_strict: options.is_strict,
        max_size,
        logs: forwarding,
        warm_up_value: options.warm_up_value.clone(),
    };
    Ok((
        orders,
        Resources { output, report, cgroup, logs, wants_backtrace, terms, temp_dir },
        layers,
    ))
}

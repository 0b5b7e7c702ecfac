//! In the parent: makes a process and all that it needs, by exec or from a zygote.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{env, io};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::resource::{UsageWho, getrusage};
use parking_lot::Mutex;

use super::cgroup::Cgroup;
use super::creation::Creation;
use super::keeper::{Invocation, executing};
use super::reaper::{Reaper, Resources};
use super::relay::OutputPipe;
use super::task::Entry;
use super::temp_dir::TempDir;
use super::warden::{self, Status};
use super::{
    Auditor, SideChannels, Surroundings, Task, backtrace, connections, launcher, lockdown,
};
use crate::process::declaring::lookup;
use crate::process::launching::bootstrap::{Orders, Unchecked, startup};
use crate::process::launching::handshake::{Handshake, begin, check_layers, wait_and_resume};
use crate::process::launching::spawner::{Confinement, Options};
use crate::process::watching::logs;
use crate::process::{AnyRole, Child, SpawnError};
use crate::sandbox::environment::Environment;
use crate::sandbox::linux::public::NULL_DEVICE;
use crate::sandbox::linux::{Namespaces, Plan, Server, Site, Subject, constructors, interpreter};
use crate::sandbox::policy::Grant;
use crate::sandbox::{Layer, Layers, Policy};
use crate::session::unconnected::End;
use crate::sys::namespace::Identity;
use crate::sys::process::locale;
use crate::{Transport, Unconnected, link_over};

pub(in crate::process) fn exec_role(
    role: &dyn AnyRole,
    link: End,
    options: &Options,
) -> Result<Child, SpawnError> {
    let name = lookup::name_of(role, options.executable.is_some())?;
    let (policy, confinement) = (options.policy_of(role), options.confinement);
    lockdown::check_writes(role.name(), &policy)?;
    let needs = Needs::of(role, &policy);
    exec(Task::Role { name, policy, confinement }, link, needs, options)
}

/// Starts a program under its keeper, and returns once it has been executed.
pub(in crate::process) fn exec_program(
    name: &'static str,
    invocation: Invocation,
    policy: Policy,
    options: &Options,
) -> Result<Child, SpawnError> {
    if lookup::has_started() {
        return Err(SpawnError::Nested(name));
    }
    lockdown::check_writes(name, &policy)?;
    let path = PathBuf::from(&invocation.path);
    let own_files = [path.clone()].into_iter().chain(interpreter(&path)).map(Into::into).collect();
    let plan = Plan { subject: Subject::Program, policy, own_files };
    let (needs, is_audit) =
        (Needs::new(name, plan.clone()), options.confinement == Confinement::Audit);

    let (ours, theirs) = link_over::<executing::Parent>(Transport::Socket)?;
    let mut ours = ours.open()?;
    let child = exec(Task::Program { invocation, plan, is_audit }, theirs.end, needs, options)?;
    let reason = match wait_and_resume(child.liveness(), |timeout| ours.recv_timeout(timeout)) {
        Err(crate::Error::Closed) => return Ok(child),
        Ok(executing::parent::InOpen::Failed(errno)) => io::Error::from_raw_os_error(errno),
        Err(error) => io::Error::other(error),
    };
    child.kill();
    child.wait();
    Err(io::Error::new(reason.kind(), format!("{}: {reason}", path.display())).into())
}

/// What the parent sets up for a child, whatever its task.
#[derive(Debug, Clone, Default)]
pub(super) struct Needs {
    pub name: &'static str,
    /// A zygote, which runs no role, has none.
    pub plan: Option<Plan>,
    pub has_view: bool,
    pub max_size: Option<usize>,
    pub environment: Environment,
    /// A warm-up runs with no restrictions, so the constructors before it cannot have any.
    pub has_warm_up: bool,
}

impl Needs {
    fn new(name: &'static str, plan: Plan) -> Self {
        let (has_view, environment) = (plan.has_view(), plan.environment());
        Self { name, plan: Some(plan), has_view, environment, ..Self::default() }
    }

    pub(super) fn of(role: &dyn AnyRole, policy: &Policy) -> Self {
        let mut needs = Self::new(role.name(), Plan::for_role(policy.clone()));
        (needs.max_size, needs.has_warm_up) = (role.size_limit().0, role.has_warm_up());
        // Where `TZ` is unset, chrono and glibc look at `/etc/localtime` again every now and then.
        // This keeps the zone which a warm-up has loaded in use.
        if needs.has_warm_up && policy.has(Grant::Conveniences) && !policy.has(Grant::TimeZone) {
            let zone = env::var_os("TZ").unwrap_or_else(|| ":/etc/localtime".into());
            needs.environment.push(("TZ".into(), zone));
        }
        needs
    }
}

pub(super) fn exec(
    task: Task,
    link: End,
    needs: Needs,
    options: &Options,
) -> Result<Child, SpawnError> {
    let (name, entry, has_warm_up) = (needs.name, task.entry(), needs.has_warm_up);
    let is_held = options.confinement == Confinement::Full && !has_warm_up;
    // A keeper's variables are for its program alone.
    let granted = if entry == Entry::Keeper { Vec::new() } else { needs.environment.clone() };
    let wants_namespaces = is_held && needs.has_view;
    let (startup, theirs) = link_over::<startup::Parent>(Transport::Socket)?;
    let mut prepared = prepare(task, link, needs, options)?;
    let streams = Arc::new([
        theirs.end.socket.into(),
        File::options().write(true).open(NULL_DEVICE)?.into(),
        prepared.orders.surroundings.output.try_clone()?.into(),
    ]);
    let creation =
        Creation { name, executable: options.executable.as_deref(), entry, granted, streams };

    let namespaces = match wants_namespaces.then(|| creation.in_namespaces()).transpose()? {
        Some(Ok(pidfd)) => {
            drop(creation);
            let is_launched = lockdown::is_in_force();
            return prepared.give_to(NewProcess { pidfd, startup, is_launched }, options);
        }
        Some(Err(reason)) => Namespaces::Refused(reason),
        None if lockdown::is_in_force() => {
            Namespaces::Refused("under a lockdown, a child with a warm-up gets none".into())
        }
        None => Namespaces::ToTry,
    };
    prepared.orders.surroundings.site.namespaces = namespaces;
    prepared.make_scratch(options)?;
    let restrictions = is_held.then(|| prepared.restrictions()).transpose();
    let pidfd = creation
        .under(restrictions.map_err(|error| SpawnError::Setup(name, error.to_string().into()))?)?;
    drop(creation);
    prepared.give_to(NewProcess { pidfd, startup, is_launched: false }, options)
}

/// A child that waits for its orders. It gets none before this process can kill and reap it.
pub(super) struct NewProcess {
    pub pidfd: OwnedFd,
    pub startup: Unconnected<startup::Parent>,
    pub is_launched: bool,
}

/// All that a child needs from its parent. It is made first, so that nothing can fail between the
/// start of the process and the reaper's taking it on.
pub(super) struct Prepared {
    orders: Orders,
    side: SideChannels,
    resources: Resources,
    /// Its warden's ends of their socket and of the pipe for reports.
    for_warden: Option<(OwnedFd, OwnedFd)>,
    /// Those that are already known to be missing.
    layers: Layers,
    reaper: Arc<Reaper>,
}

impl Prepared {
    /// Makes the directory of a child that may not be able to mount, unless its warden can later.
    /// A child that has not asked for one does without, if the host has no room for it.
    fn make_scratch(&mut self, options: &Options) -> io::Result<()> {
        if let (Some(plan), Some(temp_dir)) = (&self.side.plan, &mut self.resources.temp_dir) {
            if plan.needs_scratch() {
                temp_dir.make()?;
            } else if plan.is_program() || options.confinement == Confinement::Audit {
                let _ = temp_dir.make();
            }
        }
        Ok(())
    }

    fn restrictions(&self) -> io::Result<crate::sys::spawn::Restrictions> {
        let scratch = self.side.scratch.as_deref().filter(|path| path.exists());
        let streams = match &self.orders.task {
            Task::Program { invocation, .. } => invocation.given_streams(),
            _ => Vec::new(),
        };
        let nothing = Plan::for_role(Policy::minimal());
        constructors::restrictions(self.side.plan.as_ref().unwrap_or(&nothing), scratch, &streams)
    }

    pub(super) fn give_to(
        mut self,
        process: NewProcess,
        options: &Options,
    ) -> Result<Child, SpawnError> {
        let NewProcess { pidfd, startup, is_launched } = process;
        if !matches!(self.orders.task, Task::Forked) {
            // Until its exec, it had the memory of this process, or that of the launcher.
            let own = getrusage(UsageWho::RUSAGE_SELF).ok().filter(|_| !is_launched);
            self.resources.inherited_peak = own.map_or(u64::MAX, |it| (it.max_rss() as u64) << 10);
        }
        let charge =
            self.for_warden.map(|(socket, report)| Ok([socket, pidfd.try_clone()?, report]));
        let start_warden = if is_launched { launcher::watch } else { warden::start };
        let side = Arc::new(SideChannels { is_launched, ..self.side });
        let liveness = self.reaper.adopt(pidfd, side.clone(), self.resources);
        let handshake = Handshake { liveness, side, layers: self.layers, options };
        // The child sets itself up while its warden starts.
        let starting = begin(startup, self.orders).map_err(|error| handshake.explain(error))?;
        let watched = charge.map_or(Ok(()), |charge: io::Result<_>| charge.and_then(start_warden));
        watched.map_err(|error| handshake.give_up(error.into()))?;
        handshake.finish(starting)
    }
}

pub(super) fn prepare(
    task: Task,
    link: End,
    Needs { name, plan, has_view, max_size, environment, .. }: Needs,
    options: &Options,
) -> Result<Prepared, SpawnError> {
    let (mut layers, mut created) = (Layers::default(), None);
    if let (Some(parent), Some(plan)) = (&options.cgroup, &plan) {
        match Cgroup::create(parent, name, plan) {
            Ok(cgroup) => created = Some(cgroup),
            Err(error) => {
                layers.record(Layer::Cgroup, Err(format!("{}: {error}", parent.display())))
            }
        }
    }
    check_layers(&layers, options)?;
    let (cgroup, processes) = created.unzip();

    let ((output, their_output), (report, their_report)) = (io::pipe()?, io::pipe()?);
    for pipe in [&output, &report] {
        fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map_err(io::Error::from)?;
    }
    let (mut to_warden, mut for_warden) = (None, None);
    if plan.is_some() && options.confinement == Confinement::Full {
        let (childs, wardens) = UnixStream::pair()?;
        to_warden = Some(Unchecked(childs.into()));
        for_warden = Some((wardens.into(), their_report.try_clone()?.into()));
    }

    let temp_dir = match plan.as_ref().map_or(has_view, Plan::has_scratch).then(TempDir::name) {
        Some(Err(error)) if plan.as_ref().is_some_and(Plan::needs_scratch) => {
            return Err(error.into());
        }
        named => named.and_then(Result::ok),
    };
    let site = Site {
        namespaces: Namespaces::Entered,
        identity: Identity::own(),
        scratch: temp_dir.as_ref().map(|it| it.path().into()),
        directory: has_view.then(env::current_dir).and_then(Result::ok).unwrap_or_default().into(),
        declared: None,
    };
    let is_role = matches!(task, Task::Role { .. } | Task::Forked);
    let has_locale = is_role && plan.as_ref().is_some_and(|plan| plan.policy.has(Grant::Locale));
    // A child of this process's own has it already.
    let lacks_umask = has_view && (matches!(task, Task::Forked) || lockdown::is_in_force());
    let (logs, forwarding) = if is_role { logs::Source::open(name)? } else { None }.unzip();
    // Offsets in another executable mean nothing here.
    let wants_backtrace = backtrace::are_wanted() && options.executable.is_none();
    let surroundings = Surroundings {
        output: their_output,
        report: their_report,
        cgroup: processes,
        warden: to_warden,
        wants_backtrace,
        environment,
        site,
        umask: lacks_umask.then(Status::own).flatten().and_then(|status| status.umask()),
        locale: has_locale.then(locale).flatten(),
    };
    let (is_strict, warm_up_value) = (options.is_strict, options.warm_up_value.clone());
    let orders =
        Orders { task, link, surroundings, is_strict, max_size, logs: forwarding, warm_up_value };
    let reaper = Reaper::get()?;
    let side = SideChannels {
        role: name,
        plan,
        scratch: temp_dir.as_ref().map(|it| it.path().into()),
        is_launched: false,
        text: Mutex::new(OutputPipe::new(name, output)),
        relay: reaper.relay.clone(),
        logs,
        backtrace: (wants_backtrace && is_role).then(Mutex::default),
        blocked: OnceLock::new(),
        keeps_a_program: AtomicBool::new(false),
    };
    let resources = Resources { report, cgroup, temp_dir, inherited_peak: 0 };
    Ok(Prepared { orders, side, resources, for_warden, layers, reaper })
}

/// Takes on what a confined child has handed over: audit mode's listener, or those of its relays.
pub(in crate::process) fn take_over(
    child: &mut Child,
    mut listeners: Vec<OwnedFd>,
    confinement: Confinement,
) -> io::Result<()> {
    let Some(side) = child.side.clone() else { return Ok(()) };
    let Some(plan) = &side.plan else { return Ok(()) };
    side.keeps_a_program.store(plan.is_program(), Ordering::Relaxed);
    if listeners.is_empty() {
        Ok(())
    } else if confinement == Confinement::Audit {
        child.audit = Some(Arc::new(Auditor::start(&side, plan, listeners.remove(0))?));
        Ok(())
    } else {
        connections::relay(child.liveness(), Server::all_of(&plan.policy)?, listeners)
    }
}

//! Closes a sandbox: its limits, its privileges and its filter.

use std::os::fd::OwnedFd;
use std::{fs, io};

use nix::errno::Errno;
use nix::sched::CloneFlags;
use nix::sys::prctl;
use nix::sys::resource::{Resource as Rlimit, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal};

use super::filter::{Filter, Rules, Verdict, no_listener};
use super::machine::Machine;
use super::plan::{Files, Footing, Plan};
use super::{IN_FORCE, allowlist, isolation};
use crate::sandbox::policy::{Grant, Resource};
use crate::sandbox::{Layer, Layers, Policy};
use crate::sys::process::SingleThreaded;
use crate::sys::{self, capabilities, host};
use crate::wire::spare;

/// A keeper and the init of its PID namespace.
pub(crate) const KEEPERS_TASKS: u64 = 2;

impl Machine {
    /// Applies the limits and the filter, and returns the filter's listener. `ready` is from
    /// [`seal_zygote`](Self::seal_zygote). Send the listener on, and then call [`limit_descriptors`].
    pub(crate) fn seal(
        &mut self,
        plan: &Plan,
        ready: Option<&Filter>,
        layers: &mut Layers,
    ) -> io::Result<Option<OwnedFd>> {
        if !plan.is_program() {
            self.prepare_handlers(plan)?;
        }
        // A warden has to see the descriptors and the memory of a child whose files it changes.
        let is_inspected = plan.is_program()
            || plan.may_bind()
            || self.view.has_writable_files()
            || (plan.has_view() && self.footing.files == Files::Answered);
        self.apply_limits(plan, is_inspected)?;
        capabilities::drop_all()?;
        harden(is_inspected)?;

        if self.footing.has_listener {
            let listener = hosts_listener().and_then(|()| match ready {
                Some(filter) => filter.install_with_listener(),
                None => compile(plan, self.footing)
                    .map_err(|it| it.to_string())?
                    .install_with_listener(),
            });
            layers.record(Layer::Listener, listener.as_ref().map(drop));
            match listener {
                Ok(listener) => {
                    layers.record(Layer::Seccomp, IN_FORCE);
                    return Ok(Some(listener));
                }
                Err(reason) if ready.is_some() || self.footing.files == Files::Answered => {
                    return Err(io::Error::other(reason));
                }
                Err(_) => self.footing.has_listener = false,
            }
        }
        match ready {
            Some(filter) => filter.install(layers),
            None => compile(plan, self.footing)?.install(layers),
        }
        .map(|()| None)
    }

    fn prepare_handlers(&self, plan: &Plan) -> io::Result<()> {
        if plan.is_tolerant() && self.footing.files == Files::None {
            sys::emulate::find_no_files();
            // A warm-up may have blocked it, and a call that the handler answers would then kill.
            SigSet::from(Signal::SIGSYS).thread_unblock()?;
        }
        if plan.policy.has(Grant::Conveniences) && !plan.has_view() {
            sys::emulate::deny_backtraces_their_files();
        }
        if plan.policy.limits.contains_key(&Resource::ProcessorTime) {
            sys::crash::die_of(Signal::SIGXCPU)?;
        }
        let limit = |resource| plan.policy.limit_on(resource);
        spare::fit_within(limit(Resource::Memory).min(limit(Resource::AddressSpace)));
        Ok(())
    }

    fn apply_limits(&self, plan: &Plan, is_dumpable: bool) -> io::Result<()> {
        let mut limits = plan.limits(is_dumpable);
        // The kernel counts tasks for each user namespace, except root's. The warden ends the
        // child at its limit, so this only stands behind that.
        if self.has_own_user && host::is_at_least(5, 14) {
            let tasks = plan.policy.limit_on(Resource::Tasks).saturating_add(KEEPERS_TASKS);
            let most = tasks.saturating_mul(2);
            limits.push((Rlimit::RLIMIT_NPROC, most, most));
        }
        limits.into_iter().try_for_each(|(resource, soft, hard)| lower(resource, soft, hard))
    }

    /// Confines a zygote to what its children may do, and what it takes to fork and seal them.
    ///
    /// It keeps the capabilities of its own user namespace, which it needs to make their namespaces.
    ///
    /// It returns the filter that each plan's children add. A longer filter takes longer to install,
    /// so each has only what differs from the zygote's. The list is empty without PID namespaces, since
    /// the children's process IDs are then not known in advance.
    pub(crate) fn seal_zygote(
        &self,
        plans: &[Plan],
        is_dumpable: bool,
        layers: &mut Layers,
    ) -> io::Result<Vec<Filter>> {
        let footing = self.footing;
        if !footing.has_own_processes && footing.files != Files::Mounted {
            capabilities::drop_all()?;
        }
        harden(is_dumpable)?;
        let inherited = allowlist::for_zygote(plans, footing);
        inherited.compile(Verdict::Trap)?.install(layers)?;
        let added = |plan: &Plan| plan.rules(footing).beyond(&inherited).compile(Verdict::Allow);
        plans.iter().filter(|_| footing.has_own_processes).map(added).collect()
    }
}

/// A program has no SIGSYS handler of ours, so only the warden could tell what it was killed for.
fn compile(plan: &Plan, footing: Footing) -> io::Result<Filter> {
    plan.rules(footing).compile(match (plan.is_program(), footing.has_listener) {
        (false, _) => Verdict::Trap,
        (true, true) => Verdict::Ask,
        (true, false) => Verdict::Kill,
    })
}

fn hosts_listener() -> Result<(), String> {
    let reason = "a listener can answer with a descriptor only from Linux 5.14";
    if host::is_at_least(5, 14) { Ok(()) } else { Err(reason.to_owned()) }
}

/// Whether a filter of this process's could have a listener.
pub(super) fn try_listener(alone: &SingleThreaded) -> Result<(), String> {
    hosts_listener()?;
    let Filter(program) = Rules::default().compile(Verdict::Allow).map_err(|it| it.to_string())?;
    let install = || {
        prctl::set_no_new_privs()
            .and_then(|()| sys::seccomp::install_with_listener(&program).map(drop))
    };
    isolation::in_helper(alone, CloneFlags::empty(), install)
        .map_err(|error| no_listener(Errno::try_from(error).unwrap_or(Errno::EINVAL)))
}

/// The last limit, which would also keep a child from sending its listener.
pub(crate) fn limit_descriptors(plan: &Plan) -> io::Result<()> {
    let limit = plan.policy.limit_on(Resource::Descriptors);
    lower(Rlimit::RLIMIT_NOFILE, limit, limit)
}

fn lower(resource: Rlimit, soft: u64, hard: u64) -> io::Result<()> {
    let (_, most) = getrlimit(resource)?;
    Ok(setrlimit(resource, soft.min(most), hard.min(most))?)
}

/// Fails if this process already has more private memory than `policy` allows. The limit would not
/// apply to what is already mapped, and would make every new allocation fail.
pub(crate) fn check_room(policy: &Policy) -> io::Result<()> {
    let status = fs::read_to_string("/proc/self/status")?;
    let mapped = status.lines().find_map(|line| line.strip_prefix("VmData:")?.strip_suffix("kB"));
    let kibibytes: u64 = mapped.and_then(|size| size.trim().parse().ok()).unwrap_or_default();
    let limit = policy.limit_on(Resource::Memory);
    if kibibytes > limit >> 10 {
        return Err(io::Error::other(format!(
            "its memory limit of {} MiB cannot hold, since an allocator, a sanitizer or a warm-up has \
             already mapped {} MiB; raise `Policy::max_memory`",
            limit >> 20,
            kibibytes >> 10
        )));
    }
    Ok(())
}

/// Installs the filter of a program that locks itself down, or of one that it has launched.
pub(crate) fn seal_broker(layers: &mut Layers) -> io::Result<()> {
    let rules = allowlist::denied_to_broker(layers.has(Layer::Landlock));
    rules.compile(Verdict::Allow)?.install(layers)
}

/// Whether `policy` allows by name a call that a lockdown forbids.
pub(crate) fn is_beyond_a_lockdown(policy: &Policy) -> bool {
    let denied = allowlist::denied_to_broker(false);
    policy.allowed_by_name().any(|call| denied.on(call.into()).next().is_some())
}

/// Call this after the last change of credentials, since such a change resets the dumpable flag and
/// the parent-death signal.
fn harden(is_dumpable: bool) -> io::Result<()> {
    prctl::set_dumpable(is_dumpable)?;
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    Ok(prctl::set_no_new_privs()?)
}

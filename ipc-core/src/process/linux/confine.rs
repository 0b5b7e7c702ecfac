//! In a new child: sheds what it inherited, and closes its sandbox.

use std::ffi::{CString, OsString};
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread;
use std::time::Duration;

use nix::libc;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout, setsid};

use super::fork_server::ForkServer;
use super::keeper::{self, Invocation, executing};
use super::task::{Entry, Task};
use super::warden::Ward;
use super::{launcher, report};
use crate::capability::{Access, Kind, WriteFile, expect};
use crate::process::declaring::lookup;
use crate::process::launching::bootstrap::{Orders, Unchecked};
use crate::process::launching::life::{self, Confined, SetupError, Work};
use crate::process::launching::spawner::Confinement;
use crate::process::{AnyRole, EncodedValue};
use crate::sandbox::linux::{self as sandbox, Furniture, Machine, Namespaces, Plan, Site};
use crate::sandbox::{Layer, Layers};
use crate::session::unconnected::End;
use crate::sys::process::{SingleThreaded, revoke_descriptors};
use crate::sys::{Deadline, crash};
use crate::{Message, Unconnected};

/// How long to wait for other threads to exit. The kernel still counts one for a moment after it is
/// joined.
const THREAD_EXIT: Duration = Duration::from_millis(500);

/// How often the threads are counted during that wait, since there is no event to wait on.
const THREAD_EXIT_POLL: Duration = Duration::from_micros(200);

/// The pipes, cgroup and environment that a child takes on, in place of those that it inherited.
#[derive(Message)]
pub(in crate::process) struct Surroundings {
    pub output: PipeWriter,
    pub report: PipeWriter,
    /// The `cgroup.procs` to join.
    pub cgroup: Option<WriteFile>,
    /// The socket to its warden.
    pub warden: Option<Unchecked>,
    pub wants_backtrace: bool,
    pub environment: Vec<(OsString, OsString)>,
    pub site: Site,
    pub umask: Option<u32>,
    /// The locale that the parent's C library has been set to.
    pub locale: Option<CString>,
}

/// The number of threads in this process, or 1 if that cannot be found out.
pub(in crate::process) fn count_threads() -> u64 {
    SingleThreaded::check().ok().and_then(Result::err).unwrap_or(1)
}

/// Runs a child that was executed, and gives its status. Its stdin is the link to its parent.
pub(in crate::process) fn run(roles: &[&dyn AnyRole]) -> io::Result<i32> {
    // The parent may have died before this is set. Reading the startup link afterwards detects
    // that.
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    expect(io::stdin(), Kind::Socket, Access::ReadWrite)?;
    revoke_descriptors()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // A pipe without a writer reads as empty, and needs no /dev/null.
    dup2_stdin(io::pipe()?.0)?;
    SigSet::empty().thread_set_mask()?;
    report::install_in_child()?;
    Ok(life::live(Unconnected::on_socket(socket), |orders| set_up_executed(roles, orders)))
}

fn set_up_executed<'a>(
    known: &[&'a dyn AnyRole],
    orders: Orders,
) -> Result<Confined<'a>, SetupError> {
    let alone = alone(if orders.task.entry() != Entry::Dispatch {
        "threads were started before `main`, by a constructor or an allocator, and the sandbox \
         could not confine them"
    } else {
        "threads were started before `ipc_core::dispatch`; call it first in a plain `fn main`, and \
         if it is first, look for a constructor or an allocator that starts threads before `main`"
    })?;
    crash::restore_default(Signal::SIGCHLD)?;

    let (mut layers, declared) = (Layers::default(), launcher::declared());
    if declared.is_some() {
        check_launched(known, &orders)?;
    }
    let value = orders.warm_up_value.clone();
    let (task, link, mut closing) = detach_from_parent(&alone, orders, &mut layers)?;
    closing.site.declared = declared;
    let (listeners, work) = match task {
        Task::Role { name, policy, confinement } => {
            let (role, plan) = (lookup::find(known, &name)?, Plan::for_role(policy));
            let alone = warm_up(role.name(), [role], &value)?;
            let listeners = match confinement {
                Confinement::Full => {
                    sandbox::check_room(&plan.policy)?;
                    let mut machine = Machine::enter(&alone, &plan, &closing.site, &mut layers)?;
                    machine.furnish(&alone, &plan, &closing.site, None, &mut layers)?;
                    closing.close(&alone, &plan, machine, None, &mut layers)?
                }
                Confinement::Audit => closing.audit(&alone, &plan)?,
                Confinement::None => Vec::new(),
            };
            (listeners, Work::Role(role, link))
        }
        Task::Program { invocation, plan, is_audit: true } => {
            keeper::fork_program(&alone, false)?;
            (closing.audit(&alone, &plan)?, execute(invocation, link))
        }
        Task::Program { invocation, plan, is_audit: false } => {
            let mut machine = Machine::enter(&alone, &plan, &closing.site, &mut layers)?;
            keeper::fork_program(&alone, layers.has(Layer::PidNamespace))?;
            let furniture = Furniture {
                directory: Path::new(
                    invocation.directory.as_ref().unwrap_or(&closing.site.directory),
                ),
                streams: &invocation.given_streams(),
                account: &invocation.account,
            };
            machine.furnish(&alone, &plan, &closing.site, Some(furniture), &mut layers)?;
            // The broker chooses who answers this program's listener, and could let any call through.
            if closing.site.declared.is_some() {
                sandbox::seal_broker(&mut layers)?;
            }
            (closing.close(&alone, &plan, machine, None, &mut layers)?, execute(invocation, link))
        }
        Task::Zygote { roles } => {
            let find = |(name, policy)| Ok((lookup::find(known, &name)?, Plan::for_role(policy)));
            let roles = roles.into_iter().map(find).collect::<Result<Vec<_>, String>>()?;
            let alone = warm_up("zygote", roles.iter().map(|(role, _)| *role), &value)?;
            let (server, machine) = ForkServer::confine(alone, roles, &closing.site, &mut layers)?;
            (Vec::new(), Work::Other(Box::new(|| server.serve(machine, link))))
        }
        Task::Forked => return Err("only a child of a zygote can take these orders".into()),
    };
    Ok(Confined { layers, listeners, work })
}

/// Becomes the program, or tells the parent why that failed.
fn execute<'a>(invocation: Invocation, link: End) -> Work<'a> {
    Work::Other(Box::new(|| {
        let link = Unconnected::<executing::Program>::new(link).open()?;
        Ok(link.failed(invocation.execute().raw_os_error().unwrap_or(libc::EINVAL))?)
    }))
}

/// A child of the launcher is outside the lockdown, so it takes no orders that would leave it unconfined.
fn check_launched(known: &[&dyn AnyRole], orders: &Orders) -> Result<(), SetupError> {
    let is_fit = |name, policy| {
        let role = lookup::find(known, name)?;
        Ok::<_, String>(!role.has_warm_up() && !sandbox::is_beyond_a_lockdown(policy))
    };
    let is_confined = match &orders.task {
        Task::Role { name, policy, confinement } => {
            *confinement == Confinement::Full && is_fit(name, policy)?
        }
        Task::Program { plan, is_audit, .. } => !is_audit && plan.is_program(),
        Task::Zygote { roles } => roles
            .iter()
            .try_fold(true, |all, (name, policy)| is_fit(name, policy).map(|it| all && it))?,
        Task::Forked => false,
    };
    if is_confined && matches!(orders.surroundings.site.namespaces, Namespaces::Entered) {
        return Ok(());
    }
    Err("it would get more than the lockdown allows, such as a call that the lockdown forbids"
        .into())
}

/// What a child keeps of its surroundings, for closing its sandbox.
pub(super) struct Closing {
    site: Site,
    warden: Option<Unchecked>,
    locale: Option<CString>,
}

impl Closing {
    /// Closes the sandbox and puts it in its warden's care. Returns the listeners of its relays.
    pub(super) fn close(
        self,
        alone: &SingleThreaded,
        plan: &Plan,
        mut machine: Machine,
        ready: Option<&sandbox::Filter>,
        layers: &mut Layers,
    ) -> Result<Vec<OwnedFd>, SetupError> {
        let socket = self.warden.ok_or("it was given no warden")?.0.into();
        let relays = machine.listeners.drain(..).map(OwnedFd::from).collect();
        let listener = machine.seal(plan, ready, layers)?;
        let Machine { view, footing, scratch: mounted_scratch, .. } = machine;
        let scratch = self.site.scratch.filter(|_| mounted_scratch.is_none());
        let ward = Ward { plan: plan.clone(), footing, view, scratch, mounted_scratch, listener };
        ward.send(socket)?;
        sandbox::limit_descriptors(plan)?;
        self.locale.iter().for_each(|locale| alone.set_locale(locale));
        Ok(relays)
    }

    /// Has every call that a policy could block go to the listener that is returned, and blocks none.
    fn audit(self, alone: &SingleThreaded, plan: &Plan) -> io::Result<Vec<OwnedFd>> {
        self.locale.iter().for_each(|locale| alone.set_locale(locale));
        Ok(vec![sandbox::audit(alone, plan, &self.site)?])
    }
}

/// Leaves the parent's terminal, streams, environment and cgroup behind.
pub(super) fn detach_from_parent(
    alone: &SingleThreaded,
    orders: Orders,
    layers: &mut Layers,
) -> io::Result<(Task, End, Closing)> {
    let Orders { task, link, surroundings: given, .. } = orders;
    alone.replace_environment(&given.environment);
    setsid()?;
    dup2_stdout(&given.output)?;
    dup2_stderr(&given.output)?;
    given.umask.into_iter().for_each(|mask| _ = umask(Mode::from_bits_truncate(mask)));
    if let Some(mut processes) = given.cgroup {
        let joined = processes.write_all(b"0");
        layers
            .record(Layer::Cgroup, joined.map_err(|error| format!("it cannot be joined: {error}")));
    }
    // A program has no code of ours to report with.
    if matches!(task, Task::Role { .. } | Task::Forked) {
        report::report_to(given.report.into(), given.wants_backtrace);
    }
    Ok((task, link, Closing { site: given.site, warden: given.warden, locale: given.locale }))
}

fn warm_up<'a>(
    name: &str,
    roles: impl IntoIterator<Item = &'a dyn AnyRole>,
    value: &EncodedValue,
) -> Result<SingleThreaded, SetupError> {
    prctl::set_name(&CString::new(name)?)?;
    for role in roles {
        role.run_warm_up(value)?;
    }
    alone("a warm-up left a thread running, which the sandbox could not confine")
}

fn alone(otherwise: &str) -> Result<SingleThreaded, SetupError> {
    let deadline = Deadline::after(THREAD_EXIT);
    loop {
        match SingleThreaded::check()? {
            Ok(alone) => return Ok(alone),
            Err(_) if deadline.has_passed() => return Err(otherwise.into()),
            Err(_) => thread::sleep(THREAD_EXIT_POLL),
        }
    }
}

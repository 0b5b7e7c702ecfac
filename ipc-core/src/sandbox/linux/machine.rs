//! Gives the calling process the surroundings of its plan: namespaces, a view, and Landlock's rules.
//!
//! [`Machine::seal`] then closes the sandbox.

use std::ffi::OsString;
use std::net::TcpListener;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::sched::{CloneFlags, unshare};
use nix::sys::socket::{AddressFamily, SockaddrLike, SockaddrStorage, getsockname};
use nix::unistd::{getegid, geteuid, getgid, getpid, getuid};
use serde::{Deserialize, Serialize};

use super::isolation::{self, add_namespace};
use super::loopback::{self, Server};
use super::mounts::{self, Proc};
use super::plan::{Files, Footing, Plan};
use super::view::{Scratch, View};
use super::{IN_FORCE, INIT, ruleset, seal};
use crate::sandbox::policy::{Grant, Resource};
use crate::sandbox::{Layer, Layers, Policy};
use crate::sys::arguments::path_arguments;
use crate::sys::namespace::Identity;
use crate::sys::process::SingleThreaded;
use crate::sys::{self, capabilities, host};

/// The version of Landlock from which it governs connecting to a Unix socket by its path.
const GOVERNS_SOCKETS: u32 = 9;

/// How a child comes by namespaces in which it can mount.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Namespaces {
    /// It was started in them.
    Entered,
    /// It has a warm-up, and tries after that.
    ToTry,
    /// It has none, for this reason.
    Refused(String),
}

/// What the parent tells a child about the place for its view.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Site {
    pub namespaces: Namespaces,
    pub identity: Identity,
    /// The directory that holds its scratch space if it cannot mount. It may not exist yet.
    pub scratch: Option<OsString>,
    /// The parent's working directory.
    pub directory: OsString,
    /// The only paths that it may write, under a lockdown. This never comes from the parent.
    #[serde(skip)]
    pub declared: Option<Vec<PathBuf>>,
}

/// What a program has that a role lacks.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Furniture<'a> {
    pub directory: &'a Path,
    pub streams: &'a [BorrowedFd<'a>],
    /// The lines of `/etc/passwd` and `/etc/group`, without the home directory and the shell.
    pub account: &'a [String; 2],
}

#[derive(Debug)]
pub(crate) struct Machine {
    pub view: View,
    pub footing: Footing,
    /// The root of a scratch space that is mounted.
    pub scratch: Option<OwnedFd>,
    /// One for each of the policy's [`Server`]s.
    pub listeners: Vec<TcpListener>,
    /// Its user namespace holds no other sandbox.
    pub(super) has_own_user: bool,
}

impl Machine {
    /// Enters the namespaces. A keeper's next child is then the init of the PID namespace.
    pub(crate) fn enter(
        alone: &SingleThreaded,
        plan: &Plan,
        site: &Site,
        layers: &mut Layers,
    ) -> io::Result<Self> {
        let entered = match &site.namespaces {
            _ if !plan.has_view() => isolation::enter_user_namespace()?,
            Namespaces::Entered => Ok(isolation::complete_mapped(&site.identity)?),
            Namespaces::ToTry => isolation::enter_mapped(alone, &site.identity)?,
            Namespaces::Refused(reason) => Err(reason.clone()),
        };
        let has_own_user = entered.is_ok();
        if plan.has_view() {
            layers.record(Layer::View, entered.clone().or(Err(isolation::NEEDS_USER_NAMESPACE)));
        }
        layers.record(Layer::UserNamespace, entered);
        if !plan.policy.has(Grant::Network) {
            layers.record(Layer::NetworkNamespace, add_namespace(CloneFlags::CLONE_NEWNET)?);
        }
        if plan.is_program() {
            layers.record(Layer::PidNamespace, add_namespace(CloneFlags::CLONE_NEWPID)?);
        }
        let files = match () {
            () if !plan.has_view() => Files::None,
            () if has_own_user => Files::Mounted,
            () if !plan.is_program() && can_be_answered(alone) => Files::Answered,
            () if plan.is_program() || plan.needs_paths() || plan.needs_scratch() => Files::Guarded,
            () => Files::None,
        };
        let footing = Footing {
            files,
            has_listener: true,
            has_own_network: files == Files::Mounted && layers.has(Layer::NetworkNamespace),
            has_own_sockets: false,
            has_own_processes: layers.has(Layer::PidNamespace),
            landlock: host::landlock_version(),
            own_pid: Some(getpid()),
        };
        Ok(Self {
            view: View::default(),
            footing,
            scratch: None,
            listeners: Vec::new(),
            has_own_user,
        })
    }

    /// Gives a role, or a keeper's program, its view and its Landlock rules.
    pub(crate) fn furnish(
        &mut self,
        alone: &SingleThreaded,
        plan: &Plan,
        site: &Site,
        furniture: Option<Furniture<'_>>,
        layers: &mut Layers,
    ) -> io::Result<()> {
        let servers = Server::all_of(&plan.policy)?;
        if plan.policy.has(Grant::Dns) || !servers.is_empty() {
            alone.resolve_without_modules();
        }
        self.check_enforceable(plan, &servers, layers)?;
        self.footing.own_pid = Some(getpid());
        self.look_up(plan, site, furniture.map_or(site.directory.as_ref(), |it| it.directory))?;
        let streams = furniture.map_or(&[][..], |it| it.streams);
        if self.footing.files == Files::Mounted {
            self.add_network(plan, &servers, streams)?;
            furniture.iter().for_each(|it| self.add_account(it.account));
            self.mount(plan)?;
        } else if !plan.has_view() {
            layers.record(Layer::EmptyRoot, isolation::empty_root(alone)?);
        }
        capabilities::drop_bounding_set();
        alone.set_variables(&self.view.variables);
        let outcome = ruleset::restrict_child(plan, &self.view, self.footing, streams, &servers)?;
        layers.record(Layer::Landlock, outcome);
        check_paths_are_guarded(plan, layers)
    }

    fn check_enforceable(
        &self,
        plan: &Plan,
        servers: &[Server],
        layers: &Layers,
    ) -> io::Result<()> {
        let part = if !servers.is_empty() && !self.footing.has_own_network {
            "connect"
        } else if self.footing.files == Files::Guarded && plan.policy.hidden().next().is_some() {
            "hide"
        } else {
            return Ok(());
        };
        let (layer, reason) = layers
            .missing()
            .next()
            .map(|(it, why)| (it.to_string(), why.to_string()))
            .unwrap_or_default();
        Err(io::Error::other(format!(
            "`{part}` cannot be enforced without the {layer} layer: {reason}"
        )))
    }

    fn look_up(&mut self, plan: &Plan, site: &Site, directory: &Path) -> io::Result<()> {
        let made = site.scratch.as_deref().map(Path::new);
        let scratch = match (self.footing.files, made) {
            (Files::None, _) => return Ok(()),
            (Files::Mounted, _) | (Files::Answered, Some(_)) => Scratch::Own,
            (Files::Guarded, Some(path)) if path.exists() => Scratch::Directory(path),
            (Files::Guarded | Files::Answered, _) => Scratch::None,
        };
        self.view = View::of(plan, scratch, site.directory.as_ref(), directory)?;
        if self.footing.files == Files::Guarded && plan.is_program() && plan.is_tolerant() {
            let variables = super::public::WITHOUT_SETTINGS.iter();
            self.view.variables.extend(variables.map(|&(name, value)| (name.into(), value.into())));
        }
        let Some(declared) = &site.declared else { return Ok(()) };
        let is_declared = |path: &Path| {
            declared.iter().any(|it| path.starts_with(it))
                || super::public::SINKS.iter().any(|it| path == *it)
        };
        match self.view.written().find(|path| !is_declared(path)) {
            Some(path) => Err(io::Error::other(super::undeclared(path))),
            None => Ok(()),
        }
    }

    fn add_network(
        &mut self,
        plan: &Plan,
        servers: &[Server],
        streams: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        // A socket stays in the host's namespace when it is handed in, and can be connected anew.
        if streams.iter().any(|&stream| is_an_internet_socket(stream)) {
            if !servers.is_empty() {
                return Err(io::Error::other(
                    "`connect` cannot be enforced with a network socket as a stream",
                ));
            }
            self.footing.has_own_network = false;
        }
        self.footing.has_own_sockets =
            self.footing.landlock >= GOVERNS_SOCKETS || !self.view.reaches_services();
        let mut hosts = loopback::local_hosts();
        if self.footing.has_own_network && (plan.is_program() || !servers.is_empty()) {
            (hosts, self.listeners) = loopback::set_up(servers)?;
        }
        if plan.is_program() || !servers.is_empty() {
            self.view.add_text("/etc/hosts", hosts, !servers.is_empty());
        }
        Ok(())
    }

    fn add_account(&mut self, [user, group]: &[String; 2]) {
        let home = self.view.variables.iter().find(|(name, _)| name == "HOME");
        let home = home.map_or("/".into(), |(_, path)| path.to_string_lossy().into_owned());
        let line = |start: &str, end: String| {
            if start.is_empty() { String::new() } else { format!("{start}{end}\n") }
        };
        self.view.add_text("/etc/passwd", line(user, format!("::{home}:/bin/sh")), false);
        self.view.add_text("/etc/group", line(group, ":".into()), false);
    }

    fn mount(&mut self, plan: &Plan) -> io::Result<()> {
        let has_own_processes = self.footing.has_own_processes;
        let proc = if plan.is_program() { Proc::Program { has_own_processes } } else { Proc::Role };
        if plan.is_program() && !has_own_processes {
            // The keeper then needs the host's `/proc` to find what the program has left.
            unshare(CloneFlags::CLONE_NEWNS)?;
        }
        let memory = plan.policy.limit_on(Resource::Memory);
        self.scratch = Some(mounts::enter(&self.view, getpid(), proc, memory)?);
        Ok(())
    }

    /// Applies the layers that a zygote can apply once for all its children.
    pub(crate) fn for_zygote(
        alone: &SingleThreaded,
        plans: &[Plan],
        site: &Site,
        layers: &mut Layers,
    ) -> io::Result<Self> {
        // All tolerant roles that a zygote takes have the same view, and no other has any.
        let has_view = plans.iter().any(Plan::has_view);
        let plan = Plan::for_role(if has_view { Policy::tolerant() } else { Policy::baseline() });
        let mut machine = Self::enter(alone, &plan, site, layers)?;
        layers.record(Layer::PidNamespace, isolation::try_pid_namespace(alone)?);
        let listener = seal::try_listener(alone);
        let footing = &mut machine.footing;
        (footing.has_listener, footing.has_own_processes) =
            (listener.is_ok(), layers.has(Layer::PidNamespace));
        (footing.own_pid, machine.has_own_user) =
            (footing.has_own_processes.then_some(INIT), false);
        layers.record(Layer::Listener, listener);

        machine.look_up(&plan, site, site.directory.as_ref())?;
        if machine.footing.files == Files::Mounted {
            mounts::enter_shared(&machine.view, INIT)?;
            capabilities::drop_bounding_set();
            // Each child applies Landlock itself, once it has mounted.
            return Ok(machine);
        }
        layers.record(Layer::EmptyRoot, isolation::empty_root(alone)?);
        capabilities::drop_bounding_set();
        let outcome = ruleset::restrict_child(&plan, &View::default(), machine.footing, &[], &[])?;
        layers.record(Layer::Landlock, outcome);
        plans.iter().try_for_each(|plan| check_paths_are_guarded(plan, layers))?;
        Ok(machine)
    }

    /// Sets the variables that a zygote's child has beside those from its parent.
    pub(crate) fn set_variables(&mut self, alone: &SingleThreaded) {
        let is_granted = |name: &OsString| name == "HOME" && std::env::var_os(name).is_some();
        self.view.variables.retain(|(name, _)| !is_granted(name));
        alone.set_variables(&self.view.variables);
    }

    /// Completes a zygote's machine for one of its children.
    pub(crate) fn furnish_fork(&mut self, plan: &Plan, layers: &mut Layers) -> io::Result<()> {
        self.footing.own_pid = Some(getpid());
        if !plan.has_view() {
            self.view = View::default();
        }
        if self.footing.files != Files::Mounted {
            return Ok(());
        }
        if plan.has_view() {
            self.scratch =
                Some(mounts::complete(&self.view, plan.policy.limit_on(Resource::Memory))?);
        } else {
            mounts::leave_shared()?;
            layers.record(Layer::EmptyRoot, IN_FORCE);
        }
        let outcome = ruleset::restrict_child(plan, &self.view, self.footing, &[], &[])?;
        layers.record(Layer::Landlock, outcome);
        check_paths_are_guarded(plan, layers)
    }
}

/// Fails if the plan can reach the user's paths, and `layers` lack the one that decides which.
fn check_paths_are_guarded(plan: &Plan, layers: &Layers) -> io::Result<()> {
    let mut allowed = plan.policy.allowed_by_name().filter_map(sys::syscall_numbered);
    let allows_a_call_on_paths = allowed.any(|call| !path_arguments(call).is_empty());
    let is_walled_in = layers.has(Layer::EmptyRoot) || layers.has(Layer::View);
    let who = match () {
        () if plan.is_program() => "a command",
        () if plan.needs_paths() || plan.needs_scratch() => "a policy with paths",
        () if allows_a_call_on_paths && !is_walled_in => "a policy with paths",
        () => return Ok(()),
    };
    match layers.missing().find(|&(layer, _)| layer == Layer::Landlock) {
        Some((_, reason)) => Err(io::Error::other(format!("{who} needs Landlock, and {reason}"))),
        None => Ok(()),
    }
}

/// Whether a warden will be able to hear this process's calls, and to reach its memory.
fn can_be_answered(alone: &SingleThreaded) -> bool {
    let yama = fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let reach_own_memory = || {
        let mut nothing = [io::IoSliceMut::new(&mut [])];
        nix::sys::uio::process_vm_readv(getpid(), &mut nothing, &[]).map(drop)
    };
    (getuid(), getgid()) == (geteuid(), getegid())
        && !matches!(yama.first(), Some(b'2'..))
        && reach_own_memory().is_ok()
        && seal::try_listener(alone).is_ok()
}

fn is_an_internet_socket(stream: BorrowedFd<'_>) -> bool {
    let address = getsockname::<SockaddrStorage>(std::os::fd::AsRawFd::as_raw_fd(&stream));
    matches!(
        address.ok().and_then(|it| it.family()),
        Some(AddressFamily::Inet | AddressFamily::Inet6)
    )
}

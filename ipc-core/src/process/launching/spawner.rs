//! Decides how roles run: as processes, as forks of a zygote, or as threads.

use std::path::PathBuf;

use crate::process::launching::thread;
use crate::process::{AnyRole, Child, EncodedValue, Role, SpawnError};
use crate::sandbox::Policy;
use crate::{Start, Transport, Unconnected, link_over};

/// Starts roles, and holds the options for that.
///
/// ```
/// use ipc_core::process::Spawner;
/// use ipc_core::sandbox::Policy;
/// use ipc_core::{Function, Role};
///
/// static READ: Role<Function<String, bool>> =
///     Role::function("read", |path| std::fs::read(path).is_ok());
/// ipc_core::register!(READ);
///
/// // This policy is known only at run time, so it goes on the spawner and not on the role.
/// let directory = std::env::current_dir()?;
/// let spawner = Spawner::default().policy(Policy::tolerant().read(directory));
/// let (_child, read) = spawner.spawn(&READ)?;
/// assert!(read.call("Cargo.toml".into()).wait()?);
/// assert!(!read.call("/etc/passwd".into()).wait()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The default runs each role in a sandboxed process, so without the `multi-process` feature its
/// spawns fail. Clones of a spawner share its [zygote](Self::zygote).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Spawner {
    mode: Mode,
    transport: Transport,
    pub(in crate::process) options: Options,
}

#[derive(Debug, Clone, Default)]
enum Mode {
    Threads,
    #[default]
    Exec,
    #[cfg(linux_processes)]
    Zygote(std::sync::Arc<crate::process::platform::Zygote>),
    #[cfg(linux_processes)]
    Forks(std::sync::Arc<crate::process::platform::Forks>),
}

/// A thread heeds only the value.
#[derive(Debug, Clone, Default)]
pub(in crate::process) struct Options {
    pub is_strict: bool,
    pub confinement: Confinement,
    pub policy: Option<Policy>,
    pub executable: Option<PathBuf>,
    pub cgroup: Option<PathBuf>,
    pub warm_up_value: EncodedValue,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, crate::Message)]
pub(in crate::process) enum Confinement {
    #[default]
    Full,
    Audit,
    /// For the doctor's controls. No public option gives it.
    None,
}

impl Spawner {
    /// Runs each role in a sandboxed process, by executing this program again.
    #[cfg(feature = "multi-process")]
    pub fn processes() -> Self {
        Self::default()
    }

    /// Like the default, for one role that is started again and again.
    pub(in crate::process) fn for_many_children() -> Self {
        #[cfg(linux_processes)]
        return Self {
            mode: Mode::Forks(crate::process::platform::Forks::new().into()),
            ..Self::default()
        };
        #[cfg(not(linux_processes))]
        Self::default()
    }

    /// Runs each role on a thread, **with no sandbox**. The protocol is still checked, and the
    /// options about processes have no effect.
    pub fn unsandboxed() -> Self {
        Self { mode: Mode::Threads, ..Self::default() }
    }

    /// Makes any missing layer an error. Otherwise one that only stands behind another is a warning on
    /// stderr.
    pub fn strict(mut self, is_strict: bool) -> Self {
        self.options.is_strict = is_strict;
        self
    }

    /// For development: runs children **with no sandbox**, and prints on stderr the narrowest policy
    /// for what each did. [`Child::audited_policy`] gives it too.
    ///
    /// A call that the policy will answer with an error gets that error here as well. Audit sees only
    /// what runs, so give the child input that reaches all its work, and never input that you distrust.
    pub fn audit(mut self, is_audit: bool) -> Self {
        self.options.confinement = if is_audit { Confinement::Audit } else { Confinement::Full };
        self
    }

    /// Sets the transport of each role's link. The default is [`Transport::Auto`].
    pub fn transport(self, transport: Transport) -> Self {
        Self { transport, ..self }
    }

    /// Uses this policy in place of each role's own, for rights known only at run time.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.options.policy = Some(policy);
        self
    }

    /// What [`policy`](Self::policy) has set, if anything.
    pub fn given_policy(&self) -> Option<&Policy> {
        self.options.policy.as_ref()
    }

    /// Gives `value` to the warm-up of each role that has [`Role::warm_up_with`]. It may take 8 MiB.
    pub fn warm_up_value(mut self, value: impl serde::Serialize) -> Self {
        self.options.warm_up_value = EncodedValue::new(&value);
        self
    }

    /// Runs roles in another program, for a host that does not own `main`. That program links
    /// the roles if they are registered, and otherwise calls [`dispatch`](crate::dispatch).
    pub fn executable(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.executable = Some(path.into());
        self
    }

    /// Puts each child in a cgroup of its own, so that the kernel keeps its limits on memory and
    /// tasks exactly.
    ///
    /// `directory` is a cgroup v2 that is delegated to this user and holds no process itself.
    pub fn cgroup(mut self, directory: impl Into<PathBuf>) -> Self {
        self.options.cgroup = Some(directory.into());
        self
    }

    /// Starts a zygote, and returns a spawner that forks these roles from it, and no others.
    ///
    /// A *zygote* is a sandboxed process that has run the roles' warm-ups and does nothing but fork. A fork
    /// is faster than executing the program, shares what the warm-ups loaded, and gets a PID namespace of its
    /// own. A zygote that dies is started again, within the default [`RestartLimit`](crate::process::RestartLimit).
    ///
    /// The roles' policies are fixed now, and a role whose policy differs later is refused. A spawner of
    /// threads is returned as it is. macOS and Windows have no zygote, and execute each role.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn), or if a role's policy grants a path or the network.
    #[cfg_attr(not(linux_processes), expect(unused_variables))]
    pub fn zygote(self, roles: &[&dyn AnyRole]) -> Result<Self, SpawnError> {
        #[cfg(linux_processes)]
        if !matches!(self.mode, Mode::Threads) && self.options.confinement == Confinement::Full {
            let zygote = crate::process::platform::Zygote::start(roles, &self.options)?;
            return Ok(Self { mode: Mode::Zygote(zygote.into()), ..self });
        }
        Ok(self)
    }

    /// This spawner's latest zygote, if it has one.
    pub fn zygote_child(&self) -> Option<Child> {
        #[cfg(linux_processes)]
        if let Mode::Zygote(zygote) = &self.mode {
            return zygote.child().ok();
        }
        None
    }

    /// The paths that a child of `role` is given or denied by name. `None` if it has no files, or all.
    #[cfg_attr(not(feature = "multi-process"), expect(unused_variables))]
    pub(in crate::process) fn paths_of(&self, role: &dyn AnyRole) -> Option<Vec<PathBuf>> {
        #[cfg(feature = "multi-process")]
        if !matches!(self.mode, Mode::Threads) {
            return self.options.policy_of(role).paths_that_may_change();
        }
        None
    }

    /// Starts `role`, and returns the other side of its link once the child is confined.
    ///
    /// # Errors
    /// If the role is neither registered nor dispatched, its warm-up fails, or its sandbox cannot be set
    /// up. None of the role has then run. It also fails if this process is short of descriptors or threads.
    /// [`SpawnError`] says which.
    pub fn spawn<E: Start>(&self, role: &Role<E>) -> Result<(Child, E::Peer), SpawnError> {
        let (theirs, ours) = link_over::<E>(self.transport)?;
        let endpoint = ours.open_with(role.size_limit)?;
        let mut child = self.spawn_on(role, theirs)?;
        child.tie_to(&endpoint);
        Ok((child, endpoint))
    }

    /// Starts `role` on a link whose other end may be anywhere, such as in another child.
    ///
    /// Keep the [`Child`] for as long as the role should run.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn).
    pub fn spawn_on<E: Start>(
        &self,
        role: &Role<E>,
        link: Unconnected<E>,
    ) -> Result<Child, SpawnError> {
        match &self.mode {
            Mode::Threads => thread::spawn(*role, link, self.options.warm_up_value.clone()),
            #[cfg(not(feature = "multi-process"))]
            Mode::Exec => Err(SpawnError::NoProcesses(role.name())),
            #[cfg(feature = "multi-process")]
            Mode::Exec => crate::process::platform::exec_role(role, link.end, &self.options),
            #[cfg(linux_processes)]
            Mode::Zygote(zygote) => zygote.fork(role, link.end, &self.options),
            #[cfg(linux_processes)]
            Mode::Forks(forks) => forks.spawn(role, link.end, &self.options),
        }
    }
}

#[cfg(feature = "multi-process")]
impl Options {
    pub(in crate::process) fn policy_of(&self, role: &dyn AnyRole) -> Policy {
        role.complete(self.policy.clone().unwrap_or_else(role.declared_policy()))
    }
}

#[cfg(feature = "multi-process")]
impl Spawner {
    /// Keeps only where children come from and where they go.
    pub(super) fn for_doctor(&self) -> Self {
        let Options { executable, cgroup, .. } = self.options.clone();
        Self { options: Options { executable, cgroup, ..Options::default() }, ..Self::processes() }
    }

    pub(super) fn unconfined(mut self) -> Self {
        (self.options.confinement, self.options.cgroup) = (Confinement::None, None);
        self
    }
}

//! Restarts a role, but not for ever.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::Start;
use crate::process::{AnyRole, Child, Role, SpawnError, Spawner};

/// Allows some number of restarts within a sliding window. The default is 5 in 60 s.
#[derive(Debug, Clone)]
pub struct RestartLimit {
    count: usize,
    window: Duration,
    recent: VecDeque<Instant>,
}

impl Default for RestartLimit {
    fn default() -> Self {
        Self::new(5, Duration::from_secs(60))
    }
}

impl RestartLimit {
    /// Allows `count` restarts within any `window`.
    pub fn new(count: usize, window: Duration) -> Self {
        Self { count, window, recent: VecDeque::new() }
    }

    /// Counts a restart at `now`, unless that would be one too many.
    #[must_use]
    pub fn admit(&mut self, now: Instant) -> bool {
        self.recent.retain(|&then| now.duration_since(then) < self.window);
        let is_admitted = self.recent.len() < self.count;
        self.recent.extend(is_admitted.then_some(now));
        is_admitted
    }

    pub(in crate::process) fn admit_now(&mut self, role: &'static str) -> Result<(), SpawnError> {
        if !self.admit(Instant::now()) {
            let error = SpawnError::RestartLimit(role, self.count, self.window);
            #[cfg(feature = "tracing")]
            tracing::warn!(target: "ipc_core", role, "{error}");
            return Err(error);
        }
        #[cfg(feature = "tracing")]
        tracing::info!(target: "ipc_core", role, "restarting a child");
        Ok(())
    }
}

/// Keeps one child of a role, and replaces it on request within a [`RestartLimit`].
///
/// ```
/// use std::time::Duration;
///
/// use ipc_core::process::{RestartLimit, SpawnError, Spawner, Supervisor};
/// use ipc_core::{Function, Role};
///
/// static FLAKY: Role<Function<(), ()>> = Role::function("flaky", |()| std::process::abort());
/// ipc_core::register!(FLAKY);
///
/// let limit = RestartLimit::new(2, Duration::from_secs(3600));
/// let mut supervisor = Supervisor::new(&Spawner::default(), &FLAKY).limit(limit);
/// let error = loop {
///     match supervisor.spawn() {
///         Ok((_child, flaky)) => assert!(flaky.call(()).wait().is_err()),
///         Err(error) => break error,
///     }
/// };
/// assert!(matches!(error, SpawnError::RestartLimit("flaky", 2, _)));
/// ```
///
/// It does not watch the child. Call [`spawn`](Self::spawn) again when the link fails, and send the new
/// child whatever state it needs.
#[derive(Debug)]
pub struct Supervisor<E: Start> {
    spawner: Spawner,
    role: Role<E>,
    limit: RestartLimit,
    child: Option<Child>,
    has_started: bool,
}

impl<E: Start> Supervisor<E> {
    /// A supervisor with the default limit. It starts nothing until [`spawn`](Self::spawn).
    pub fn new(spawner: &Spawner, role: &Role<E>) -> Self {
        Self {
            spawner: spawner.clone(),
            role: *role,
            limit: RestartLimit::default(),
            child: None,
            has_started: false,
        }
    }

    /// Sets the limit on restarts.
    #[must_use]
    pub fn limit(self, limit: RestartLimit) -> Self {
        Self { limit, ..self }
    }

    /// Kills the present child, if there is one, and starts another.
    ///
    /// Every call but the first counts against the limit.
    ///
    /// # Errors
    /// [`SpawnError::RestartLimit`] past the limit, and otherwise as for [`Spawner::spawn`].
    pub fn spawn(&mut self) -> Result<(Child, E::Peer), SpawnError> {
        if let Some(child) = &self.child {
            child.kill();
        }
        if std::mem::replace(&mut self.has_started, true) {
            self.limit.admit_now(self.role.name())?;
        }
        let (child, endpoint) = self.spawner.spawn(&self.role)?;
        self.child = Some(child.clone());
        Ok((child, endpoint))
    }

    /// The latest child, running or not.
    pub fn child(&self) -> Option<&Child> {
        self.child.as_ref()
    }
}

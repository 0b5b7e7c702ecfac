//! One sandboxed function or type: its role, its options, and the pool that runs a function.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::time::Duration;

use super::Callee;
use super::caller::{Write, is_harmless};
use crate::process::{AnyRole, Failure, Outcome, Pool, Role, SpawnError, Spawner, WarmUpValue};
use crate::sandbox::Policy;
use crate::wire::codec::Decode;

/// Long enough for heavy work in a debug build, and short enough to notice a hang.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The default number of workers for a blocking function. Its callers' threads have already set how
/// much runs at once, so this only keeps a crowd of them from exhausting the machine.
const FOR_THREADS: usize = 64;

/// The same for each core, for an `async fn`. It keeps the cores busy while some children start or wait.
#[cfg(feature = "tokio")]
const FOR_TASKS: usize = 2;

/// The static behind a `#[sandboxed]` function or `impl` block.
#[derive(Debug)]
pub struct Item {
    pub(super) role: Role<Callee>,
    pub(super) timeout: fn() -> Duration,
    spawner: Option<fn() -> Spawner>,
    max_workers: Option<fn() -> usize>,
    is_reused: bool,
    /// With the timeout. `None` if it may have no worker.
    pool: OnceLock<Option<(Pool<Callee>, Duration)>>,
}

#[expect(missing_docs, reason = "these are the attribute's options")]
impl Item {
    pub const fn new(
        name: &'static str,
        main: fn(Callee) -> Outcome,
        policy: fn() -> Policy,
        is_reused: bool,
    ) -> Self {
        Self {
            role: Role::new(name, main).policy(policy),
            timeout: || DEFAULT_TIMEOUT,
            spawner: None,
            max_workers: None,
            is_reused,
            pool: OnceLock::new(),
        }
    }

    pub const fn timeout(mut self, timeout: fn() -> Duration) -> Self {
        self.timeout = timeout;
        self
    }

    pub const fn max_size(mut self, bytes: usize) -> Self {
        self.role = self.role.with_max_size(bytes);
        self
    }

    pub const fn max_workers(mut self, count: fn() -> usize) -> Self {
        self.max_workers = Some(count);
        self
    }

    pub const fn warm_up(mut self, warm_up: fn()) -> Self {
        self.role = self.role.warm_up(warm_up);
        self
    }

    pub const fn warm_up_with(mut self, warm_up: fn(&WarmUpValue) -> Outcome) -> Self {
        self.role = self.role.warm_up_with(warm_up);
        self
    }

    pub const fn spawner(mut self, spawner: fn() -> Spawner) -> Self {
        self.spawner = Some(spawner);
        self
    }
}

impl Item {
    /// The role to register.
    pub const fn role(&'static self) -> &'static dyn AnyRole {
        &self.role
    }

    /// Calls the function.
    #[inline]
    pub fn call<T>(&self, write: impl Write, read: Decode<T>) -> Result<T, Failure> {
        let (pool, timeout) = self.pool(|| FOR_THREADS)?;
        let mut lease = pool.lend()?;
        let (outcome, deadline) = lease.worker.call(*timeout, write, read);
        if is_harmless(&outcome) {
            lease.give_back().wait(deadline);
        }
        outcome
    }

    /// Calls the function from a task.
    #[cfg(feature = "tokio")]
    pub async fn call_async<T>(&self, write: impl Write, read: Decode<T>) -> Result<T, Failure> {
        let size = || FOR_TASKS * std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let (pool, timeout) = self.pool(size)?;
        let mut lease = pool.lend_async().await?;
        // A task that is no longer polled would not keep the timeout. This leaves time for encoding.
        lease.worker.child.kill_after(timeout.saturating_add(DEFAULT_TIMEOUT));
        let (outcome, deadline) = lease.worker.call_async(*timeout, write, read).await;
        if is_harmless(&outcome) {
            lease.worker.child.cancel_deadline();
            lease.give_back().wait_async(deadline).await;
        }
        outcome
    }

    pub(super) fn spawner_or(&self, default: fn() -> Spawner) -> Spawner {
        self.spawner.unwrap_or(default)()
    }

    #[inline]
    fn pool(&self, default_size: fn() -> usize) -> Result<&(Pool<Callee>, Duration), SpawnError> {
        let pool = self.pool.get_or_init(|| {
            let size = NonZeroUsize::new(self.max_workers.unwrap_or(default_size)())?;
            let timeout = (self.timeout)();
            let pool = |spawner| Pool::new(&spawner, &self.role, size, timeout);
            let pool = if self.is_reused {
                pool(self.spawner_or(Spawner::default))
            } else {
                pool(self.spawner_or(Spawner::for_many_children)).max_jobs(NonZeroUsize::MIN)
            };
            Some((pool.within_descriptors(self.max_workers.is_none()), timeout))
        });
        let refusal =
            || SpawnError::Setup(self.role.name(), "`max_workers` must be at least 1".into());
        pool.as_ref().ok_or_else(refusal)
    }
}

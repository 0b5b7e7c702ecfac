//! One sandboxed function or type: its role, its options, and the pool that runs a function.

use std::cell::LazyCell;
use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::time::Duration;

use super::super::Callee;
use super::super::call::Call;
use super::conversation::Conversation;
use super::options::{Makes, Options};
use super::residence::{Residence, Visit};
use super::seat::Seat;
use crate::process::declaring::role::Erased;
use crate::process::pooling::blocking::Waiter;
use crate::process::{AnyRole, Failure, Outcome, Pool, Role, SpawnError, Spawner, WarmUpValue};
use crate::sandbox::Policy;

/// Long enough for heavy work in a debug build, and short enough to notice a hang.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The default number of workers for a blocking function. Its callers' threads have already set how
/// much runs at once, so this only keeps a crowd of them from exhausting the machine.
const BLOCKING_WORKERS: usize = 64;

/// The same for each core, for an `async fn` that only computes. It keeps the cores busy while some
/// children start or wait. One that waits for its caller has as many as a blocking function.
const ASYNC_WORKERS_PER_CORE: usize = 2;

/// The static behind a `#[sandboxed]` function or `impl` block.
#[derive(Debug)]
pub struct Item {
    role: Role<Callee>,
    timeout: fn() -> Duration,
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
        is_async: bool,
    ) -> Self {
        Self {
            role: Role::new(name, main).policy(policy).with_runtime(is_async),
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

    /// Waits for a worker, to call the function.
    #[inline]
    pub async fn open(&'static self, options: Options) -> Result<Conversation, Failure> {
        let call = options.call.as_ref();
        call.map_or(Ok(()), Call::check)?;
        let (pool, timeout) = self.pool(|| match options.waiter {
            // The program decides how many iterators it holds, and may need them all at once.
            _ if options.makes == Makes::Items => usize::MAX,
            Waiter::Task if !options.is_lending => {
                ASYNC_WORKERS_PER_CORE
                    * std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
            }
            _ => BLOCKING_WORKERS,
        })?;
        let lease = pool.lend(options.waiter, call, self.spawner_for(&options)).await?;
        let mut conversation = Conversation::new(Seat::Worker(lease), options, *timeout);
        conversation.watch().map(|()| conversation)
    }

    /// Starts the process for an object, to call a constructor.
    pub async fn start(&'static self, options: Options) -> Result<Conversation, Failure> {
        let call = options.call.as_ref();
        call.map_or(Ok(()), Call::check)?;
        let spawner = self
            .spawner_for(&options)
            .map_or_else(|| self.spawner_or(Spawner::default), |own| *own);
        let spawned = options.waiter.run_blocking(move || spawner.spawn(&self.role)).await;
        let timeout = (self.timeout)();
        let residence = Residence::new(spawned.map_err(SpawnError::Io)??, timeout, call.cloned());
        Conversation::new(Seat::Object(Visit::new(residence, None)), options, timeout)
            .entered()
            .await
    }

    fn spawner_or(&self, default: fn() -> Spawner) -> Spawner {
        self.spawner.unwrap_or(default)()
    }

    /// The spawner for a call that has its own, or has rights of its own.
    #[inline]
    fn spawner_for(&self, options: &Options) -> Option<Box<Spawner>> {
        let given = options.call.as_ref().and_then(|call| call.spawner.as_deref());
        let spawner =
            LazyCell::new(|| given.cloned().unwrap_or_else(|| self.spawner_or(Spawner::default)));
        let usual = || spawner.given_policy().cloned().unwrap_or_else(self.role.declared_policy());
        match options.policy(usual) {
            Some(policy) => Some(Box::new(spawner.clone().policy(policy))),
            None => given.cloned().map(Box::new),
        }
    }

    #[inline]
    fn pool(
        &self,
        default_size: impl FnOnce() -> usize,
    ) -> Result<&(Pool<Callee>, Duration), SpawnError> {
        let pool = self.pool.get_or_init(|| {
            let size =
                NonZeroUsize::new(self.max_workers.map_or_else(default_size, |count| count()))?;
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

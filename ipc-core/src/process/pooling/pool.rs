//! A bounded set of children that take jobs one at a time.
//!
//! A worker takes another job only if its last one handed the endpoint back, in the start state and
//! in time. On every other path, a panic or a dropped future included, the worker is killed.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use super::blocking::{Waiter, block};
use super::calls::call::Call;
use super::line::{Bound, Line, Loan};
use super::worker::Worker;
use crate::process::watching::backlog::Backlog;
use crate::process::{AnyRole, Child, Failure, Role, SpawnError, Spawner};
use crate::sys::{Deadline, PerProcess};
use crate::wire::retries;
use crate::{Pending, Result, Start};

/// The longest that a line of jobs stands still before a warning says so.
const MAX_STALL: Duration = Duration::from_secs(15);

/// Runs jobs on a bounded number of children, and replaces any that dies, fails or overruns.
///
/// Threads and tasks may share it, and wait for a worker in the order that they came. Workers start
/// when they are first needed, and all but one end after a few idle seconds. There is no limit on
/// replacements, since bad input would then lock out good input. After a `fork`, the new process starts
/// workers of its own.
///
/// A worker is also replaced once the working directory has changed, or a path in its policy leads
/// to another file.
///
/// Jobs that wait for each other need a worker each. If every worker is held by a thread that asks for
/// another, the last to ask fails as [`Deadlocked`](Failure::Deadlocked). If no worker comes free for
/// any other reason, a warning on stderr says so after half the timeout, or 15 s at most.
///
/// ```
/// use std::time::Duration;
///
/// use ipc_core::process::{Exit, Pool, Spawner};
/// use ipc_core::{Function, Role};
///
/// static INVERT: Role<Function<u32, u32>> = Role::function("invert", |number| 100 / number);
/// ipc_core::register!(INVERT);
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let size = std::thread::available_parallelism()?;
///     let pool = Pool::new(&Spawner::default(), &INVERT, size, Duration::from_secs(30));
///
///     let failure = pool.call(|invert| invert.call(0)).unwrap_err();
///     assert!(matches!(failure.exit(), Some(Exit::Panicked(_))));
///     assert_eq!(pool.call(|invert| invert.call(4))?, 25);
///     Ok(())
/// }
/// ```
pub struct Pool<E: Start> {
    spawner: Spawner,
    role: Role<E>,
    timeout: Duration,
    max_jobs: NonZeroUsize,
    spares: usize,
    bound: Bound,
    line: PerProcess<Line<Box<Worker<E>>>>,
}

impl<E: Start> Pool<E> {
    /// A pool of up to `size` workers. One that takes longer than `timeout` over a job is killed.
    ///
    /// The wait for a free worker does not count against the timeout.
    pub fn new(spawner: &Spawner, role: &Role<E>, size: NonZeroUsize, timeout: Duration) -> Self {
        Self {
            spawner: spawner.clone(),
            role: *role,
            timeout,
            max_jobs: NonZeroUsize::MAX,
            spares: 0,
            bound: Bound { size: size.get(), is_shared: false, stall: MAX_STALL.min(timeout / 2) },
            line: PerProcess::new(),
        }
    }

    /// For a size that nobody chose. It then leaves descriptors for other pools and for the program.
    pub(super) fn within_descriptors(self, is_shared: bool) -> Self {
        Self { bound: Bound { is_shared, ..self.bound }, ..self }
    }

    /// Replaces each worker after this many jobs. By default there is no limit.
    ///
    /// A worker that one input has compromised sees the jobs after it, so set this to one
    /// where jobs belong to different people.
    #[must_use]
    pub fn max_jobs(self, max_jobs: NonZeroUsize) -> Self {
        Self { max_jobs, ..self }
    }

    /// Keeps this many children that have had no job ready from now on, so that neither a job nor
    /// [`take`](Self::take) need wait for a spawn. A thread starts them.
    ///
    /// They count towards the pool's size, so leave room for them beside the workers that jobs use.
    #[must_use]
    pub fn spares(self, count: usize) -> Self {
        let pool = Self { spares: count, ..self };
        pool.start_spares();
        pool
    }

    /// Takes a child that has had no job out of the pool, for a session of any length. It is one of
    /// the [spares](Self::spares) if one is ready.
    ///
    /// # Errors
    /// As for [`Spawner::spawn`].
    pub fn take(&self) -> Result<(Child, E::Peer), SpawnError> {
        let line = self.line();
        let spare = std::iter::from_fn(|| line.take_spare()).find(|it| it.is_fit());
        self.start_spares();
        spare.and_then(|spare| spare.release()).map_or_else(|| self.spawner.spawn(&self.role), Ok)
    }

    /// Makes one call on a worker, and waits for the answer.
    ///
    /// # Errors
    /// If no worker can be spawned, the call fails, or the worker ends or overruns the timeout. That
    /// worker is then killed, and the next job gets a new one.
    pub fn call<T>(&self, call: impl FnOnce(&E::Peer) -> Pending<T>) -> Result<T, Failure> {
        self.run(|endpoint| {
            let (deadline, pending) = (Deadline::after(self.timeout), call(&endpoint));
            Ok((retries::until(deadline, || pending.wait())?, endpoint))
        })
    }

    /// Lends a worker's endpoint to `job`, which returns its result and the endpoint.
    ///
    /// Any error from the job ends the worker, so put an ordinary refusal in `T`.
    ///
    /// # Errors
    /// As for [`call`](Self::call).
    pub fn run<T>(&self, job: impl FnOnce(E::Peer) -> Result<(T, E::Peer)>) -> Result<T, Failure> {
        let mut lease = block(self.lend(Waiter::Thread, None, None))?;
        let (deadline, endpoint) = lease.worker.begin_job(self.timeout);
        match job(endpoint) {
            Ok((value, endpoint)) => {
                lease.end_job(endpoint, deadline).wait(deadline);
                Ok(value)
            }
            Err(error) => Err(lease.worker.child.explain(error)),
        }
    }

    /// Like [`call`](Self::call), without blocking the thread. Dropping the future kills its worker.
    ///
    /// # Errors
    /// As for `call`.
    #[cfg(feature = "tokio")]
    pub async fn call_async<T>(
        &self,
        call: impl FnOnce(&E::Peer) -> Pending<T>,
    ) -> Result<T, Failure> {
        self.run_async(|endpoint| async move {
            let (deadline, pending) = (Deadline::after(self.timeout), call(&endpoint));
            Ok((retries::until_async(deadline, pending).await?, endpoint))
        })
        .await
    }

    /// Like [`run`](Self::run), without blocking the thread. Dropping the future kills its worker.
    ///
    /// # Errors
    /// As for `run`.
    #[cfg(feature = "tokio")]
    pub async fn run_async<T, F>(&self, job: impl FnOnce(E::Peer) -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<(T, E::Peer)>>,
    {
        let mut lease = self.lend(Waiter::Task, None, None).await?;
        let (deadline, endpoint) = lease.worker.begin_job(self.timeout);
        let error = match job(endpoint).await {
            Ok((value, endpoint)) => {
                Waiter::Task.wait_for(lease.end_job(endpoint, deadline), deadline).await;
                return Ok(value);
            }
            Err(error) => error,
        };
        Err(lease.worker.child.explain_async(error).await)
    }

    /// Waits for a place, and starts a worker there if it has none that is fit.
    ///
    /// A job with rights of its own brings the `spawner` that grants them. Its worker takes no other job.
    #[inline]
    pub(super) async fn lend(
        &self,
        waiter: Waiter,
        call: Option<&Call>,
        spawner: Option<Box<Spawner>>,
    ) -> Result<Lease<'_, E>, Failure> {
        let mut loan = self.line().borrow(waiter, call).await?;
        let idle = loan.worker.take_if(|_| spawner.is_none()).filter(|it| it.is_fit());
        let (mut worker, loan) = match idle {
            Some(worker) => (worker, loan),
            None => Box::pin(self.spawn(waiter, spawner, loan)).await?,
        };
        worker.jobs = worker.jobs.saturating_add(1);
        self.start_spares();
        Ok(Lease { worker, loan, refill: Refill(self) })
    }

    /// The place goes along, so the bound holds even if this future is dropped.
    async fn spawn(
        &self,
        waiter: Waiter,
        own: Option<Box<Spawner>>,
        mut loan: Loan<Box<Worker<E>>>,
    ) -> Result<(Box<Worker<E>>, Loan<Box<Worker<E>>>), SpawnError> {
        let jobs = if own.is_some() { usize::MAX } else { 0 };
        let (spawner, role) = (own.map_or_else(|| self.spawner.clone(), |own| *own), self.role);
        let spawn = move || {
            let mut worker = Worker::spawn(&spawner, &role, loan.share.take())?;
            worker.jobs = jobs;
            Ok((worker, loan))
        };
        waiter.run_blocking(spawn).await?
    }

    #[inline]
    fn line(&self) -> Arc<Line<Box<Worker<E>>>> {
        self.line.get(|| Line::new(self.role.name(), self.bound))
    }

    /// If one cannot start, the next job meets that error itself.
    #[inline]
    fn start_spares(&self) {
        let count = self.spares;
        let Some(first) = (count > 0).then(|| self.line().place_for_a_spare(count)).flatten()
        else {
            return;
        };
        let (spawner, role, line) = (self.spawner.clone(), self.role, Arc::downgrade(&self.line()));
        let _ = thread::Builder::new().name("spares".into()).spawn(move || {
            let more = std::iter::from_fn(|| line.upgrade()?.place_for_a_spare(count));
            for mut place in [first].into_iter().chain(more) {
                let Ok(worker) = Worker::spawn(&spawner, &role, place.share.take()) else { return };
                place.worker = Some(worker);
            }
        });
    }
}

impl<E: Start> fmt::Debug for Pool<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("role", &self.role).finish_non_exhaustive()
    }
}

/// A worker that is lent. Unless it is given back, it is killed and then its place is freed.
pub(super) struct Lease<'a, E: Start> {
    pub worker: Box<Worker<E>>,
    loan: Loan<Box<Worker<E>>>,
    refill: Refill<'a, E>,
}

impl<E: Start> Lease<'_, E> {
    /// Keeps the worker for another job, if it may have one.
    #[inline]
    pub(super) fn give_back(self) {
        let Self { worker, mut loan, refill } = self;
        let kept =
            Some(worker).filter(|it| it.jobs < refill.0.max_jobs.get() && it.endpoint.is_some());
        loan.worker = kept.or(loan.worker.take());
        drop((loan, refill));
    }

    /// For a job that any thread may go on with.
    pub(super) fn leave_thread(&mut self) {
        self.loan.leave_thread();
    }

    fn end_job(mut self, endpoint: E::Peer, deadline: Deadline) -> Backlog {
        self.worker.child.cancel_deadline();
        // Past the deadline, a kill may be on its way whatever was cancelled.
        self.worker.endpoint = Some(endpoint).filter(|_| !deadline.has_passed());
        let backlog = self.worker.child.deliver_output();
        self.give_back();
        backlog
    }
}

/// Starts spares when a place has been freed.
struct Refill<'a, E: Start>(&'a Pool<E>);

impl<E: Start> Drop for Refill<'_, E> {
    #[inline]
    fn drop(&mut self) {
        self.0.start_spares();
    }
}

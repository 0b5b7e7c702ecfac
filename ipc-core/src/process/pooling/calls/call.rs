//! Options that are known only when a call is made, and control over it while it runs.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

use parking_lot::Mutex;

use crate::process::{Child, Failure, Spawner, Usage};
use crate::sandbox::Policy;
use crate::wire::lent::Lent;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};

/// Sets the timeout, the policy or the spawner of a [`#[sandboxed]`](macro@crate::sandboxed) call, cancels it, and
/// tells what it used. The function takes it as `&Call`.
///
/// ```
/// use std::time::Duration;
///
/// use ipc_core::process::{Call, Exit};
///
/// #[ipc_core::sandboxed]
/// fn spin(_: &Call) {
///     loop {}
/// }
///
/// # fn main() {
/// let call = Call::new().timeout(Duration::from_millis(100));
/// assert_eq!(spin(&call).unwrap_err().exit(), Some(&Exit::TimedOut));
/// println!("it used {:?}", call.usage());
/// # }
/// ```
///
/// One `Call` may be passed to many calls, such as all those of one request. A clone shares their
/// usage and their cancellation. Inside the sandbox, the parameter is a new `Call` that controls nothing.
#[derive(Debug, Clone, Default)]
pub struct Call {
    pub(super) timeout: Option<Duration>,
    pub(super) policy: Option<Arc<Policy>>,
    pub(super) spawner: Option<Arc<Spawner>>,
    state: Arc<Mutex<State>>,
    usage: Arc<Mutex<Usage>>,
}

#[derive(Debug, Default)]
struct State {
    is_cancelled: bool,
    /// Woken under the lock. So once a [`Watch`] is dropped, its child has been killed or never will be.
    watchers: Vec<Arc<Waker>>,
}

impl Call {
    /// Leaves the function's own options as they are.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives each call this long, in place of the function's `timeout`.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Uses this policy in place of the function's. Each call then gets a process of its own, even with
    /// `reuse`. An object has the policy of its constructor's call, and refuses a method's call with another.
    #[must_use]
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy: Some(Arc::new(policy)), ..self }
    }

    /// Uses this spawner in place of the function's, as a library does whose user chooses one. Each call then gets a
    /// process of its own, and an object keeps that of its constructor's call, as with [`policy`](Self::policy).
    #[must_use]
    pub fn spawner(self, spawner: Spawner) -> Self {
        Self { spawner: Some(Arc::new(spawner)), ..self }
    }

    /// Whether an object whose constructor had the call `first` runs as this one asks.
    pub(super) fn suits(&self, first: Option<&Self>) -> bool {
        let is_first = |spawner| {
            first.and_then(|it| it.spawner.as_ref()).is_some_and(|it| Arc::ptr_eq(it, spawner))
        };
        (self.policy.is_none() || first.is_some_and(|first| first.policy == self.policy))
            && self.spawner.as_ref().is_none_or(is_first)
    }

    /// Fails its calls as [`Cancelled`](Failure::Cancelled): those that run or wait now, and all later ones.
    ///
    /// It does not wait. The process of a call that is running is killed, and an object goes with it. A call
    /// that is in a blocking reader or closure of yours returns once that does.
    pub fn cancel(&self) {
        let mut state = self.state.lock();
        state.is_cancelled = true;
        state.watchers.drain(..).for_each(|waker| waker.wake_by_ref());
    }

    /// What its calls that have ended used: their processor time together, and the highest peak of memory.
    ///
    /// The peak is that of the process, so with `reuse` or an object it may come from an earlier call.
    pub fn usage(&self) -> Usage {
        *self.usage.lock()
    }

    pub(super) fn check(&self) -> Result<(), Failure> {
        if self.state.lock().is_cancelled { Err(Failure::Cancelled) } else { Ok(()) }
    }

    /// Kills `child` on a cancellation.
    pub(super) fn watch_over(&self, child: &Child) -> Result<Watch, Failure> {
        self.watch(Arc::new(Kill(child.clone(), self.usage.clone())).into())
    }

    fn watch(&self, waker: Waker) -> Result<Watch, Failure> {
        let (mut state, waker) = (self.state.lock(), Arc::new(waker));
        if state.is_cancelled {
            return Err(Failure::Cancelled);
        }
        state.watchers.push(waker.clone());
        Ok(Watch { state: self.state.clone(), waker })
    }

    /// Adds what `child` has used since the reading in `last`, and takes a new one.
    pub(super) fn count(&self, child: &Child, last: &mut Usage) {
        let (now, total) = (child.usage(), &mut *self.usage.lock());
        if let Some((then, now)) = last.processor_time.zip(now.processor_time) {
            *total.processor_time.get_or_insert_default() += now.saturating_sub(then);
            last.processor_time = Some(now);
        }
        total.peak_memory = total.peak_memory.max(now.peak_memory);
    }
}

/// The child gets one of its own.
impl Lent<Self> for Call {
    fn write(&self, _: &mut Encoder) -> Result<(), EncodeError> {
        Ok(())
    }

    fn read(_: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        Ok(Self::new())
    }
}

/// A waker that a cancellation wakes, until this is dropped.
pub(super) struct Watch {
    state: Arc<Mutex<State>>,
    waker: Arc<Waker>,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.state.lock().watchers.retain(|other| !Arc::ptr_eq(other, &self.waker));
    }
}

/// Once a child has ended, the system may no longer tell its peak, so this reads that first.
struct Kill(Child, Arc<Mutex<Usage>>);

impl Wake for Kill {
    fn wake(self: Arc<Self>) {
        let Self(child, usage) = &*self;
        let (peak, mut usage) = (child.usage().peak_memory, usage.lock());
        usage.peak_memory = usage.peak_memory.max(peak);
        child.kill();
    }
}

/// Gives the output of `future`, unless `call` is cancelled first.
pub(in crate::process) async fn unless_cancelled<F: Future>(
    call: Option<&Call>,
    future: F,
) -> Result<F::Output, Failure> {
    let (mut future, mut _watch) = (pin!(future), None);
    poll_fn(|task| {
        if let Poll::Ready(output) = future.as_mut().poll(task) {
            return Poll::Ready(Ok(output));
        }
        _watch = call.map(|call| call.watch(task.waker().clone())).transpose()?;
        Poll::Pending
    })
    .await
}

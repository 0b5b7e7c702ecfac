//! The parent's side of an object that lives in a child.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use parking_lot::Mutex;

use super::item::Write;
use super::sandboxed::Caller;
use super::{Item, ReadAnswer, unless_unsent};
use crate::process::semaphore::{Permit, Semaphore};
use crate::process::{Child, Failure, Spawner};
use crate::wire::frame::LinkFrame;
use crate::{Endpoint, Error};

/// What a generated handle holds.
pub struct Object {
    item: &'static Item,
    timeout: Duration,
    child: Child,
    caller: Caller,
    /// Calls go one at a time, so that each has the whole timeout.
    semaphore: Arc<Semaphore>,
    /// The start and the time limit of the last call, unless it was answered.
    unanswered: Mutex<Option<(Instant, Duration)>>,
}

impl Item {
    /// Starts the process for one object. The first call constructs it.
    pub fn start(&'static self) -> Result<Object, Failure> {
        let (child, caller) = self.spawner_or(Spawner::default).spawn(&self.role)?;
        Ok(Object {
            item: self,
            timeout: (self.timeout)(),
            child,
            caller,
            semaphore: Semaphore::new(1),
            unanswered: Mutex::new(None),
        })
    }

    /// Like [`start`](Self::start), without blocking the thread.
    #[cfg(feature = "tokio")]
    pub async fn start_async(&'static self) -> Result<Object, Failure> {
        let started = tokio::task::spawn_blocking(|| self.start()).await;
        started.map_err(|error| crate::process::SpawnError::Io(error.into()))?
    }
}

impl Object {
    /// Calls a constructor or a method.
    pub fn call<T>(&self, write: impl Write, read: ReadAnswer<T>) -> Result<T, Failure> {
        let frame = self.encode(write)?;
        let _running = self.begin(self.semaphore.enter().wait());
        let answered = self.caller.__link().call_encoded(frame, read).wait();
        *self.unanswered.lock() = None;
        unless_unsent(answered.map_err(|error| self.child.explain(error))?)
    }

    /// Like [`call`](Self::call), without blocking the thread.
    #[cfg(feature = "tokio")]
    pub async fn call_async<T>(
        &self,
        write: impl Write,
        read: ReadAnswer<T>,
    ) -> Result<T, Failure> {
        let frame = self.encode(write)?;
        let _running = self.begin(self.semaphore.enter().await);
        let error = match self.caller.__link().call_encoded(frame, read).await {
            Ok(answered) => {
                *self.unanswered.lock() = None;
                return unless_unsent(answered);
            }
            Err(error) => error,
        };
        Err(self.child.explain_async(error).await)
    }

    fn encode(&self, write: impl Write) -> Result<LinkFrame, Error> {
        if self.child.is_inherited() {
            let name = self.child.name();
            let reason =
                format!("this `{name}` belongs to the process that this one was forked from");
            return Err(io::Error::other(reason).into());
        }
        self.item.encode(write)
    }

    fn begin(&self, permit: Permit) -> RunningCall<'_> {
        // The child may still be working on an abandoned call. Add the time which that call has
        // left, so that this call still gets its whole timeout.
        let mut unanswered = self.unanswered.lock();
        let left = unanswered.map(|(began, allowed)| allowed.saturating_sub(began.elapsed()));
        let allowed = self.timeout.saturating_add(left.unwrap_or_default());
        *unanswered = Some((Instant::now(), allowed));
        self.child.kill_after(allowed);
        RunningCall { child: &self.child, _permit: permit }
    }
}

/// One call's time with the child. A call that is abandoned must not kill the object later.
struct RunningCall<'a> {
    child: &'a Child,
    _permit: Permit,
}

impl Drop for RunningCall<'_> {
    fn drop(&mut self) {
        self.child.cancel_deadline();
        self.child.deliver_output();
    }
}

/// Waits for the child to exit. Otherwise the program could end before the object's own `Drop` has
/// saved its work.
impl Drop for Object {
    fn drop(&mut self) {
        self.child.shutdown(self.timeout);
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object").field("process", &self.child.id()).finish_non_exhaustive()
    }
}

//! The parent's side of an object that lives in a child: a line with one worker, which is never replaced.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::caller::Write;
use super::{Callee, Item};
use crate::Error;
use crate::process::pooling::line::{Bound, Line, Loan, Share};
use crate::process::pooling::worker::Worker;
use crate::process::{Child, Failure, Spawner};
use crate::wire::codec::Decode;

/// Calls go one at a time, so that each has the whole timeout.
const ONE_AT_A_TIME: Bound = Bound { size: 1, is_shared: false, stall: Duration::MAX };

/// What a generated handle holds.
pub struct Object {
    timeout: Duration,
    child: Child,
    line: Arc<Line<Box<Worker<Callee>>>>,
}

impl Item {
    /// Starts the process for one object. The first call constructs it.
    pub fn start(&'static self) -> Result<Object, Failure> {
        // The program decides how many objects it has, so they take nothing from the pools' shares.
        let (spawner, share) = (self.spawner_or(Spawner::default), Some(Share::default()));
        let worker = Worker::spawn(&spawner, &self.role, share)?;
        let child = worker.child.clone();
        let line = Arc::new(Line::new(child.name(), ONE_AT_A_TIME));
        line.clone().borrow()?.worker = Some(worker);
        Ok(Object { timeout: (self.timeout)(), child, line })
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
    pub fn call<T>(&self, write: impl Write, read: Decode<T>) -> Result<T, Failure> {
        let mut loan = self.line()?.borrow()?;
        let (outcome, deadline) = worker(&mut loan).call(self.timeout, write, read);
        self.child.deliver_output().wait(deadline);
        outcome
    }

    /// Like [`call`](Self::call), without blocking the thread.
    #[cfg(feature = "tokio")]
    pub async fn call_async<T>(&self, write: impl Write, read: Decode<T>) -> Result<T, Failure> {
        let mut loan = self.line()?.borrow_async().await?;
        let (outcome, deadline) = worker(&mut loan).call_async(self.timeout, write, read).await;
        self.child.deliver_output().wait_async(deadline).await;
        outcome
    }

    fn line(&self) -> Result<Arc<Line<Box<Worker<Callee>>>>, Error> {
        if self.child.is_inherited() {
            let name = self.child.name();
            let reason =
                format!("this `{name}` belongs to the process that this one was forked from");
            return Err(io::Error::other(reason).into());
        }
        Ok(self.line.clone())
    }
}

fn worker(loan: &mut Loan<Box<Worker<Callee>>>) -> &mut Worker<Callee> {
    loan.worker.as_mut().expect("an object's worker never leaves its place")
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

//! Why work that was given to a child has no result.
//!
//! A link can tell only that its peer has gone. The reason is in the child's exit, which comes a
//! moment later.

use std::time::Duration;

use crate::Error;
use crate::process::{Child, Exit, SpawnError};
use crate::sandbox::Denial;

/// How long a child whose link has closed gets to exit, and so say why.
const EXIT_GRACE: Duration = Duration::from_secs(1);

/// Why work that was given to a child has no result.
///
/// ```
/// use ipc_core::process::Exit;
///
/// #[ipc_core::sandboxed]
/// fn divide(left: u32, right: u32) -> u32 {
///     left / right
/// }
///
/// # fn main() {
/// let failure = divide(1, 0).unwrap_err();
/// assert!(matches!(failure.exit(), Some(Exit::Panicked(_))));
/// assert!(failure.to_string().starts_with("`divide` panicked: attempt to divide by zero"));
/// # }
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The child did not start.
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    /// The child ended. One that overran its timeout ends as [`Exit::TimedOut`].
    #[error("`{role}` {}", .denial.as_ref().map_or_else(|| exit.to_string(), Denial::to_string))]
    #[non_exhaustive]
    Ended {
        /// The role's name.
        role: &'static str,
        /// Why it ended.
        exit: Exit,
        /// What its policy lacks, if that is why.
        denial: Option<Denial>,
    },
    /// The link or the call failed for a reason of its own, such as a violation.
    #[error(transparent)]
    Link(#[from] Error),
    /// Every worker is held by a thread that waits for another, so none can come free.
    #[error(
        "all {workers} workers of `{role}` are held by threads that wait for another; allow more"
    )]
    #[non_exhaustive]
    Deadlocked {
        /// The role's name.
        role: &'static str,
        /// How many it may have.
        workers: usize,
    },
    /// The call's [`Call`](crate::process::Call) was cancelled.
    #[error("the call was cancelled")]
    Cancelled,
    /// An object cannot take this call now. None of the method has run, and the object lives on.
    ///
    /// A call from inside a callback is refused if:
    ///
    /// - it is more than 64 calls deep, or is to an `async` method;
    /// - it or the outer call has `&mut self` on the same object;
    /// - it is to a returned object that has a lifetime, and the callback came from a method of that object;
    /// - the callback came from a thread of the child other than the one that runs methods.
    #[error("`{role}` refused the call: {reason}")]
    #[non_exhaustive]
    Refused {
        /// The object's type.
        role: &'static str,
        /// Why, with the remedy.
        reason: &'static str,
    },
}

impl Failure {
    /// Why the child ended, if that is the failure.
    pub fn exit(&self) -> Option<&Exit> {
        match self {
            Self::Ended { exit, .. } => Some(exit),
            _ => None,
        }
    }
}

impl Child {
    /// Turns an error on this child's link into its cause: the exit, where the child has gone.
    ///
    /// After `Closed` or `Dropped` it waits up to a second for that exit.
    pub fn explain(&self, error: impl Into<Error>) -> Failure {
        let error = error.into();
        if !may_be_an_exit(&error) {
            return error.into();
        }
        self.failure(error, self.wait_timeout(EXIT_GRACE))
    }

    /// Like [`explain`](Self::explain), without blocking the thread. Dropping the future leaves the child
    /// as it is.
    #[cfg(feature = "tokio")]
    pub async fn explain_async(&self, error: impl Into<Error>) -> Failure {
        let error = error.into();
        if !may_be_an_exit(&error) {
            return error.into();
        }
        self.failure(error, tokio::time::timeout(EXIT_GRACE, self.exited()).await.ok())
    }

    fn failure(&self, error: Error, exit: Option<Exit>) -> Failure {
        // On a busy machine, a child that was killed can take longer than the grace to be reaped.
        let exit = exit.or_else(|| self.liveness().verdict()).or_else(|| self.try_wait());
        // A role that ends well, as one does when its link is let go, dropped the call on purpose.
        let exit = exit.filter(|exit| !matches!((&error, exit), (Error::Dropped, Exit::Success)));
        exit.map_or(error.into(), |exit| Failure::Ended {
            role: self.name(),
            exit,
            denial: self.denial(),
        })
    }
}

/// A role that fails or unwinds drops its replies before its link.
fn may_be_an_exit(error: &Error) -> bool {
    matches!(error, Error::Closed | Error::CutShort | Error::Dropped)
}

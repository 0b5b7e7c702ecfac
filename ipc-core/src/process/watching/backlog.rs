//! Makes whoever runs children that print wait for a slow stderr, as printing itself would.

use crate::sys::Deadline;

/// Output that stderr is too far behind to take. Waiting for it keeps it from piling up.
#[must_use]
#[derive(Default)]
pub(in crate::process) struct Backlog(Option<Box<dyn FnOnce(Deadline) + Send>>);

impl Backlog {
    /// `wait` blocks until stderr has caught up, or until the deadline that it is given.
    #[cfg(feature = "multi-process")]
    pub(in crate::process) fn new(wait: impl FnOnce(Deadline) + Send + 'static) -> Self {
        Self(Some(Box::new(wait)))
    }

    pub(in crate::process) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(in crate::process) fn wait(self, deadline: Deadline) {
        if let Some(wait) = self.0 {
            wait(deadline);
        }
    }
}

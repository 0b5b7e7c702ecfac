//! The child's side: the one link that its records leave by.

use std::cell::Cell;
use std::sync::OnceLock;

use super::{Levels, Record, logging};
use crate::{Message, Unconnected};

static PARENT: OnceLock<logging::Child> = OnceLock::new();

thread_local! {
    /// Sending a record emits a `tracing` event, which must not be sent in turn.
    static IS_SENDING: Cell<bool> = const { Cell::new(false) };
}

/// A parent's order to forward records.
#[derive(Message)]
pub(in crate::process) struct Forwarding {
    pub(super) link: Unconnected<logging::Child>,
    pub(super) levels: Levels,
}

impl Forwarding {
    /// Becomes this process's logger, for each facade that has none yet.
    ///
    /// `is_global` is false for a role that may expect to install a logger of its own. `tracing`
    /// is then forwarded from the main thread only, and `log`, which has no such scope, not at all.
    #[cfg_attr(not(any(feature = "log", feature = "tracing")), expect(unused_variables))]
    pub(in crate::process) fn install(self, is_global: bool) -> crate::Result<()> {
        let _ = PARENT.set(self.link.open()?);
        #[cfg(feature = "log")]
        if let Some(level) = self.levels.log.filter(|_| is_global) {
            super::with_log::install(level);
        }
        #[cfg(feature = "tracing")]
        if let Some(level) = self.levels.tracing {
            super::with_tracing::install(level, is_global);
        }
        Ok(())
    }
}

/// Waits while the parent's logger is behind. A parent that has gone needs no records.
pub(super) fn send(record: impl FnOnce() -> Record) {
    if let Some(parent) = PARENT.get()
        && !IS_SENDING.replace(true)
    {
        let _sending = Sending;
        let _ = parent.emit(record().bounded());
    }
}

/// Clears [`IS_SENDING`], even if a `Display` in the record panics.
struct Sending;

impl Drop for Sending {
    fn drop(&mut self) {
        IS_SENDING.set(false);
    }
}

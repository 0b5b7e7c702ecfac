//! How much one link may still download. A renderer enforces its page's budget itself, and this
//! limit stops a compromised one that does not.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use contracts::LoadError;

/// The bytes left, counted after decompression. Clones share the count.
#[derive(Clone)]
pub(crate) struct Allowance(Arc<AtomicU64>);

impl Allowance {
    pub(crate) fn new(bytes: u64) -> Self {
        Self(Arc::new(bytes.into()))
    }

    pub(crate) fn check(&self) -> Result<(), LoadError> {
        if self.0.load(Relaxed) == 0 { Err(LoadError::OverBudget) } else { Ok(()) }
    }

    /// Asking for too much uses up the rest.
    pub(crate) fn spend(&self, bytes: usize) -> Result<(), LoadError> {
        let bytes = bytes as u64;
        let before = self.0.update(Relaxed, Relaxed, |left| left.saturating_sub(bytes));
        if before < bytes {
            tracing::info!("a renderer has used up its download allowance");
            return Err(LoadError::OverBudget);
        }
        Ok(())
    }
}

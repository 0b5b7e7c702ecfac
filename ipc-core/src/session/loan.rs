//! Lends an endpoint that is only borrowed to code that consumes it.

use super::link::Link;
use super::spec::StateId;
use crate::Error;

/// Lasts while a second handle is out in place of `lender`, which keeps the link open for its return.
#[derive(Debug)]
pub struct Loan<'a> {
    lender: &'a Link,
    state: StateId,
}

impl Link {
    /// A handle to lend, for an endpoint in `state`.
    pub fn lend(&self, state: StateId) -> (Loan<'_>, Self) {
        self.hold.with(|core| {
            core.lenders += 1;
            (Loan { lender: self, state }, Self::new(&self.hold, core, None))
        })
    }
}

/// If the session is now in another state, no endpoint is left that could bring it back.
impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let link = &self.lender.hold;
        link.with(|core| {
            core.lenders -= 1;
            let state = core.machine.here().state;
            if state != self.state {
                core.is_abandoned = true;
                core.fail(Error::Abandoned { state: link.spec.0.states[state] });
            }
        });
    }
}

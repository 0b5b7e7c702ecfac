//! The parent's side of a child's start: give its orders, and wait until it says that it is confined.

use std::sync::Arc;
use std::time::Duration;

use crate::process::launching::bootstrap::startup::parent::{Any, InAny, Starting};
use crate::process::launching::bootstrap::{Orders, startup};
use crate::process::launching::spawner::Options;
use crate::process::platform::{SideChannels, take_over};
use crate::process::watching::debugger;
use crate::process::watching::liveness::Liveness;
use crate::process::{Child, Exit, SpawnError};
use crate::sandbox::{Layer, Layers};
use crate::sys::Deadline;
use crate::{Endpoint, Limits, Unconnected};

/// How long a child has from its start to its handshake, warm-up included.
const HANDSHAKE: Duration = Duration::from_secs(10);

/// How often to look whether a child that is waited for has been stopped. No event tells that.
const RESUME_INTERVAL: Duration = Duration::from_millis(50);

/// How long a child that gave up has to exit by itself, and so show its status.
const EXIT_GRACE: Duration = Duration::from_secs(1);

pub(in crate::process) fn begin(
    startup: Unconnected<startup::Parent>,
    orders: Orders,
) -> crate::Result<Starting> {
    let fresh = startup.open()?;
    never_block_on(&fresh);
    fresh.begin(orders.into())
}

/// Lets what is sent leave during [`wait_and_resume`], which is bounded. A program that never
/// dispatches never reads, and must not hold up its parent.
pub(in crate::process) fn never_block_on(link: &impl Endpoint) {
    link.set_nonblocking(true);
    // It ends sooner than that wait, so that the error says why nothing could be written.
    link.set_limits(Limits::default().stall(HANDSHAKE - EXIT_GRACE));
}

/// Waits up to [`HANDSHAKE`] for a child to answer, and resumes it if a signal stops it meanwhile.
/// No timeout of the user's runs yet, so it would hold up its caller for all that time.
pub(in crate::process) fn wait_and_resume<T>(
    child: &Liveness,
    mut receive: impl FnMut(Duration) -> crate::Result<T>,
) -> crate::Result<T> {
    // The waits are counted, so a pause of this process uses up only one.
    let mut waits_left = HANDSHAKE.as_millis() / RESUME_INTERVAL.as_millis();
    while waits_left > 0 {
        match receive(RESUME_INTERVAL) {
            Err(crate::Error::TimedOut) => child.resume(),
            answer => return answer,
        }
        if !debugger::holds(child.id()) {
            waits_left -= 1;
        }
    }
    Err(crate::Error::TimedOut)
}

pub(in crate::process) fn check_layers(
    layers: &Layers,
    options: &Options,
) -> Result<(), SpawnError> {
    let is_needed =
        |layer: Layer| options.is_strict || layer == Layer::WholePolicy || layer.is_required();
    if let Some((layer, reason)) = layers.missing().find(|&(layer, _)| is_needed(layer)) {
        return Err(SpawnError::Missing(layer, reason.clone()));
    }
    layers.warn_once();
    Ok(())
}

/// A process that is not trusted yet. If it fails, it is killed and reaped before the error returns.
pub(in crate::process) struct Handshake<'a> {
    pub liveness: Arc<Liveness>,
    pub side: Arc<SideChannels>,
    pub layers: Layers,
    pub options: &'a Options,
}

impl Handshake<'_> {
    pub(in crate::process) fn finish(mut self, starting: Starting) -> Result<Child, SpawnError> {
        let name = self.liveness.name;
        let mut link = Any::from(starting);
        let answer = wait_and_resume(&self.liveness, |timeout| link.recv_timeout(timeout));
        let listeners = match answer.map_err(|error| self.explain(error))? {
            InAny::Confined { layers, listeners } => {
                self.layers.extend(layers);
                listeners.into_iter().map(|listener| listener.0).collect()
            }
            InAny::Failed(reason) => {
                return Err(self.give_up(SpawnError::Setup(name, reason)));
            }
        };
        check_layers(&self.layers, self.options).map_err(|error| self.give_up(error))?;
        let mut child = Child::new(self.liveness.clone(), self.layers.clone());
        child.side = Some(self.side.clone());
        take_over(&mut child, listeners, self.options.confinement)
            .map_err(|error| self.give_up(error.into()))?;
        Ok(child)
    }

    pub(in crate::process) fn explain(&self, error: crate::Error) -> SpawnError {
        let grace = match error {
            crate::Error::Closed | crate::Error::CutShort => EXIT_GRACE,
            crate::Error::TimedOut => Duration::ZERO,
            other => {
                return self
                    .give_up(SpawnError::Setup(self.liveness.name, other.to_string().into()));
            }
        };
        let exit =
            self.liveness.wait(Deadline::after(grace)).unwrap_or_else(|| self.kill(Exit::TimedOut));
        SpawnError::Died(self.liveness.name, exit)
    }

    pub(in crate::process) fn give_up(&self, error: SpawnError) -> SpawnError {
        self.kill(Exit::Killed);
        error
    }

    fn kill(&self, verdict: Exit) -> Exit {
        self.liveness.kill(verdict);
        self.liveness.wait(Deadline::NEVER).unwrap_or(Exit::Unknown)
    }
}

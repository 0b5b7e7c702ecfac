//! The parent's side of a child's start: give its orders, and wait until it says that it is confined.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::bootstrap::startup::parent::{InStarting, Starting};
use super::bootstrap::{Orders, startup};
use crate::process::liveness::Liveness;
use crate::process::platform::{SideChannels, serve_listener};
use crate::process::spawner::Options;
use crate::process::{Child, Exit, SpawnError};
use crate::sandbox::Layers;
use crate::sys::Deadline;
use crate::{Endpoint, Unconnected, WaitError};

/// How long a child has from its start to its handshake, warm-up included.
pub(in crate::process) const HANDSHAKE: Duration = Duration::from_secs(10);

/// How long a child that gave up has to exit by itself, and so show its status.
const EXIT_GRACE: Duration = Duration::from_secs(1);

pub(in crate::process) fn begin(
    startup: Unconnected<startup::Parent>,
    orders: Orders,
) -> crate::Result<Starting> {
    let fresh = startup.open()?;
    // A program that never dispatches never reads, and must not hold up its parent.
    fresh.set_nonblocking(true);
    fresh.begin(orders.into())
}

pub(in crate::process) fn check_layers(
    layers: &Layers,
    options: &Options,
) -> Result<(), SpawnError> {
    if let Some((layer, reason)) = layers.missing().next().filter(|_| options.is_strict) {
        return Err(SpawnError::Missing(layer, reason.clone()));
    }
    if let Some((layer, reason)) = layers.missing().find(|(layer, _)| layer.is_required()) {
        return Err(SpawnError::Unproved(layer, reason.clone()));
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
    pub deadline: Instant,
}

impl Handshake<'_> {
    pub(in crate::process) fn finish(mut self, starting: Starting) -> Result<Child, SpawnError> {
        let name = self.liveness.name;
        let listener =
            match starting.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(InStarting::Confined { layers, listener, .. }) => {
                    self.layers.extend(layers);
                    listener
                }
                Ok(InStarting::Failed(reason, _)) => {
                    return Err(self.give_up(SpawnError::Setup(name, reason)));
                }
                Ok(InStarting::Forked(..)) => {
                    return Err(self.give_up(SpawnError::Setup(name, "it forked twice".into())));
                }
                Err(WaitError::TimedOut(_)) => return Err(self.explain(crate::Error::TimedOut)),
                Err(WaitError::Failed(error)) => return Err(self.explain(error)),
            };
        check_layers(&self.layers, self.options).map_err(|error| self.give_up(error))?;
        let mut child = Child::new(self.liveness.clone(), self.layers.clone());
        child.side = Some(self.side.clone());
        if let Some(listener) = listener {
            serve_listener(&mut child, listener.0, self.options.confinement)
                .map_err(|error| self.give_up(error.into()))?;
        }
        Ok(child)
    }

    pub(in crate::process) fn explain(&self, error: crate::Error) -> SpawnError {
        let patience = match error {
            crate::Error::Closed => EXIT_GRACE,
            crate::Error::TimedOut => Duration::ZERO,
            other => {
                return self
                    .give_up(SpawnError::Setup(self.liveness.name, other.to_string().into()));
            }
        };
        let exit = self
            .liveness
            .wait(Deadline::after(patience))
            .unwrap_or_else(|| self.kill(Exit::TimedOut));
        SpawnError::Died(self.liveness.name, exit)
    }

    fn give_up(&self, error: SpawnError) -> SpawnError {
        self.kill(Exit::Killed);
        error
    }

    fn kill(&self, verdict: Exit) -> Exit {
        self.liveness.kill(verdict);
        self.liveness.wait(Deadline::NEVER).unwrap_or(Exit::Unknown)
    }
}

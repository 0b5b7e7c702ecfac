//! One service: started when it is first needed, and again when it is found dead.

use std::time::Duration;

use contracts::{font_control, gpu_control, storage_control, vault_control};
use ipc_core::process::{Child, Spawner, Supervisor};
use ipc_core::{Endpoint, Limits, Pending, Role, Start};

use crate::Error;

/// How long a service has for anything but a fetch. One that takes longer is hung, and is killed.
pub(super) const SERVICE_TIMEOUT: Duration = Duration::from_secs(20);

/// How long a service has to finish when the engine shuts down.
pub(crate) const DRAIN: Duration = Duration::from_millis(500);

/// A supervised service. `L` is the broker's link to it once it is ready.
#[derive(Debug)]
pub(super) struct Service<E: Start, L> {
    supervisor: Supervisor<E>,
    running: Option<(Child, L)>,
}

/// Holds the broker's link to a service that is ready.
pub(super) trait Control {
    fn link(&self) -> &impl Endpoint;
}

macro_rules! controls {
    ($($link:ty),*) => {$(
        impl Control for $link {
            fn link(&self) -> &impl Endpoint {
                self
            }
        }
    )*};
}

controls!(
    vault_control::broker::Serving,
    storage_control::broker::Serving,
    font_control::Broker,
    gpu_control::Broker
);

impl<E: Start, L: Control> Service<E, L> {
    pub(super) fn new(spawner: &Spawner, role: &Role<E>) -> Self {
        Self { supervisor: Supervisor::new(spawner, role), running: None }
    }

    /// The service, if it is alive. This never starts it.
    pub(super) fn running(&mut self) -> Option<&(Child, L)> {
        self.running.take_if(|(child, control)| {
            child.try_wait().is_some() || control.link().check_open().is_err()
        });
        self.running.as_ref()
    }

    /// The service. If it has to be started, `open` makes it ready and `on_start` is told.
    pub(super) fn get(
        &mut self,
        on_start: impl FnOnce(Child),
        open: impl FnOnce(&Child, E::Peer) -> Result<L, Error>,
    ) -> Result<&(Child, L), Error> {
        self.running();
        let running = match self.running.take() {
            Some(running) => running,
            None => {
                // End the old process first: two instances must never write the same file.
                self.shut_down();
                let (child, link) = self.supervisor.spawn()?;
                link.set_limits(Limits::default().stall(SERVICE_TIMEOUT));
                let link = open(&child, link)?;
                on_start(child.clone());
                (child, link)
            }
        };
        Ok(self.running.insert(running))
    }

    pub(super) fn ping(&mut self) -> Option<(Child, Pending<()>)> {
        self.running().map(|(child, control)| (child.clone(), ipc_core::ping(control.link())))
    }

    pub(super) fn shut_down(&self) {
        if let Some(child) = self.supervisor.child() {
            child.shutdown(DRAIN);
        }
    }
}

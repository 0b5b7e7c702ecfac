//! The engine's handle, and the services behind it, each started when it is first needed.

use std::sync::Arc;
use std::time::Duration;

use contracts::{NetSettings, network, rendering};
use ipc_core::Endpoint;
use ipc_core::process::{Child, Spawner};
use ipc_core::sandbox::Layers;
use ipnet::IpNet;
use parking_lot::Mutex;

use crate::Error;

/// How long net has to finish its fetches when the engine is dropped.
const DRAIN: Duration = Duration::from_millis(200);

/// How an [`Engine`] runs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Config {
    /// Starts the roles: by default in sandboxed processes.
    pub spawner: Spawner,
    /// The private addresses that pages may reach. By default they reach none.
    pub allow_private: Vec<IpNet>,
}

/// A role that took part in some work.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Process {
    /// The role's name.
    pub role: &'static str,
    /// `None` for a thread.
    pub id: Option<u32>,
    /// What confined it.
    pub layers: Layers,
}

impl From<&Child> for Process {
    fn from(child: &Child) -> Self {
        Self { role: child.name(), id: child.id(), layers: child.layers().clone() }
    }
}

/// The broker. Dropping it ends its processes.
#[derive(Debug)]
pub struct Engine {
    config: Config,
    net: Mutex<Option<Arc<Net>>>,
    /// Forks renderers.
    zygote: Mutex<Option<Spawner>>,
}

#[derive(Debug)]
pub(crate) struct Net {
    pub child: Child,
    pub link: network::broker::Serving,
}

impl Drop for Net {
    fn drop(&mut self) {
        self.child.shutdown(DRAIN);
    }
}

impl Engine {
    /// Makes an engine. No process starts until one is needed.
    pub fn start(config: Config) -> Self {
        Self { config, net: Mutex::default(), zygote: Mutex::default() }
    }

    pub(crate) fn net(&self) -> Result<Arc<Net>, Error> {
        let mut slot = self.net.lock();
        if let Some(net) = slot.as_ref().filter(|net| net.link.check_open().is_ok()) {
            return Ok(net.clone());
        }
        let (child, idle) = self.config.spawner.spawn(&net::ROLE)?;
        let link = idle.start(NetSettings { allow_private: self.config.allow_private.clone() })?;
        Ok(slot.insert(Arc::new(Net { child, link })).clone())
    }

    pub(crate) fn renderer(&self) -> Result<(Child, rendering::Broker), Error> {
        let zygote = match &mut *self.zygote.lock() {
            Some(zygote) => zygote.clone(),
            absent => {
                absent.insert(self.config.spawner.clone().zygote(&[&renderer::ROLE])?).clone()
            }
        };
        Ok(zygote.spawn(&renderer::ROLE)?)
    }
}

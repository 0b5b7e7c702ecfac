//! The engine's handle.

use std::path::PathBuf;
use std::sync::Arc;

use contracts::{NetSettings, WebUrl, Zone, rendering};
use ipc_core::process::{Child, Spawner};
use ipc_core::sandbox::Layers;
use parking_lot::Mutex;

use crate::Error;
use crate::profile::Profile;
use crate::services::{Net, Services};

/// How an [`Engine`] runs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Config {
    /// Starts the roles: by default in sandboxed processes.
    pub spawner: Spawner,
    /// What may be reached, and how.
    pub net: NetSettings,
    /// Where persistent cookies are kept. Without one, nothing outlives the engine.
    pub profile: Option<PathBuf>,
}

impl Config {
    /// Creates the profile's directory, if there is to be one. [`Engine::start`] does so too, but a
    /// lockdown that comes before it can grant only a directory that exists.
    pub fn create_profile(&self) -> Result<(), Error> {
        self.profile.as_deref().map_or(Ok(()), Profile::create_directory)
    }
}

/// One of the engine's roles, as it runs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Process {
    /// The role's name.
    pub role: &'static str,
    /// `None` for a thread, and for a process that has ended.
    pub id: Option<u32>,
    /// What confines it.
    pub layers: Layers,
}

impl From<&Child> for Process {
    fn from(child: &Child) -> Self {
        Self { role: child.name(), id: child.id(), layers: child.layers().clone() }
    }
}

/// The broker. Many threads may use it at once.
///
/// Dropping it gives fetches in flight a moment to finish, and then ends its services.
#[derive(Debug)]
pub struct Engine {
    spawner: Spawner,
    pub(crate) services: Mutex<Services>,
    /// Forks renderers.
    zygote: Mutex<Option<Spawner>>,
}

impl Engine {
    /// Locks the profile, if there is one. No process starts until it is needed.
    pub fn start(config: Config) -> Result<Self, Error> {
        let Config { spawner, net, profile } = config;
        let profile = profile.as_deref().map(Profile::lock).transpose()?;
        Ok(Self {
            services: Services::new(&spawner, net, profile).into(),
            spawner,
            zygote: Mutex::default(),
        })
    }

    /// Sets a cookie in `zone`, as if `url` had sent `line` in a `Set-Cookie` header.
    pub fn set_cookie(
        &self,
        zone: &Zone,
        url: &WebUrl,
        line: impl Into<Vec<u8>>,
    ) -> Result<(), Error> {
        let net = self.net()?;
        Ok(net.ask(net.link.set_cookie(zone.clone(), url.clone(), line.into()))??)
    }

    /// Ends the zone's fetches and connections, and forgets its session cookies.
    ///
    /// The zone can be used again afterwards. A named one keeps its persistent cookies.
    pub fn close_zone(&self, zone: &Zone) -> Result<(), Error> {
        if !self.services.lock().has_started() {
            return Ok(());
        }
        let net = self.net()?;
        net.ask(net.close_zone(zone))
    }

    /// The services that have been started.
    pub fn services(&self) -> Vec<Process> {
        self.services.lock().children().map(Process::from).collect()
    }

    pub(crate) fn net(&self) -> Result<Arc<Net>, Error> {
        self.services.lock().net()
    }

    pub(crate) fn renderer(&self) -> Result<(Child, rendering::Broker), Error> {
        let zygote = match &mut *self.zygote.lock() {
            Some(zygote) => zygote.clone(),
            absent => absent.insert(self.spawner.clone().zygote(&[&renderer::ROLE])?).clone(),
        };
        Ok(zygote.spawn(&renderer::ROLE)?)
    }
}

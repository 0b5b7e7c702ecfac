//! Net and the cookie vault. They get a new link to each other whenever either is restarted.

use std::collections::HashMap;
use std::env;
use std::sync::Arc;

use contracts::net_control::broker::StartOutcome;
use contracts::vault_control::broker::OpenOutcome;
use contracts::{NetSettings, Zone, cookie_jar, fetching, net_control, vault_control};
use http::HeaderValue;
use ipc_core::capability::ReadFile;
use ipc_core::process::{Child, Spawner};
use ipc_core::{Pending, TryError, Unconnected, Untrusted};
use parking_lot::Mutex;

use super::service::{Control, SERVICE_TIMEOUT, Service};
use super::{OnStart, ServiceKind, lookups, relay};
use crate::Error;
use crate::profile::{Profile, ProfileFile};

#[derive(Debug)]
pub(super) struct NetAndVault {
    settings: NetSettings,
    spawner: Spawner,
    net: Service<net_control::Net, Arc<Net>>,
    vault: Service<vault_control::Vault, vault_control::broker::Serving>,
    /// Whether net is bound to the present vault, rather than to one that died.
    are_bound: bool,
}

#[derive(Debug)]
pub(crate) struct Net {
    pub child: Child,
    pub link: net_control::broker::Serving,
    /// The link for the embedder's fetches in each zone.
    zones: Mutex<HashMap<Zone, Arc<fetching::Client>>>,
}

impl Control for Arc<Net> {
    fn link(&self) -> &impl ipc_core::Endpoint {
        &self.link
    }
}

impl NetAndVault {
    pub(super) fn new(spawner: &Spawner, settings: NetSettings) -> Self {
        let (net, vault) = (Service::new(spawner, &net::ROLE), Service::new(spawner, &vault::ROLE));
        Self { settings, spawner: spawner.clone(), net, vault, are_bound: false }
    }

    /// Net, running and bound to a running vault.
    pub(super) fn get(
        &mut self,
        profile: Option<&Profile>,
        on_start: &OnStart,
    ) -> Result<Arc<Net>, Error> {
        let Self { settings, spawner, net, vault, are_bound } = self;
        let (vault, control) = vault.get(on_start.of(ServiceKind::Vault), |child, idle| {
            *are_bound = false;
            Profile::load(profile, ProfileFile::Cookies, |file| {
                match idle.open(file).and_then(|it| Ok(it.wait_timeout(SERVICE_TIMEOUT)?)) {
                    Ok(OpenOutcome::Opened(link)) => Ok(Ok(link)),
                    Ok(OpenOutcome::Unreadable(reason, _)) => Ok(Err(reason)),
                    Err(error) => Err(Error::from_link(error, child)),
                }
            })
        })?;
        // The broker keeps no end of it, so no cookie can reach the broker this way.
        let jar = || {
            let (nets, vaults) = ipc_core::link()?;
            control.bind_net(vaults).map_err(|error| Error::from_link(error, vault))?;
            Ok::<_, Error>(nets)
        };
        let (_, net) = net.get(on_start.of(ServiceKind::Net), |child, idle| {
            Net::start(child, idle, settings.clone(), jar()?, lookups::serve(spawner)?)
                .inspect(|_| *are_bound = true)
        })?;
        if !*are_bound {
            let bound = net.link.bind_vault(jar()?).wait_timeout(SERVICE_TIMEOUT);
            bound.map_err(|error| Error::from_link(error, &net.child))?;
            *are_bound = true;
        }
        Ok(net.clone())
    }

    pub(super) fn ping(&mut self) -> [Option<(Child, Pending<()>)>; 2] {
        [self.net.ping(), self.vault.ping()]
    }

    pub(super) fn is_running(&mut self) -> bool {
        self.net.running().is_some() || self.vault.running().is_some()
    }

    /// Net goes first, since its last fetches may still set cookies.
    pub(super) fn shut_down(&self) {
        self.net.shut_down();
        self.vault.shut_down();
    }
}

impl Net {
    fn start(
        child: &Child,
        idle: net_control::Broker,
        settings: NetSettings,
        vault: Unconnected<cookie_jar::Net>,
        lookups: Unconnected<contracts::lookups::Net>,
    ) -> Result<Arc<Self>, Error> {
        if HeaderValue::try_from(&settings.user_agent).is_err() {
            return Err(Error::Settings("the User-Agent has a control character in it".into()));
        }
        let relay = relay::is_needed(child.layers(), &settings).then(relay::serve).transpose()?;
        let starting = idle.start(settings, vault, lookups, relay, chosen_roots());
        match starting.and_then(|it| Ok(it.wait_timeout(SERVICE_TIMEOUT)?)) {
            Ok(StartOutcome::Started(link)) => {
                Ok(Self { child: child.clone(), link, zones: Mutex::default() }.into())
            }
            Ok(StartOutcome::Refused(reason, _)) => Err(Error::ExtraRoots(reason)),
            Err(error) => Err(Error::from_link(error, child)),
        }
    }

    /// Sends a step on the control link.
    pub(crate) fn tell(
        &self,
        send: impl FnOnce(&net_control::broker::Serving) -> ipc_core::Result<()>,
    ) -> Result<(), Error> {
        send(&self.link).map_err(|error| Error::from_link(error, &self.child))
    }

    /// Waits for a call that net forwards to the vault. A timeout kills neither: the next ping
    /// shows which of the two has hung.
    pub(crate) fn ask<T>(&self, call: Pending<T>) -> Result<T, Error> {
        call.wait_timeout(SERVICE_TIMEOUT).map_err(|error| match error {
            TryError::Again(_, _) => Error::Link(error.into()),
            TryError::Failed(error) => Error::from_link(error, &self.child),
        })
    }

    /// A new link for the broker's own requests.
    pub(crate) fn new_fetcher(&self, zone: Zone) -> Result<fetching::Client, Error> {
        let (ours, nets) = ipc_core::link::<fetching::Client>()?;
        self.tell(|net| net.serve_fetches(zone, nets))?;
        Ok(ours.open()?)
    }

    /// The link that all of the embedder's fetches in `zone` share.
    pub(crate) fn fetcher(&self, zone: &Zone) -> Result<Arc<fetching::Client>, Error> {
        let mut zones = self.zones.lock();
        if let Some(link) = zones.get(zone) {
            return Ok(link.clone());
        }
        let link = Arc::new(self.new_fetcher(zone.clone())?);
        zones.insert(zone.clone(), link.clone());
        Ok(link)
    }

    /// Whether `link` was that of a zone that has since been closed.
    pub(crate) fn has_closed(&self, zone: &Zone, link: &Arc<fetching::Client>) -> bool {
        self.zones.lock().get(zone).is_none_or(|open| !Arc::ptr_eq(open, link))
    }

    pub(super) fn close_zone(&self, zone: Zone) -> Pending<()> {
        // Locked until the call is queued, so that a new link for the zone comes after it.
        let mut zones = self.zones.lock();
        zones.remove(&zone);
        self.link.close_zone(zone)
    }
}

/// The file that `SSL_CERT_FILE` names. One that cannot be opened fails only what needs TLS.
fn chosen_roots() -> Option<Result<ReadFile, Untrusted>> {
    let path = env::var_os("SSL_CERT_FILE").filter(|path| !path.is_empty())?;
    Some(ReadFile::open(&path).map_err(|error| format!("{}: {error}", path.display()).into()))
}

//! Net and the vault: started when first needed, and when found dead, restarted and bound again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use contracts::keeping::broker::InOpening;
use contracts::network::broker::InStarting;
use contracts::{NetSettings, Zone, fetching, jar, keeping, network};
use ipc_core::process::{Child, Spawner, Supervisor};
use ipc_core::{Endpoint, Limits, Pending, Start, Unconnected};
use parking_lot::Mutex;

use crate::Error;
use crate::profile::Profile;

/// How long a service has for anything but a fetch. One that takes longer is hung, and is killed.
const PATIENCE: Duration = Duration::from_secs(20);

/// How long a service has to finish when the engine shuts down.
const DRAIN: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(crate) struct Services {
    settings: NetSettings,
    nets: Supervisor<network::Net>,
    vaults: Supervisor<keeping::Vault>,
    net: Option<Arc<Net>>,
    vault: Option<Vault>,
    /// Whether `net` is bound to `vault`, rather than to one that died.
    are_bound: bool,
    profile: Option<Profile>,
}

#[derive(Debug)]
pub(crate) struct Net {
    pub child: Child,
    pub link: network::broker::Serving,
    /// The broker's own link for each zone.
    zones: Mutex<HashMap<Zone, Arc<fetching::Client>>>,
}

#[derive(Debug)]
struct Vault {
    child: Child,
    link: keeping::broker::Serving,
}

impl Services {
    pub(crate) fn new(spawner: &Spawner, settings: NetSettings, profile: Option<Profile>) -> Self {
        let (nets, vaults) =
            (Supervisor::new(spawner, &net::ROLE), Supervisor::new(spawner, &vault::ROLE));
        Self { settings, nets, vaults, net: None, vault: None, are_bound: false, profile }
    }

    /// Net, running and bound to a running vault.
    pub(crate) fn net(&mut self) -> Result<Arc<Net>, Error> {
        self.net.take_if(|net| !is_alive(&net.child, &net.link));
        self.vault.take_if(|vault| !is_alive(&vault.child, &vault.link));
        let vault = match self.vault.take() {
            Some(vault) => vault,
            None => {
                self.are_bound = false;
                self.start_vault()?
            }
        };
        let vault = self.vault.insert(vault);
        let net = match self.net.clone() {
            Some(net) if self.are_bound => return Ok(net),
            Some(net) => net.ask(net.link.bind_vault(vault.new_link()?)).map(|()| net)?,
            None => Net::start(&mut self.nets, self.settings.clone(), vault.new_link()?)?.into(),
        };
        self.are_bound = true;
        Ok(self.net.insert(net).clone())
    }

    pub(crate) fn has_started(&self) -> bool {
        self.nets.child().is_some()
    }

    /// The latest, running or not.
    pub(crate) fn vault(&self) -> Option<&Child> {
        self.vaults.child()
    }

    /// The latest of each, running or not.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Child> {
        self.nets.child().into_iter().chain(self.vault())
    }

    fn start_vault(&mut self) -> Result<Vault, Error> {
        let (child, shut) = spawn(&mut self.vaults)?;
        let path = self.profile.as_ref().map(Profile::cookies).unwrap_or_default();
        let open =
            |file| match shut.open(file).and_then(|opening| Ok(opening.recv_timeout(PATIENCE)?)) {
                Ok(InOpening::Opened(link)) => Ok(link),
                Ok(InOpening::Unreadable(reason, _)) => Err(Error::Profile(
                    path,
                    format!("{reason}; to start without its cookies, move it away").into(),
                )),
                Err(error) => Err(Error::from_link(error, &child)),
            };
        let link = match &self.profile {
            Some(profile) => profile.with_cookies(|file| open(Some(file))),
            None => open(None),
        }?;
        Ok(Vault { child, link })
    }
}

/// Net goes first, since its last fetches may still set cookies. The profile is unlocked last.
impl Drop for Services {
    fn drop(&mut self) {
        self.children().for_each(|child| drop(child.shutdown(DRAIN)));
    }
}

fn is_alive(child: &Child, link: &impl Endpoint) -> bool {
    child.try_wait().is_none() && link.check_open().is_ok()
}

fn spawn<E: Start>(supervisor: &mut Supervisor<E>) -> Result<(Child, E::Peer), Error> {
    // Two vaults must never write one file.
    if let Some(before) = supervisor.child() {
        before.shutdown(DRAIN);
    }
    let (child, link) = supervisor.spawn()?;
    link.set_limits(Limits::default().stall(PATIENCE));
    Ok((child, link))
}

impl Vault {
    /// The broker keeps no end of it, so no cookie can reach the broker this way.
    fn new_link(&self) -> Result<Unconnected<jar::Net>, Error> {
        let (nets, vaults) = ipc_core::link()?;
        self.link.bind_net(vaults).map_err(|error| Error::from_link(error, &self.child))?;
        Ok(nets)
    }
}

impl Net {
    fn start(
        supervisor: &mut Supervisor<network::Net>,
        settings: NetSettings,
        vault: Unconnected<jar::Net>,
    ) -> Result<Self, Error> {
        let (child, idle) = spawn(supervisor)?;
        match idle.start(settings, vault).and_then(|starting| Ok(starting.recv_timeout(PATIENCE)?))
        {
            Ok(InStarting::Started(link)) => Ok(Self { child, link, zones: Mutex::default() }),
            Ok(InStarting::Refused(reason, _)) => Err(Error::Settings(reason)),
            Err(error) => Err(Error::from_link(error, &child)),
        }
    }

    /// Waits for a call on the control link.
    pub(crate) fn ask<T>(&self, call: Pending<T>) -> Result<T, Error> {
        call.wait_timeout(PATIENCE).map_err(|error| Error::from_link(error, &self.child))
    }

    pub(crate) fn fetcher(&self, zone: &Zone) -> Result<Arc<fetching::Client>, Error> {
        let mut zones = self.zones.lock();
        if let Some(link) = zones.get(zone) {
            return Ok(link.clone());
        }
        let (ours, nets) = ipc_core::link::<fetching::Client>()?;
        self.link
            .serve_fetches(zone.clone(), nets)
            .map_err(|error| Error::from_link(error, &self.child))?;
        let link = Arc::new(ours.open()?);
        zones.insert(zone.clone(), link.clone());
        Ok(link)
    }

    /// Whether `link` was that of a zone that has since been closed.
    pub(crate) fn has_closed(&self, zone: &Zone, link: &Arc<fetching::Client>) -> bool {
        self.zones.lock().get(zone).is_none_or(|open| !Arc::ptr_eq(open, link))
    }

    pub(crate) fn close_zone(&self, zone: &Zone) -> Pending<()> {
        // Locked until the call is queued, so that a new link for the zone comes after it.
        let mut zones = self.zones.lock();
        zones.remove(zone);
        self.link.close_zone(zone.clone())
    }
}

//! The long-lived children. Every method here may block on one, so the broker's loop calls none.

mod lookups;
mod net;
mod relay;
mod service;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fmt, io};

use contracts::storage_control::broker::OpenOutcome;
use contracts::{
    Identity, PAGE_MEMORY, Quotas, Zone, font_control, fonts, gpu_control, local_storage, mixing,
    page_policy, painting, storage_control, viewing,
};
use ipc_core::process::{Child, SpawnError, Spawner};
use ipc_core::{TryError, Unconnected};
use parking_lot::{Mutex, MutexGuard, RwLock};

use self::net::{Net, NetAndVault};
pub(crate) use self::service::DRAIN;
use self::service::{Control, SERVICE_TIMEOUT, Service};
use crate::meter::{Meter, TICK};
use crate::profile::{Profile, ProfileFile};
use crate::{Config, Error};

/// The services, in the order in which they are shut down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ServiceKind {
    Net,
    Vault,
    Storage,
    Font,
    Gpu,
    Zygote,
}

/// A callback for each service that has become ready.
pub(crate) struct OnStart(pub Box<dyn Fn(ServiceKind, Child) + Send + Sync>);

impl OnStart {
    fn of(&self, kind: ServiceKind) -> impl FnOnce(Child) {
        move |child| (self.0)(kind, child)
    }
}

impl fmt::Debug for OnStart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OnStart")
    }
}

/// Each service has a lock of its own, so that one which hangs holds up no other.
#[derive(Debug)]
pub(crate) struct Services {
    spawner: Spawner,
    /// The spawner that starts the zygote of renderers and decoders.
    page_spawner: Spawner,
    on_start: OnStart,
    quotas: Quotas,
    is_closed: AtomicBool,
    /// What ended the broker's loop, if the embedder did not.
    poll_error: OnceLock<io::Error>,
    net: Mutex<NetAndVault>,
    storage: Mutex<Service<storage_control::Storage, storage_control::broker::Serving>>,
    font: Mutex<Service<font_control::Font, font_control::Broker>>,
    gpu: Mutex<Service<gpu_control::Gpu, gpu_control::Broker>>,
    zygote: Mutex<Option<Spawner>>,
    mixers: Mutex<Vec<Child>>,
    profile: RwLock<Option<Profile>>,
}

impl Services {
    pub(crate) fn new(config: Config, on_start: OnStart) -> Result<Self, Error> {
        let Config { spawner, net, profile, quotas, bounds } = config;
        let page_spawner = spawner.clone().policy(match (spawner.given_policy(), bounds.memory) {
            (None, memory) => page_policy(memory),
            // A bound that was left alone must not raise the limit in the embedder's policy.
            (Some(policy), PAGE_MEMORY) => policy.clone(),
            (Some(policy), memory) => policy.clone().max_memory(memory),
        });
        Ok(Self {
            profile: profile.as_deref().map(Profile::lock).transpose()?.into(),
            net: NetAndVault::new(&spawner, net).into(),
            storage: Service::new(&spawner, &storage::ROLE).into(),
            font: Service::new(&spawner, &font::ROLE).into(),
            gpu: Service::new(&spawner, &gpu::ROLE).into(),
            zygote: Mutex::default(),
            mixers: Mutex::default(),
            is_closed: AtomicBool::new(false),
            poll_error: OnceLock::new(),
            spawner,
            page_spawner,
            on_start,
            quotas,
        })
    }

    /// Starts a service unless it is running.
    pub(crate) fn start(&self, kind: ServiceKind) -> Result<(), Error> {
        match kind {
            ServiceKind::Net | ServiceKind::Vault => self.net().map(drop),
            ServiceKind::Storage => self.tell_storage(|_| Ok(())),
            ServiceKind::Font => self.tell(&self.font, kind, |_| Ok(())),
            ServiceKind::Gpu => self.tell(&self.gpu, kind, |_| Ok(())),
            ServiceKind::Zygote => self.fork(|_| Ok(())),
        }
    }

    pub(crate) fn net(&self) -> Result<Arc<Net>, Error> {
        self.lock(&self.net)?.get(self.profile.read().as_ref(), &self.on_start)
    }

    /// Lets `fork` start a renderer or a decoder. A zygote that has died is replaced only then.
    pub(crate) fn fork<T>(
        &self,
        fork: impl FnOnce(&Spawner) -> Result<T, SpawnError>,
    ) -> Result<T, Error> {
        let mut zygote = self.lock(&self.zygote)?;
        let id = |zygote: &Spawner| zygote.zygote_child()?.id();
        let before = zygote.as_ref().and_then(id);
        let zygote = match &mut *zygote {
            Some(zygote) => zygote,
            absent => {
                absent.insert(self.page_spawner.clone().zygote(&[&renderer::ROLE, &decoder::ROLE])?)
            }
        };
        let forked = fork(zygote);
        if let Some(child) =
            zygote.zygote_child().filter(|it| it.id().is_some() && it.id() != before)
        {
            self.on_start.of(ServiceKind::Zygote)(child);
        }
        Ok(forked?)
    }

    /// Starts an audio process. It is never restarted, since it would have lost its mix.
    pub(crate) fn spawn_mixer(&self) -> Result<(Child, mixing::Broker), Error> {
        let mut mixers = self.lock(&self.mixers)?;
        let (child, link) = self.spawner.spawn(&audio::ROLE)?;
        mixers.retain(|mixer| mixer.try_wait().is_none());
        mixers.push(child.clone());
        Ok((child, link))
    }

    pub(crate) fn mixers(&self) -> Vec<Child> {
        self.mixers.lock().clone()
    }

    pub(crate) fn serve_fonts(&self, link: Unconnected<fonts::Server>) -> Result<(), Error> {
        self.tell(&self.font, ServiceKind::Font, |font| font.admit(link))
    }

    pub(crate) fn serve_scene(
        &self,
        painting: Unconnected<painting::Gpu>,
        viewing: Unconnected<viewing::Gpu>,
    ) -> Result<(), Error> {
        self.tell(&self.gpu, ServiceKind::Gpu, |gpu| gpu.admit(painting, viewing))
    }

    pub(crate) fn serve_storage(
        &self,
        identity: Identity,
        link: Unconnected<local_storage::Server>,
    ) -> Result<(), Error> {
        self.tell_storage(|storage| storage.admit(identity, link))
    }

    /// Closes a zone in net and the vault. It does nothing if neither is running.
    pub(crate) fn close_in_net(&self, zone: Zone) -> Result<(), Error> {
        if !self.lock(&self.net)?.is_running() {
            return Ok(());
        }
        let net = self.net()?;
        net.ask(net.close_zone(zone))
    }

    /// Closes a zone in storage, if storage is running.
    pub(crate) fn close_in_storage(&self, zone: Zone) -> Result<(), Error> {
        self.lock(&self.storage)?.running().map_or(Ok(()), |(child, storage)| {
            storage.close_zone(zone).map_err(|error| Error::from_link(error, child))
        })
    }

    /// Pings each service, and kills one that uses `patience` of processor time without answering,
    /// or makes no progress for that long.
    pub(crate) fn kill_unresponsive(&self, patience: Duration) {
        // Skip a service whose lock is held: another thread is calling it, with a timeout of its
        // own.
        let [net, vault] = self.net.try_lock().map(|mut it| it.ping()).unwrap_or_default();
        let storage = self.storage.try_lock().and_then(|mut it| it.ping());
        let font = self.font.try_lock().and_then(|mut it| it.ping());
        let gpu = self.gpu.try_lock().and_then(|mut it| it.ping());
        for (child, mut ping) in [net, vault, storage, font, gpu].into_iter().flatten() {
            let mut meter = Meter::start(&child, patience, patience);
            while let Err(TryError::Again(unanswered, _)) = ping.wait_timeout(TICK) {
                if meter.tick(&child).is_some() {
                    tracing::warn!(role = child.name(), ?patience, "killing a service that hangs");
                    child.kill_after(Duration::ZERO);
                    break;
                }
                ping = unanswered;
            }
        }
    }

    /// From now on nothing starts.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
    }

    /// Fails once the engine has begun to shut down.
    pub(crate) fn check_open(&self) -> Result<(), Error> {
        if self.is_closed.load(Ordering::SeqCst) { Err(self.shutdown_error()) } else { Ok(()) }
    }

    pub(crate) fn record_poll_error(&self, error: io::Error) {
        self.poll_error.get_or_init(|| error);
    }

    /// What a caller is told when the engine has stopped.
    pub(crate) fn shutdown_error(&self) -> Error {
        let Some(error) = self.poll_error.get() else { return Error::ShutDown };
        io::Error::new(error.kind(), format!("the broker cannot wait on its links: {error}")).into()
    }

    /// Ends whatever still runs, and then unlocks the profile.
    pub(crate) fn shut_down(&self) {
        self.net.lock().shut_down();
        self.storage.lock().shut_down();
        self.font.lock().shut_down();
        self.gpu.lock().shut_down();
        let zygote = self.zygote.lock().as_ref().and_then(Spawner::zygote_child);
        for child in zygote.into_iter().chain(self.mixers()) {
            child.kill();
            child.wait();
        }
        self.profile.write().take();
    }

    fn lock<'a, T>(&self, service: &'a Mutex<T>) -> Result<MutexGuard<'a, T>, Error> {
        let service = service.lock();
        self.check_open().map(|()| service)
    }

    /// Starts a service if necessary, and sends it a message. It is for services that need no
    /// set-up.
    fn tell<E: ipc_core::Start<Peer: Control>>(
        &self,
        service: &Mutex<Service<E, E::Peer>>,
        kind: ServiceKind,
        send: impl FnOnce(&E::Peer) -> ipc_core::Result<()>,
    ) -> Result<(), Error> {
        let mut service = self.lock(service)?;
        let (child, link) = service.get(self.on_start.of(kind), |_, link| Ok(link))?;
        send(link).map_err(|error| Error::from_link(error, child))
    }

    fn tell_storage(
        &self,
        send: impl FnOnce(&storage_control::broker::Serving) -> ipc_core::Result<()>,
    ) -> Result<(), Error> {
        let mut storage = self.lock(&self.storage)?;
        let (child, link) =
            storage.get(self.on_start.of(ServiceKind::Storage), |child, idle| {
                Profile::load(self.profile.read().as_ref(), ProfileFile::Storage, |file| {
                    let opening = idle.open(file, self.quotas);
                    match opening.and_then(|opening| Ok(opening.wait_timeout(SERVICE_TIMEOUT)?)) {
                        Ok(OpenOutcome::Opened(link)) => Ok(Ok(link)),
                        Ok(OpenOutcome::Unreadable(reason, _)) => Ok(Err(reason)),
                        Err(error) => Err(Error::from_link(error, child)),
                    }
                })
            })?;
        send(link).map_err(|error| Error::from_link(error, child))
    }
}

//! The embedder's handle on the engine.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use contracts::{WebUrl, Zone};
use futures_channel::oneshot;
use ipc_core::process::Child;
use ipc_core::sandbox::Layers;
use parking_lot::Mutex;

use crate::broker::{Broker, Mailbox};
use crate::services::Services;
use crate::{Config, Error, Events, TabId, events};

/// Starts an engine, and locks its profile if it has one. No process starts until it is needed.
///
/// It raises this process's soft limit on descriptors to the hard limit. The kernel counts
/// descriptors that any child has left unread against that limit, so a low one would let one page
/// make the others fail.
///
/// # Errors
///
/// - [`Error::ProfileInUse`] if another engine holds the profile.
/// - [`Error::Profile`] if the profile's directory cannot be created, opened or locked.
/// - [`Error::Io`] if the limit cannot be raised, or the broker's thread cannot be set up.
pub fn start(config: Config) -> Result<(Engine, Events), Error> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    let (emitter, events) = events::channel(config.bounds.queue);
    let broker = Broker::new(config, emitter)?;
    let (mailbox, services) = broker.handles();
    let thread = thread::Builder::new().name("broker".into()).spawn(|| broker.run())?;
    Ok((Engine(Arc::new(Inner { mailbox, services, thread: Some(thread).into() })), events))
}

/// A handle on a running engine, for any thread.
///
/// The engine [shuts down](Self::shut_down) when its last handle, tab, render and mixer have been
/// dropped.
#[derive(Debug, Clone)]
pub struct Engine(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    mailbox: Mailbox,
    services: Arc<Services>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Engine {
    /// Sets a cookie in `zone`, as if `url` had sent `line` in a `Set-Cookie` header.
    ///
    /// # Errors
    ///
    /// - [`Error::Cookie`] if the cookie breaks a rule, or cannot be stored.
    /// - [`Error::Settings`], [`Error::ExtraRoots`], [`Error::Profile`] or [`Error::Spawn`] if the
    ///   network service or the cookie vault cannot start.
    /// - [`Error::Crashed`] or [`Error::Link`] if one of those fails, or does not answer in 20 s.
    /// - [`Error::ShutDown`] if the engine has shut down.
    pub fn set_cookie(
        &self,
        zone: &Zone,
        url: &WebUrl,
        line: impl Into<Vec<u8>>,
    ) -> Result<(), Error> {
        let net = self.services().net()?;
        Ok(net.ask(net.link.set_cookie(zone.clone(), url.clone(), line.into()))??)
    }

    /// Ends the zone's tabs, renders, fetches and connections, and forgets its session cookies.
    ///
    /// The zone can be used again afterwards. A named one keeps its storage and persistent cookies.
    ///
    /// # Errors
    ///
    /// [`Error::ShutDown`] if the engine has shut down. Otherwise it fails only if the network
    /// service or the cookie vault does, as for [`set_cookie`](Self::set_cookie). The zone's tabs
    /// and renders have ended even then.
    pub fn close_zone(&self, zone: &Zone) -> Result<(), Error> {
        let (zone, (sender, closed)) = (zone.clone(), oneshot::channel());
        self.mailbox().send(|broker| broker.close_zone(zone, sender));
        pollster::block_on(closed).unwrap_or_else(|_| Err(self.services().shutdown_error()))
    }

    /// The running services, the zygote and the mixers, then each tab's renderer and decoders.
    pub fn processes(&self) -> Vec<Process> {
        let (sender, children) = oneshot::channel();
        self.mailbox().send(|broker| drop(sender.send(broker.children())));
        let mut children = pollster::block_on(children).unwrap_or_default();
        children.extend(self.services().mixers().into_iter().map(|mixer| (None, mixer)));
        children.retain(|(_, child)| child.try_wait().is_none());
        children.sort_by_key(|&(tab, _)| tab);
        children.into_iter().map(|(tab, child)| Process::new(tab, child)).collect()
    }

    /// Ends every tab and mixer, gives fetches in flight a moment, and returns when every
    /// process is gone.
    pub fn shut_down(&self) {
        self.0.shut_down();
    }

    pub(crate) fn mailbox(&self) -> &Mailbox {
        &self.0.mailbox
    }

    pub(crate) fn services(&self) -> &Services {
        &self.0.services
    }
}

impl Inner {
    fn shut_down(&self) {
        self.mailbox.post(Broker::stop);
        // An executor that polls inside a wake can drop the last handle on the broker's thread.
        if !self.mailbox.is_read_here() {
            let mut thread = self.thread.lock();
            let _ = thread.take().map(JoinHandle::join);
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.shut_down();
    }
}

/// A running process of the engine, or the thread that stands in for one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Process {
    /// The role's name.
    pub role: &'static str,
    /// The process ID, or `None` for a thread.
    pub id: Option<u32>,
    /// The sandbox layers that confine it.
    pub layers: Layers,
    /// The tab or render that it works for, if it is neither a service nor a mixer.
    pub tab: Option<TabId>,
    child: Child,
}

impl Process {
    fn new(tab: Option<TabId>, child: Child) -> Self {
        Self { role: child.name(), id: child.id(), layers: child.layers().clone(), tab, child }
    }

    /// Kills it, as a task manager would. The engine takes that for a crash.
    pub fn kill(&self) {
        self.child.kill();
    }
}

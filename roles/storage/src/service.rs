//! Serves the broker and every renderer from one thread. Only the broker's link can end it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use contracts::local_storage::server::InOpen;
use contracts::storage_control::storage::{InIdle, InServing, Serving};
use contracts::{Identity, local_storage, storage_control};
use ipc_core::process::Outcome;
use ipc_core::{Error, LinkSet, Unconnected};

use crate::items::Scope;
use crate::store::Store;

/// How long a change may wait to be safe from a power cut. It is safe from a kill at once.
const FLUSH_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Peer {
    Broker,
    Renderer(u64),
}

struct Client {
    link: local_storage::Server,
    origin: Scope,
}

pub(crate) fn run(broker: storage_control::Storage) -> Outcome {
    let InIdle::Open { file, quotas, next: opening } = broker.recv()?;
    let store = match Store::open(file.map(Into::into), quotas) {
        Ok(store) => store,
        Err(reason) => {
            drop(opening.unreadable(reason.to_string().into())?);
            return Ok(());
        }
    };
    let mut service = Service { store, links: LinkSet::new()?, clients: HashMap::new(), served: 0 };
    let outcome = service.run(opening.opened()?);
    service.store.flush();
    outcome
}

struct Service {
    store: Store,
    links: LinkSet<Peer>,
    clients: HashMap<u64, Client>,
    served: u64,
}

impl Service {
    fn run(&mut self, mut broker: Serving) -> Outcome {
        self.links.insert(Peer::Broker, &broker)?;
        loop {
            let mut next = Some(self.links.wait()?);
            let flush_at = Instant::now() + FLUSH_DELAY;
            while let Some(peer) = next {
                match peer {
                    Peer::Broker => self.obey(&mut broker)?,
                    Peer::Renderer(id) => self.answer(id),
                }
                next = match flush_at.checked_duration_since(Instant::now()) {
                    Some(left) => self.links.wait_timeout(left)?,
                    None => None,
                };
            }
            self.store.flush();
        }
    }

    fn obey(&mut self, broker: &mut Serving) -> Outcome {
        match broker.try_recv()? {
            Some(InServing::Admit { identity, link }) => {
                if let Err(error) = self.admit(&identity, link) {
                    log_dropped(&error);
                }
            }
            Some(InServing::CloseZone(zone)) => {
                let scope = Scope::of_zone(&zone);
                self.clients.retain(|_, client| !scope.contains(&client.origin));
                self.store.close(&zone)?;
            }
            Some(InServing::Ping(reply)) => reply.send(())?,
            None => {}
        }
        Ok(())
    }

    fn admit(
        &mut self,
        identity: &Identity,
        link: Unconnected<local_storage::Server>,
    ) -> ipc_core::Result<()> {
        let link = link.open()?;
        self.served += 1;
        self.links.insert(Peer::Renderer(self.served), &link)?;
        self.clients.insert(self.served, Client { link, origin: Scope::of_origin(identity) });
        Ok(())
    }

    /// A renderer that died or broke the protocol is dropped.
    fn answer(&mut self, id: u64) {
        if let Some(client) = self.clients.get_mut(&id)
            && let Err(error) = client.serve(&mut self.store)
        {
            log_dropped(&error);
            self.clients.remove(&id);
        }
    }
}

/// A renderer that has merely gone is no error.
fn log_dropped(error: &Error) {
    if !matches!(error, Error::Closed) {
        tracing::warn!(%error, "dropped a renderer");
    }
}

impl Client {
    fn serve(&mut self, store: &mut Store) -> ipc_core::Result<()> {
        let Self { link, origin } = self;
        match link.try_recv()? {
            Some(InOpen::Get(key, reply)) => reply.send(store.get(origin, &key)),
            Some(InOpen::Set { key, value, reply }) => reply.send(store.set(origin, &key, value)),
            Some(InOpen::Remove(key, reply)) => reply.send(store.remove(origin, &key)),
            Some(InOpen::Clear(reply)) => reply.send(store.clear(origin)),
            Some(InOpen::Keys(reply)) => reply.send(store.keys(origin)),
            None => Ok(()),
        }
    }
}

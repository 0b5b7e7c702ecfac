//! Serves the broker and every renderer from one thread. Only the broker's link can end it.

use std::time::Duration;

use contracts::storage_control::storage::{InIdle, InServing, Serving};
use contracts::{StorageError, link_limits, local_storage, service_links, storage_control};
use ipc_core::process::Outcome;
use ipc_core::{ClientId, Clients, Endpoint};

use crate::items::Scope;
use crate::store::Store;

/// How long a change may wait to be safe from a power cut. It is safe from a kill at once.
const FLUSH_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Key {
    Broker,
    Renderer(ClientId),
    Flush,
}

pub(crate) fn run(broker: storage_control::Storage) -> Outcome {
    let InIdle::Open { file, quotas, next: opening } = broker.recv()?;
    let mut store = match Store::open(file.map(Into::into), quotas) {
        Ok(store) => store,
        Err(reason) => return Ok(opening.unreadable(reason.to_string().into()).map(drop)?),
    };
    let outcome = serve(opening.opened()?, &mut store);
    store.flush();
    outcome
}

fn serve(mut broker: Serving, store: &mut Store) -> Outcome {
    let mut links = service_links(Key::Broker, &broker)?;
    let (mut renderers, mut flush) = (Clients::new(), None);
    loop {
        match links.wait()? {
            Key::Broker => match broker.try_recv()? {
                Some(InServing::Admit { identity, link }) => {
                    let (link, scope) = (link.open()?, Scope::of_origin(&identity));
                    link.set_limits(link_limits());
                    renderers.admit(&mut links, Key::Renderer, link, scope)?;
                }
                Some(InServing::CloseZone(zone)) => {
                    let scope = Scope::of_zone(&zone);
                    renderers.retain(|renderer| !scope.contains(&renderer.state));
                    store.close(&zone)?;
                }
                None => {}
            },
            Key::Renderer(id) => {
                renderers.serve(id, |renderer, call| {
                    call.answer_with(&mut Area { store, origin: &renderer.state })
                });
            }
            Key::Flush => {
                store.flush();
                flush = None;
                continue;
            }
        }
        flush.get_or_insert_with(|| links.set_timer(Key::Flush, FLUSH_DELAY));
    }
}

/// One origin's part of the store.
struct Area<'a> {
    store: &'a mut Store,
    origin: &'a Scope,
}

impl local_storage::server::Handler for Area<'_> {
    fn get(&mut self, key: String) -> Result<Option<String>, StorageError> {
        self.store.get(self.origin, &key)
    }

    fn set(&mut self, key: String, value: String) -> Result<(), StorageError> {
        self.store.set(self.origin, &key, value)
    }

    fn remove(&mut self, key: String) -> Result<(), StorageError> {
        self.store.remove(self.origin, &key)
    }

    fn clear(&mut self) -> Result<(), StorageError> {
        self.store.clear(self.origin)
    }

    fn keys(&mut self) -> Result<Vec<String>, StorageError> {
        self.store.keys(self.origin)
    }
}

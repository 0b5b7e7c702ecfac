//! The table of a service's clients.

use std::collections::BTreeMap;
use std::error::Error as StdError;
use std::io;

use super::{Error, LinkSet, Receive, log_dismissal};

/// The clients of a service, each with its link and a state of your own.
///
/// A client that leaves, breaks the protocol or fails its handler is dropped with its state, and the
/// others go on. With the `tracing` feature, a client that is dropped for a fault is logged as a
/// warning. The table has no bound of its own, so check [`len`](Self::len) before you admit a client
/// that you distrust.
///
/// One thread serves every client, so a handler must not wait. Each of these returns at once:
///
/// | To | Use |
/// |---|---|
/// | answer when something else has happened | keep the [`Reply`](crate::Reply) |
/// | answer after work that blocks, or that reads an upload | [`Reply::send_later`](crate::Reply::send_later) |
/// | answer with a call on another link | [`Reply::forward`](crate::Reply::forward) |
/// | send a stream of any length | [`StreamReply::finish_with`](crate::StreamReply::finish_with) |
///
/// A client may pause for any time. Events and stream items that it is not ready for are queued, up to
/// [`Limits::overflow`](crate::Limits::overflow), which is 64 MiB by default. Past that a send fails as
/// [`Full`](Error::Full).
///
/// For clients that connect to a path, a `Service` runs the loop. Write your own, as here, for links that come
/// another way or to wait for other things too.
///
/// ```
/// use ipc_core::{ClientId, Clients, LinkSet, Protocol};
///
/// #[derive(Protocol)]
/// pub enum Tally {
///     #[call(reply = u32)]
///     Add(u32),
/// }
///
/// struct Total(u32);
///
/// impl tally::server::Handler for Total {
///     fn add(&mut self, amount: u32) -> u32 {
///         self.0 += amount;
///         self.0
///     }
/// }
///
/// fn main() -> ipc_core::Result<()> {
///     let (mut set, mut clients) = (LinkSet::<ClientId>::new()?, Clients::new());
///     for amount in [1, 2] {
///         let (client, link) = tally::pair()?;
///         clients.admit(&mut set, |id| id, link, Total(0))?;
///         std::thread::spawn(move || assert_eq!(client.add(amount).wait().unwrap(), amount));
///     }
///     while !clients.is_empty() {
///         clients.serve(set.wait()?, |client, call| call.answer_with(&mut client.state));
///     }
///     Ok(())
/// }
/// ```
#[derive(Debug)]
pub struct Clients<E, S> {
    table: BTreeMap<ClientId, Client<E, S>>,
    last: u64,
}

/// One of the [`Clients`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Client<E, S> {
    /// Its endpoint, on which to send it events.
    pub link: E,
    /// What the service keeps for it.
    pub state: S,
}

/// Names one client of one table. It is never given to another, so a stale ID does no harm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(u64);

impl<E, S> Default for Clients<E, S> {
    fn default() -> Self {
        Self { table: BTreeMap::new(), last: 0 }
    }
}

impl<E: Receive, S> Clients<E, S> {
    /// An empty table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a client to the table and to `set`. `key` turns the client's ID into its key in the set.
    ///
    /// # Errors
    /// If a set or tokio already drives the link.
    pub fn admit<K: Clone + Send + Sync + 'static>(
        &mut self,
        set: &mut LinkSet<K>,
        key: impl FnOnce(ClientId) -> K,
        link: E,
        state: S,
    ) -> io::Result<ClientId> {
        self.last += 1;
        let id = ClientId(self.last);
        set.insert(key(id), &link)?;
        link.__link().hold.with(|core| core.is_client = true);
        self.table.insert(id, Client { link, state });
        Ok(id)
    }

    /// Gives the client's next message, if it has one, to `handle`. Call it when the set gives its key.
    ///
    /// If receiving or `handle` fails, the client is dropped. It stays if `handle` fails as
    /// [`Unsupported`](Error::Unsupported), because a stream was [`Full`](Error::Full), or because the
    /// client has closed its link with messages still to be served. A closure that ends in `Ok(())` needs
    /// its error's type: write `Ok::<_, ipc_core::Error>(())`.
    pub fn serve<T, F: Into<Box<dyn StdError>>>(
        &mut self,
        id: ClientId,
        handle: impl FnOnce(&mut Client<E, S>, E::Received) -> Result<T, F>,
    ) -> Option<T> {
        let client = self.table.get_mut(&id)?;
        match client.link.__try_recv() {
            Ok(message) => {
                handle(client, message?).map_err(|error| self.note_failure(id, &*error.into())).ok()
            }
            Err(error) => {
                self.dismiss(id, &error);
                None
            }
        }
    }

    /// Calls `act` for each client, as to send all an event. One for which it fails is dropped.
    ///
    /// An event fails as [`Full`](Error::Full) for a client whose overflow is full. That client's link
    /// then ends as [`CutShort`](Error::CutShort), so it never misses an event without knowing.
    ///
    /// A client of an older version stays after [`Unsupported`](Error::Unsupported). One that has closed
    /// its link stays until all that it sent has been served.
    pub fn for_each<F: Into<Box<dyn StdError>>>(
        &mut self,
        mut act: impl FnMut(&mut Client<E, S>) -> Result<(), F>,
    ) {
        let failures =
            self.table.iter_mut().filter_map(|(&id, client)| Some((id, act(client).err()?.into())));
        for (id, error) in failures.collect::<Vec<(_, Box<dyn StdError>)>>() {
            self.note_failure(id, &*error);
        }
    }

    /// The client, unless it has been dropped.
    pub fn get_mut(&mut self, id: ClientId) -> Option<&mut Client<E, S>> {
        self.table.get_mut(&id)
    }

    /// Each client, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (ClientId, &Client<E, S>)> {
        self.table.iter().map(|(&id, client)| (id, client))
    }

    /// Takes a client out. Its link closes when that and its replies are dropped.
    pub fn remove(&mut self, id: ClientId) -> Option<Client<E, S>> {
        let client = self.table.remove(&id)?;
        client.link.__link().hold.with(|core| core.is_client = false);
        Some(client)
    }

    /// Drops the clients for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(&mut Client<E, S>) -> bool) {
        self.table.retain(|_, client| keep(client));
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    fn note_failure(&mut self, id: ClientId, error: &(dyn StdError + 'static)) {
        let has_left = |client: &Client<E, S>| client.link.__link().hold.socket.has_hung_up();
        let has_refused_item = |client: &Client<E, S>| {
            client.link.__link().hold.with(|core| std::mem::take(&mut core.has_refused_item))
        };
        match error.downcast_ref() {
            Some(Error::Unsupported { .. }) => {}
            // Only the stream fails, and its caller is told so.
            Some(Error::Full) if self.table.get(&id).is_some_and(has_refused_item) => {}
            Some(Error::Closed) if self.table.get(&id).is_some_and(has_left) => {}
            _ => self.dismiss(id, error),
        }
    }

    /// The link is ended too, since a reply or a sender that is kept elsewhere would hold it open.
    fn dismiss(&mut self, id: ClientId, error: &(dyn StdError + 'static)) {
        let Some(client) = self.table.remove(&id) else { return };
        if !matches!(error.downcast_ref(), Some(Error::Closed)) {
            let link = &client.link.__link().hold;
            link.with(|core| core.fail(Error::Closed));
            log_dismissal(link.spec, error);
        }
    }
}

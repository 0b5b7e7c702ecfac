//! The loops that serve all the clients of a listener: on one thread, or under tokio.

use std::convert::Infallible;
use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, io};

use super::set::LinkId;
use super::{Client, ClientId, Clients, Credentials, LinkSet, Listener, Receive, Start};
use crate::sys::Deadline;

/// How long newcomers wait before the next try, while there are no descriptors or no room for them.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Serves every client of a [`Listener`] from one thread.
///
/// ```
/// use ipc_core::{Listener, Protocol, Service, Unconnected};
///
/// #[derive(Protocol)]
/// pub enum Counting {
///     #[call(stream = u64)]
///     From(u64),
/// }
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let directory = tempfile::tempdir()?;
///     let path = directory.path().join("counting");
///     let service = Service::<counting::Server>::new(Listener::bind(&path)?)?;
///     std::thread::spawn(|| {
///         service.run(|_client, counting::server::InOpen::From(first, reply)| {
///             reply.finish_with((first..).map(Ok))
///         })
///     });
///
///     let client = Unconnected::<counting::Client>::connect(&path)?.open()?;
///     assert_eq!(client.from(7).recv()?, Some(7));
///     Ok(())
/// }
/// ```
///
/// It keeps its [`Clients`], whose page says how a handler answers without waiting, and when a client is dropped.
/// While this process is out of descriptors, newcomers wait and the others are served.
pub struct Service<E, S = ()> {
    clients: Clients<E, S>,
    set: LinkSet<Key>,
    listener: Listener<E>,
    /// The listener's place in the set. It has none while newcomers must wait.
    door: Option<LinkId>,
    admit: Admit<E, S>,
    max_clients: usize,
}

type Admit<E, S> = Box<dyn FnMut(&E, Credentials) -> Option<S> + Send>;

#[derive(Clone, Copy)]
enum Key {
    Listener,
    Retry,
    Client(ClientId),
}

impl<E: Start + Receive> Service<E> {
    /// Admits whoever may write to the listener's file, and keeps no state for a client.
    ///
    /// # Errors
    /// If the process is out of descriptors.
    pub fn new(listener: Listener<E>) -> io::Result<Self> {
        Self::admitting(listener, |_, _| Some(()))
    }
}

impl<E: Start + Receive, S> Service<E, S> {
    /// Asks `admit` for each newcomer's state, and closes the link of one for which it gives `None`.
    ///
    /// # Errors
    /// If the process is out of descriptors.
    pub fn admitting(
        listener: Listener<E>,
        admit: impl FnMut(&E, Credentials) -> Option<S> + Send + 'static,
    ) -> io::Result<Self> {
        let (mut set, admit) = (LinkSet::new()?, Box::new(admit));
        let door = Some(set.insert_descriptor(Key::Listener, &listener)?);
        Ok(Self { clients: Clients::new(), set, listener, door, admit, max_clients: usize::MAX })
    }

    /// Makes newcomers wait while it has this many clients. One that has left counts until its last reply is
    /// gone. By default only descriptors bound them.
    #[must_use]
    pub fn max_clients(self, count: usize) -> Self {
        Self { max_clients: count, ..self }
    }

    /// Gives each message of each client to `handle`, for ever.
    ///
    /// # Errors
    /// As for [`serve`](Self::serve).
    pub fn run<F: Into<Box<dyn StdError>>>(
        mut self,
        mut handle: impl FnMut(&mut Client<E, S>, E::Received) -> Result<(), F>,
    ) -> io::Result<Infallible> {
        loop {
            self.serve(&mut handle)?;
        }
    }

    /// Blocks until `handle` has taken one message without failing, and returns its value. Between two calls you
    /// can reach the [`clients`](Self::clients), as to send all an event. Nothing is served meanwhile.
    ///
    /// # Errors
    /// If the system's call to wait fails. A client's failure drops that client alone.
    pub fn serve<T, F: Into<Box<dyn StdError>>>(
        &mut self,
        mut handle: impl FnMut(&mut Client<E, S>, E::Received) -> Result<T, F>,
    ) -> io::Result<T> {
        loop {
            if let Some(value) = self.serve_timeout(Duration::MAX, &mut handle)? {
                return Ok(value);
            }
        }
    }

    /// Like [`serve`](Self::serve), but gives `None` after `timeout`.
    ///
    /// # Errors
    /// As for `serve`.
    pub fn serve_timeout<T, F: Into<Box<dyn StdError>>>(
        &mut self,
        timeout: Duration,
        mut handle: impl FnMut(&mut Client<E, S>, E::Received) -> Result<T, F>,
    ) -> io::Result<Option<T>> {
        let deadline = Deadline::after(timeout);
        while let Some(key) = self.set.wait_until(deadline)? {
            match key {
                Key::Client(id) if let Some(value) = self.clients.serve(id, &mut handle) => {
                    return Ok(Some(value));
                }
                Key::Client(_) => {}
                Key::Listener => self.accept()?,
                Key::Retry => {
                    self.door = Some(self.set.insert_descriptor(Key::Listener, &self.listener)?);
                }
            }
            if deadline.has_passed() {
                break;
            }
        }
        Ok(None)
    }

    /// Those that it has now.
    pub fn clients(&mut self) -> &mut Clients<E, S> {
        &mut self.clients
    }

    fn accept(&mut self) -> io::Result<()> {
        let has_room = self.set.len() < self.max_clients;
        match has_room.then(|| self.listener.try_accept()) {
            Some(Ok(None)) => {}
            Some(Ok(Some((link, peer)))) => {
                if let Some(state) = (self.admit)(&link, peer) {
                    self.clients.admit(&mut self.set, Key::Client, link, state)?;
                }
            }
            refused => {
                refused.and_then(Result::err).inspect(log_accept_error);
                if let Some(door) = self.door.take() {
                    self.set.remove_descriptor(door, &self.listener)?;
                    self.set.set_timer(Key::Retry, ACCEPT_RETRY);
                }
            }
        }
        Ok(())
    }
}

#[cfg(feature = "tokio")]
impl<E: Start> Listener<E> {
    /// Runs `session` for each client, as a task of its own, for ever. Dropping the future ends them all.
    ///
    /// ```
    /// use ipc_core::{Listener, Protocol, Unconnected};
    ///
    /// #[derive(Protocol)]
    /// pub enum Maths {
    ///     #[call(reply = u64)]
    ///     Square(u64),
    /// }
    ///
    /// struct Calculator;
    ///
    /// impl maths::server::AsyncHandler for Calculator {
    ///     async fn square(&self, number: u64) -> u64 {
    ///         number * number
    ///     }
    /// }
    ///
    /// #[tokio::main]
    /// async fn main() -> Result<(), Box<dyn std::error::Error>> {
    ///     let directory = tempfile::tempdir()?;
    ///     let path = directory.path().join("maths");
    ///     let listener = Listener::<maths::Server>::bind(&path)?;
    ///     tokio::spawn(listener.serve_async(|link, _peer| link.serve_async(Calculator)));
    ///
    ///     let client = Unconnected::<maths::Client>::connect(&path)?.open()?;
    ///     assert_eq!(client.square(3).await?, 9);
    ///     Ok(())
    /// }
    /// ```
    ///
    /// A session that fails or panics ends alone. With the `tracing` feature its error is logged as a warning, unless
    /// that is the client's leaving. While this process is out of descriptors, newcomers wait.
    pub async fn serve_async<F>(
        mut self,
        mut session: impl FnMut(E, Credentials) -> F,
    ) -> Infallible
    where
        F: Future<Output = super::Result<()>> + Send + 'static,
    {
        let mut sessions = tokio::task::JoinSet::new();
        loop {
            let (link, peer) = match self.accept_async().await {
                Ok(newcomer) => newcomer,
                Err(error) => {
                    log_accept_error(&error);
                    tokio::time::sleep(ACCEPT_RETRY).await;
                    continue;
                }
            };
            tokio::task::coop::consume_budget().await;
            while sessions.try_join_next().is_some() {}
            let (spec, session) = (link.__link().hold.spec, session(link, peer));
            sessions.spawn(async move {
                match session.await {
                    Ok(()) | Err(super::Error::Closed) => {}
                    Err(error) => super::log_dismissal(spec, &error),
                }
            });
        }
    }
}

#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
fn log_accept_error(error: &io::Error) {
    #[cfg(feature = "tracing")]
    tracing::warn!(target: "ipc_core", %error, "cannot accept a client now");
}

impl<E, S> fmt::Debug for Service<E, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("listener", &self.listener).finish_non_exhaustive()
    }
}

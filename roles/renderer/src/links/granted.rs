//! A link that the broker grants: asked for when it is needed, and again when its service has died.
//!
//! The broker may hand the other end to a service that is dying and will never read it. So a link
//! is used only once the service has answered a ping on it.

use contracts::{Granting, granting};
use ipc_core::{Limits, Pending, Start, TryError, Unconnected};

use super::{Hub, Key};

type Ask<E> = fn(&granting::Renderer) -> Pending<Unconnected<E>>;

pub(super) struct Granted<E: Start> {
    /// Reported when the grant or the ping is answered, and when the link ends.
    key: Key,
    ask: Ask<E>,
    limits: Limits,
    asks_left: u8,
    asked: Option<Pending<Unconnected<E>>>,
    /// A new link, and its ping.
    untried: Option<(E, Pending<()>)>,
    link: Option<E>,
}

pub(super) enum GrantState<'a, E> {
    Open(&'a E),
    /// A new link is on its way. Its service will have nothing that was sent on an earlier one.
    Awaited,
    /// The broker will grant no more.
    Refused,
}

impl<E: Start> Granted<E> {
    pub(super) fn new(key: Key, ask: Ask<E>, limits: Limits) -> Self {
        Self {
            key,
            ask,
            limits,
            asks_left: Granting::PER_KIND,
            asked: None,
            untried: None,
            link: None,
        }
    }

    /// The link, unless it is known to have ended.
    pub(super) fn link(&self) -> Option<&E> {
        self.link.as_ref()
    }

    /// Gives up on a link whose service has failed a call.
    pub(super) fn discard(&mut self) {
        self.link = None;
    }

    /// Asks for the link if there is none, or it has ended.
    pub(super) fn demand(&mut self, hub: &mut Hub) -> GrantState<'_, E> {
        match self.asked.take().map(Pending::try_wait) {
            Some(Ok(end)) => {
                let link = end.open().ok().filter(|link| hub.set.insert(self.key, link).is_ok());
                if let Some(link) = link {
                    link.set_limits(self.limits);
                    let ping = ipc_core::ping(&link);
                    hub.set.watch(self.key, &ping);
                    self.untried = Some((link, ping));
                }
            }
            Some(Err(TryError::Again(call, _))) => {
                self.asked = Some(call);
                return GrantState::Awaited;
            }
            Some(Err(TryError::Failed(_))) | None => {}
        }
        match self.untried.take().map(|(link, ping)| (link, ping.try_wait())) {
            Some((link, Ok(()))) => return GrantState::Open(self.link.insert(link)),
            Some((link, Err(TryError::Again(ping, _)))) => {
                self.untried = Some((link, ping));
                return GrantState::Awaited;
            }
            Some((_, Err(TryError::Failed(_)))) | None => {}
        }
        self.link.take_if(|link| link.check_open().is_err());
        match &self.link {
            Some(link) => GrantState::Open(link),
            None if self.asks_left == 0 => GrantState::Refused,
            None => {
                self.asks_left -= 1;
                hub.set.watch(self.key, self.asked.insert((self.ask)(&hub.grants)));
                GrantState::Awaited
            }
        }
    }
}

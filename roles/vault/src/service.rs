//! Serves the broker and net from one thread. Only the broker's link can end the vault.

use std::time::SystemTime;

use contracts::cookie_jar::vault::InOpen;
use contracts::vault_control::vault::{InIdle, InServing};
use contracts::{CookieError, CookieSource, WebUrl, Zone, cookie_jar, vault_control};
use database::Unreadable;
use ipc_core::process::Outcome;
use ipc_core::{Error, LinkSet, Unconnected};

use crate::jar::{Changes, Jar};
use crate::rules::{self, Time};
use crate::store::Store;

#[derive(Clone, Copy)]
enum Peer {
    Broker,
    Net,
}

pub(crate) fn run(broker: vault_control::Vault) -> Outcome {
    let InIdle::Open(file, opening) = broker.recv()?;
    let mut vault = match file.map(|file| Vault::load(file.into())).transpose() {
        Ok(vault) => vault.unwrap_or_default(),
        Err(reason) => {
            drop(opening.unreadable(reason.to_string().into())?);
            return Ok(());
        }
    };
    let mut broker = opening.opened()?;
    let mut links = LinkSet::new()?;
    links.insert(Peer::Broker, &broker)?;
    let mut net = None;
    loop {
        match links.wait()? {
            Peer::Broker => match broker.try_recv()? {
                Some(InServing::BindNet(link)) => {
                    net = bind(&mut links, link).inspect_err(log_dropped).ok();
                }
                Some(InServing::Ping(reply)) => reply.send(())?,
                None => {}
            },
            // A net that died or broke the protocol is dropped, and the broker binds the next.
            Peer::Net => {
                if let Some(link) = &mut net
                    && let Err(error) = vault.serve(link)
                {
                    log_dropped(&error);
                    net = None;
                }
            }
        }
    }
}

fn bind(
    links: &mut LinkSet<Peer>,
    link: Unconnected<cookie_jar::Vault>,
) -> ipc_core::Result<cookie_jar::Vault> {
    let net = link.open()?;
    links.insert(Peer::Net, &net)?;
    Ok(net)
}

/// A net that has merely gone is no error.
fn log_dropped(error: &Error) {
    if !matches!(error, Error::Closed) {
        tracing::warn!(%error, "dropped net");
    }
}

#[derive(Default)]
struct Vault {
    jar: Jar,
    store: Option<Store>,
}

impl Vault {
    fn load(file: std::fs::File) -> Result<Self, Unreadable> {
        let mut jar = Jar::default();
        let mut store =
            Store::open(file, |serial, zone, cookie| jar.restore(serial, zone, cookie))?;
        store.forget_later(jar.sweep(now()));
        Ok(Self { jar, store: Some(store) })
    }

    fn serve(&mut self, net: &mut cookie_jar::Vault) -> ipc_core::Result<()> {
        let Some(call) = net.try_recv()? else { return Ok(()) };
        match call {
            InOpen::Attach { zone, url, relation, reply } => {
                reply.send(self.jar.attach(&zone, &url, relation, now()))
            }
            InOpen::Visible { zone, url, reply } => {
                reply.send(self.jar.visible(&zone, &url, now()))
            }
            InOpen::Set { zone, url, source, lines, reply } => {
                reply.send(self.set(&zone, &url, source, &lines))
            }
            InOpen::EndSession(zone, reply) => {
                self.jar.end_session(&zone);
                reply.send(())
            }
        }
    }

    fn set(
        &mut self,
        zone: &Zone,
        url: &WebUrl,
        source: CookieSource,
        lines: &[Vec<u8>],
    ) -> Result<(), CookieError> {
        let now = now();
        let mut changes = Changes::default();
        let mut verdict = Ok(());
        for line in lines {
            let set = rules::admit(line, url, source, now)
                .and_then(|cookie| self.jar.set(zone, cookie, source, now, &mut changes));
            verdict = verdict.and(set);
        }
        if let (Some(store), Some(name)) = (&mut self.store, zone.name()) {
            let saved = store.save(name, changes, &self.jar);
            saved.map_err(|error| CookieError::Storage(error.to_string().into()))?;
        }
        verdict.map_err(|refusal| CookieError::Refused(refusal.to_string().into()))
    }
}

fn now() -> Time {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}

//! Serves the broker and net from one thread. Only the broker's link can end the vault.

use std::time::SystemTime;

use contracts::vault_control::vault::{InIdle, InServing};
use contracts::{
    CookieError, CookieSource, Relation, WebUrl, Zone, cookie_jar, link_limits, service_links,
    vault_control,
};
use database::Unreadable;
use ipc_core::process::Outcome;
use ipc_core::{Clients, Endpoint};

use crate::jar::{Changes, Jar};
use crate::rules::{self, Time};
use crate::store::Store;

pub(crate) fn run(broker: vault_control::Vault) -> Outcome {
    let InIdle::Open(file, opening) = broker.recv()?;
    let mut vault = match file.map(|file| Vault::load(file.into())).transpose() {
        Ok(vault) => vault.unwrap_or_default(),
        Err(reason) => return Ok(opening.unreadable(reason.to_string().into()).map(drop)?),
    };
    let mut broker = opening.opened()?;
    let mut links = service_links(None, &broker)?;
    let mut nets = Clients::<cookie_jar::Vault, ()>::new();
    loop {
        if let Some(id) = links.wait()? {
            nets.serve(id, |_, call| call.answer_with(&mut vault));
        } else if let Some(InServing::BindNet(link)) = broker.try_recv()? {
            // There is only ever one net, and the broker has replaced it.
            nets.retain(|_| false);
            let link = link.open()?;
            link.set_limits(link_limits());
            nets.admit(&mut links, Some, link, ())?;
        }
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
}

impl cookie_jar::vault::Handler for Vault {
    fn attach(&mut self, zone: Zone, url: WebUrl, relation: Relation) -> Vec<u8> {
        self.jar.attach(&zone, &url, relation, now())
    }

    fn visible(&mut self, zone: Zone, url: WebUrl) -> Vec<u8> {
        self.jar.visible(&zone, &url, now())
    }

    fn end_session(&mut self, zone: Zone) {
        self.jar.end_session(&zone);
    }

    fn set(
        &mut self,
        zone: Zone,
        url: WebUrl,
        source: CookieSource,
        lines: Vec<Vec<u8>>,
    ) -> Result<(), CookieError> {
        let now = now();
        let mut changes = Changes::default();
        let mut verdict = Ok(());
        for line in lines {
            let set = rules::admit(&line, &url, source, now)
                .and_then(|cookie| self.jar.set(&zone, cookie, source, now, &mut changes));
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

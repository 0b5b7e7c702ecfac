//! Plays the broker against the real net and vault, so that a test can hold a renderer's links.

use std::io::Read;

use contracts::net_control::broker::StartOutcome;
use contracts::vault_control::broker::OpenOutcome;
use contracts::{
    Body, Credentials, Headers, Identity, LoadError, Loaded, Method, Mode, NetBody, Request,
    Response, Subrequest, WebUrl, Zone, fetching, loading, net_control, page_cookies,
    vault_control,
};
use ipc_core::process::{Child, Spawner};
use ipc_core::{Start, Unconnected};

use super::{GUARD, Server, Tap, settings};

pub(crate) struct Broker {
    pub net: net_control::broker::Serving,
    _vault: vault_control::broker::Serving,
    children: [Child; 2],
    tap: Option<Tap>,
}

fn link<E: Start>(tap: Option<&Tap>) -> (Unconnected<E>, Unconnected<E::Peer>) {
    tap.map_or_else(|| ipc_core::link().unwrap(), Tap::link)
}

impl Broker {
    pub(crate) fn start() -> Self {
        Self::tapped(None, None)
    }

    /// `tap` gets every link of the broker and of its pages, and `jar` the one from net to the vault.
    pub(crate) fn tapped(tap: Option<&Tap>, jar: Option<&Tap>) -> Self {
        let (idle_vault, vaults) = link::<vault_control::Broker>(tap);
        let (idle_net, nets) = link::<net_control::Broker>(tap);
        let children = [
            Spawner::processes().spawn_on(&vault::ROLE, vaults).unwrap(),
            Spawner::processes().spawn_on(&net::ROLE, nets).unwrap(),
        ];
        let (to_vault, to_net) = link(jar);
        let opening = idle_vault.open().unwrap().open(None).unwrap();
        let OpenOutcome::Opened(vault) = opening.wait().unwrap() else { panic!("no vault") };
        vault.bind_net(to_net).unwrap();
        let starting =
            idle_net.open().unwrap().start(settings(), to_vault, link(tap).0, None, None).unwrap();
        let StartOutcome::Started(net) = starting.wait().unwrap() else { panic!("no net") };
        Self { net, _vault: vault, children, tap: tap.cloned() }
    }

    pub(crate) fn net_id(&self) -> u32 {
        self.children[1].id().unwrap()
    }

    /// Fetches as the broker does, in the default zone.
    pub(crate) fn fetch(&self, url: &WebUrl) -> Response<NetBody> {
        let (ours, nets) = link::<fetching::Client>(self.tap.as_ref());
        self.net.serve_fetches(Zone::default(), nets).unwrap();
        ours.open().unwrap().fetch(Self::request(url)).wait_timeout(GUARD).unwrap().unwrap()
    }

    pub(crate) fn request(url: &WebUrl) -> Request {
        Request {
            url: url.clone(),
            method: Method::default(),
            headers: Headers::default(),
            body: None,
            timeout: GUARD,
        }
    }

    /// The links of a renderer for a page of `server`.
    pub(crate) fn page(&self, server: &Server) -> Page {
        self.page_in(Zone::default(), server)
    }

    pub(crate) fn page_in(&self, zone: Zone, server: &Server) -> Page {
        let identity = Identity { zone, origin: server.url("/").origin() };
        let (loader, loads) = link::<loading::Client>(self.tap.as_ref());
        let (jar, cookies) = link::<page_cookies::Client>(self.tap.as_ref());
        self.net.serve_loads(identity.clone(), Default::default(), u64::MAX, loads).unwrap();
        self.net.serve_cookies(identity, cookies).unwrap();
        Page { loader: loader.open().unwrap(), jar: jar.open().unwrap() }
    }
}

pub(crate) struct Page {
    pub loader: loading::Client,
    pub jar: page_cookies::Client,
}

impl Page {
    pub(crate) fn load(&self, request: Subrequest) -> Result<Loaded, LoadError> {
        self.loader.load(request).wait_timeout(GUARD).unwrap()
    }

    /// For a request that must not come out opaque.
    pub(crate) fn read(&self, request: Subrequest) -> Result<Response<Body>, LoadError> {
        self.load(request).map(|loaded| match loaded {
            Loaded::Readable(response) => response,
            Loaded::Opaque(_) | Loaded::Redirect => panic!("the response is opaque"),
        })
    }

    pub(crate) fn cookies(&self) -> String {
        String::from_utf8(self.jar.read("/".to_owned()).wait_timeout(GUARD).unwrap()).unwrap()
    }

    pub(crate) fn set_cookie(&self, line: &str) {
        self.jar.write("/".to_owned(), line.into()).wait_timeout(GUARD).unwrap();
    }
}

pub(crate) fn subrequest(url: &WebUrl, mode: Mode, credentials: Credentials) -> Subrequest {
    Subrequest { mode, credentials, ..Subrequest::embed(url.clone().into()) }
}

pub(crate) fn bytes_of(body: impl Into<Body>) -> Vec<u8> {
    match body.into() {
        Body::Inline(bytes) => bytes,
        Body::Stream(end) => {
            let mut bytes = Vec::new();
            end.open().unwrap().read_to_end(&mut bytes).unwrap();
            bytes
        }
        Body::File(_) => panic!("net has no files to give"),
    }
}

//! One page to one picture: fetch the document, then give it to a renderer of its own.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use contracts::rendering::broker::{InLoading, Loading};
use contracts::{Body, Identity, WebUrl, Zone, fetching, loading};
use http::HeaderValue;
use http::header::{ACCEPT, CONTENT_TYPE};
use ipc_core::capability::{Tile, TileSize};
use ipc_core::process::Child;
use ipc_core::{LinkSet, Unconnected, Untrusted, WaitError};
use url::Url;

use crate::local::Site;
use crate::{DEFAULT_TIMEOUT, Engine, Error, Picture, Process, Request};

/// How long a renderer has to paint once it is told to hurry.
const TIME_TO_PAINT: Duration = Duration::from_secs(5);

/// What to render. A local file is a variant of its own, so that no URL can name one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Source {
    /// A page on the web.
    Url(WebUrl),
    /// A page on disk. It may load what is beneath its own directory.
    File(PathBuf),
}

/// How to render.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RenderOptions {
    /// The viewport. The default is 1280x800.
    pub size: TileSize,
    /// How long the page has to load. The default is 30 s.
    pub timeout: Duration,
    /// Whose cookies to use. By default the page gets a throwaway zone.
    pub zone: Option<Zone>,
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self {
            size: TileSize::new(1280, 800).expect("both sides are in range"),
            timeout: DEFAULT_TIMEOUT,
            zone: None,
        }
    }
}

/// The result of [`Engine::render`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Rendered {
    /// The page.
    pub picture: Picture,
    /// `false` if time ran out, and the picture shows what had arrived.
    pub is_complete: bool,
    /// The renderer that painted it, which has since ended.
    pub renderer: Process,
}

/// A document that is ready for a renderer.
struct Document {
    url: Url,
    content_type: Untrusted,
    body: Body,
    provider: Provider,
}

/// Who serves a document's subresources.
enum Provider {
    Net(Identity),
    Broker(Site),
}

#[derive(Clone, Copy)]
enum Event {
    Renderer,
    LocalLoad,
    NetEnded,
    VaultEnded,
}

impl Engine {
    /// Renders one page, in a renderer that sees no other.
    pub fn render(&self, source: &Source, options: &RenderOptions) -> Result<Rendered, Error> {
        let started = Instant::now();
        let time_left = || options.timeout.saturating_sub(started.elapsed());
        let url = match source {
            Source::Url(url) => url,
            Source::File(path) => {
                let (site, url, file) =
                    Site::open(path).map_err(|error| Error::Open(path.clone(), error))?;
                let (body, provider) = (Body::File(file), Provider::Broker(site));
                return self.paint(
                    Document { url, content_type: Untrusted::default(), body, provider },
                    options.size,
                    time_left(),
                );
            }
        };
        let zone = options.zone.clone().unwrap_or_else(Zone::throwaway);
        let document = self.fetch_document(url, &zone, options.timeout);
        let rendered =
            document.and_then(|document| self.paint(document, options.size, time_left()));
        if options.zone.is_none() {
            // If this fails, net has died and the zone with it.
            let _ = self.close_zone(&zone);
        }
        rendered
    }

    fn fetch_document(
        &self,
        url: &WebUrl,
        zone: &Zone,
        timeout: Duration,
    ) -> Result<Document, Error> {
        let mut request = Request { zone: zone.clone(), timeout, ..Request::new(url.clone()) };
        request.headers.insert(ACCEPT, HeaderValue::from_static("text/html,*/*;q=0.8"));
        let (response, net) = self.send(request, fetching::Client::navigate)?;
        if !matches!(response.body, Body::Stream(_)) {
            return Err(Error::Misbehaved(net.name(), "a document that is not a stream"));
        }
        Ok(Document {
            // The renderer is bound to the origin that the redirects ended at.
            provider: Provider::Net(Identity { zone: zone.clone(), origin: response.url.origin() }),
            content_type: response
                .headers
                .get(CONTENT_TYPE)
                .map(|value| value.as_bytes().into())
                .unwrap_or_default(),
            url: response.url.into(),
            body: response.body,
        })
    }

    fn paint(
        &self,
        document: Document,
        size: TileSize,
        time_left: Duration,
    ) -> Result<Rendered, Error> {
        let Document { url, content_type, body, provider } = document;
        let hurry_at = Instant::now().checked_add(time_left);
        let (child, blank) = self.renderer()?;
        let renderer = Process::from(&child);
        child.kill_after(time_left.saturating_add(TIME_TO_PAINT));

        let mut tab =
            Tab { engine: self, child: &child, provider, local: None, events: LinkSet::new()? };
        let painted = tab.mint_loader().and_then(|loader| {
            let loading = blank
                .load(url, content_type, body, size, loader)
                .map_err(|error| tab.explain(error))?;
            tab.await_picture(loading, hurry_at)
        });
        child.kill();
        child.wait();

        let (tile, is_complete) = painted?;
        if tile.size() != size {
            return Err(Error::Misbehaved(child.name(), "a picture of the wrong size"));
        }
        Ok(Rendered { picture: Picture(tile.map()?), is_complete, renderer })
    }
}

/// The broker's part while a renderer works.
struct Tab<'a> {
    engine: &'a Engine,
    child: &'a Child,
    provider: Provider,
    /// The serving end of a local page's loader.
    local: Option<loading::Server>,
    events: LinkSet<Event>,
}

impl Tab<'_> {
    fn mint_loader(&mut self) -> Result<Unconnected<loading::Client>, Error> {
        let (loader, server) = ipc_core::link::<loading::Client>()?;
        match &self.provider {
            Provider::Broker(_) => {
                self.events.insert(Event::LocalLoad, self.local.insert(server.open()?))?
            }
            Provider::Net(identity) => {
                let net = self.engine.net()?;
                net.link
                    .serve_loads(identity.clone(), server)
                    .map_err(|error| Error::from_link(error, &net.child))?;
                self.events.watch(Event::NetEnded, &net.child);
            }
        }
        Ok(loader)
    }

    /// Every load needs the vault, and only the broker can restart it.
    fn watch_vault(&self) -> Result<(), Error> {
        if let Provider::Net(_) = self.provider {
            let mut services = self.engine.services.lock();
            services.net()?;
            services.vault().inspect(|&vault| self.events.watch(Event::VaultEnded, vault));
        }
        Ok(())
    }

    /// Returns the picture, and whether everything had arrived.
    fn await_picture(
        &mut self,
        mut renderer: Loading,
        mut hurry_at: Option<Instant>,
    ) -> Result<(Tile, bool), Error> {
        self.events.insert(Event::Renderer, &renderer)?;
        self.watch_vault()?;
        // Dropping the call would cancel it.
        let mut _rebinding = None;
        loop {
            let time_left = hurry_at
                .map_or(Duration::MAX, |time| time.saturating_duration_since(Instant::now()));
            if time_left.is_zero() {
                hurry_at = None;
                renderer.hurry().map_err(|error| self.explain(error))?;
            }
            match self.events.wait_timeout(time_left)? {
                Some(Event::Renderer) => match renderer.try_recv() {
                    Ok(InLoading::Painted { tile, is_complete, .. }) => {
                        return Ok((tile, is_complete));
                    }
                    Ok(InLoading::Failed(reason, _)) => return Err(Error::Document(reason)),
                    Err(WaitError::TimedOut(same)) => renderer = same,
                    Err(WaitError::Failed(error)) => return Err(self.explain(error)),
                },
                Some(Event::LocalLoad) => {
                    self.serve_local_load().map_err(|error| self.explain(error))?
                }
                Some(Event::NetEnded) => _rebinding = Some(renderer.rebind(self.mint_loader()?)),
                Some(Event::VaultEnded) => self.watch_vault()?,
                None => {}
            }
        }
    }

    fn serve_local_load(&mut self) -> ipc_core::Result<()> {
        let (Provider::Broker(site), Some(link)) = (&mut self.provider, &mut self.local) else {
            return Ok(());
        };
        match link.try_recv() {
            Ok(Some(call)) => call.answer_with(site),
            Ok(None) | Err(ipc_core::Error::Closed) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn explain(&self, error: ipc_core::Error) -> Error {
        Error::from_link(error, self.child)
    }
}

//! One page to one picture: fetch the document, then give it to a renderer of its own.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use contracts::rendering::broker::{InLoading, Loading};
use contracts::{Body, WebUrl, loading};
use ipc_core::capability::{Tile, TileSize};
use ipc_core::{LinkSet, Unconnected, Untrusted, WaitError};
use url::Url;

use crate::local::Site;
use crate::{Engine, Error, Picture, Process};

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
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self {
            size: TileSize::new(1280, 800).expect("both sides are in range"),
            timeout: Duration::from_secs(30),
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
    /// The roles that did the work.
    pub processes: Vec<Process>,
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
    Net(Process),
    Broker(Site, loading::Server),
}

#[derive(Clone, Copy)]
enum Peer {
    Renderer,
    Loader,
}

impl Engine {
    /// Renders one page, in a renderer that sees no other.
    pub fn render(&self, source: &Source, options: &RenderOptions) -> Result<Rendered, Error> {
        let started = Instant::now();
        let (loader, serving_end) = ipc_core::link::<loading::Client>()?;
        let Document { url, content_type, body, provider } = match source {
            Source::Url(url) => self.fetch_document(url, serving_end, options.timeout)?,
            Source::File(path) => {
                let (site, url, file) =
                    Site::open(path).map_err(|error| Error::Open(path.clone(), error))?;
                let provider = Provider::Broker(site, serving_end.open()?);
                Document {
                    url,
                    content_type: Untrusted::default(),
                    body: Body::File(file),
                    provider,
                }
            }
        };

        let (renderer, blank) = self.renderer()?;
        let (mut processes, site) = match provider {
            Provider::Net(net) => (vec![net], None),
            Provider::Broker(site, link) => (Vec::new(), Some((site, link))),
        };
        processes.push(Process::from(&renderer));
        let time_left = options.timeout.saturating_sub(started.elapsed());
        renderer.kill_after(time_left.saturating_add(TIME_TO_PAINT));
        let painted = blank
            .load(url, content_type, body, options.size, loader)
            .and_then(|loading| await_picture(loading, site, time_left))
            .map_err(|error| Error::from_link(error, &renderer));
        renderer.kill();
        renderer.wait();

        let (tile, is_complete) = painted?.map_err(Error::Document)?;
        if tile.size() != options.size {
            return Err(Error::Document(
                format!("the renderer painted {}, not {}", tile.size(), options.size).into(),
            ));
        }
        Ok(Rendered { picture: Picture(tile.map()?), is_complete, processes })
    }

    fn fetch_document(
        &self,
        url: &WebUrl,
        loads: Unconnected<loading::Server>,
        timeout: Duration,
    ) -> Result<Document, Error> {
        let net = self.net()?;
        let response = match net.link.fetch(url.clone()).wait_timeout(timeout) {
            Ok(response) => response?,
            Err(WaitError::TimedOut(_)) => return Err(Error::TimedOut(timeout)),
            Err(WaitError::Failed(error)) => return Err(Error::from_link(error, &net.child)),
        };
        // The renderer is bound to the origin that the redirects ended at.
        net.link
            .serve_loads(response.url.clone(), loads)
            .map_err(|error| Error::from_link(error, &net.child))?;
        let provider = Provider::Net(Process::from(&net.child));
        Ok(Document {
            url: response.url.into(),
            content_type: response.content_type,
            body: response.body,
            provider,
        })
    }
}

/// Serves a local page's loads until the renderer has a picture, or a reason for having none.
fn await_picture(
    mut renderer: Loading,
    mut site: Option<(Site, loading::Server)>,
    timeout: Duration,
) -> ipc_core::Result<Result<(Tile, bool), Untrusted>> {
    let mut set = LinkSet::new()?;
    set.insert(Peer::Renderer, &renderer)?;
    site.iter().try_for_each(|(_, link)| set.insert(Peer::Loader, link))?;
    let mut hurry_at = Instant::now().checked_add(timeout);
    loop {
        let time_left =
            hurry_at.map_or(Duration::MAX, |time| time.saturating_duration_since(Instant::now()));
        if time_left.is_zero() {
            hurry_at = None;
            renderer.hurry()?;
        }
        match (set.wait_timeout(time_left)?, &mut site) {
            (Some(Peer::Renderer), _) => match renderer.try_recv() {
                Ok(InLoading::Painted { tile, is_complete, .. }) => {
                    return Ok(Ok((tile, is_complete)));
                }
                Ok(InLoading::Failed(reason, _)) => return Ok(Err(reason)),
                Err(WaitError::TimedOut(same)) => renderer = same,
                Err(WaitError::Failed(error)) => return Err(error),
            },
            (Some(Peer::Loader), Some((site, link))) => match link.try_recv() {
                Ok(Some(call)) => call.answer_with(site)?,
                Ok(None) | Err(ipc_core::Error::Closed) => {}
                Err(error) => return Err(error),
            },
            (Some(Peer::Loader), None) | (None, _) => {}
        }
    }
}

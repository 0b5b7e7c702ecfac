//! Creates a renderer's links to services. The service's end of each is handed over together with
//! the identity that the broker chose, which the renderer cannot influence.

use std::sync::mpsc::Sender;

use contracts::granting::broker::InOpen;
use contracts::{AddedHeaders, Granting, Identity, granting, link_limits, loading, viewing};
use ipc_core::{Endpoint, Reply, Start, Unconnected};

use super::decodes::Decodes;
use super::page::PageKey;
use super::planner::{DocumentId, Update};
use super::{Io, Key};
use crate::Error;
use crate::services::{ServiceKind, Services};

/// Where a document came from, which decides which links it may have.
pub(super) enum DocumentSource {
    /// From the web, with the embedder's headers for its origin.
    Web(Identity, AddedHeaders),
    /// From the embedder, as bytes or as one file. It may use the network, but has no
    /// `document.cookie` and no storage.
    Given(Identity, AddedHeaders),
    /// From a file. Its loads go to the thread that serves its directory.
    Local(Sender<loading::server::InOpen>),
}

pub(super) struct Grants {
    id: DocumentId,
    link: granting::Broker,
    source: DocumentSource,
    /// How many loaders, cookie links, storage links, font links and scenes it has had.
    counts: [u8; 5],
    local: Option<loading::Server>,
    scene: Option<viewing::Broker>,
}

/// Creates a link, sends one end to the renderer as the reply, and returns the other end.
fn mint<E: Start>(reply: Reply<Unconnected<E>>) -> Result<Unconnected<E::Peer>, Error> {
    let (theirs, other) = ipc_core::link()?;
    reply.send(theirs)?;
    Ok(other)
}

impl Grants {
    pub(super) fn new(id: DocumentId, link: granting::Broker, source: DocumentSource) -> Self {
        Self { id, link, source, counts: [0; 5], local: None, scene: None }
    }

    pub(super) fn scene(&self) -> Option<&viewing::Broker> {
        self.scene.as_ref()
    }

    pub(super) fn receive(&mut self, decodes: &mut Decodes, io: &mut Io) -> Result<(), Error> {
        let Some(call) = self.link.try_recv()? else { return Ok(()) };
        let earlier = self.count(&call)?;
        let id = self.id;
        match (call, &self.source) {
            (
                InOpen::Loader(reply),
                DocumentSource::Web(identity, headers) | DocumentSource::Given(identity, headers),
            ) => {
                let (identity, headers, link) = (identity.clone(), headers.clone(), mint(reply)?);
                // Twice the budget, since net reads ahead of the renderer. Each further link gets
                // half as much, so that all of them together get less than four times the budget.
                let allowance = io.bounds.download.saturating_mul(2) >> earlier;
                hand_over(id, ServiceKind::Net, io, move |it| {
                    it.net()?.tell(|net| net.serve_loads(identity, headers, allowance, link))
                });
            }
            (InOpen::Loader(reply), DocumentSource::Local(_)) => {
                io.listen(
                    Key::Page(id, PageKey::LocalLoad),
                    self.local.insert(mint(reply)?.open()?),
                )?;
            }
            (InOpen::Cookies(reply), DocumentSource::Web(identity, _)) => {
                let (identity, link) = (identity.clone(), mint(reply)?);
                hand_over(id, ServiceKind::Net, io, |it| {
                    it.net()?.tell(|net| net.serve_cookies(identity, link))
                });
            }
            (InOpen::Storage(reply), DocumentSource::Web(identity, _)) => {
                let (identity, link) = (identity.clone(), mint(reply)?);
                hand_over(id, ServiceKind::Storage, io, |services| {
                    services.serve_storage(identity, link)
                });
            }
            (
                InOpen::Cookies(_) | InOpen::Storage(_),
                DocumentSource::Given(..) | DocumentSource::Local(_),
            ) => {}
            (InOpen::Fonts(reply), _) => {
                let link = mint(reply)?;
                // If the font service does not start, the renderer uses its embedded fonts.
                io.workers.run(ServiceKind::Font, |services| services.serve_fonts(link), |_, _| {});
            }
            (InOpen::Compositor(reply), _) => {
                let (painting, (ours, viewing)) =
                    (mint(reply)?, ipc_core::link::<viewing::Broker>()?);
                let scene = self.scene.insert(ours.open()?);
                scene.set_limits(link_limits());
                io.set.insert(Key::Quiet, scene)?;
                hand_over(id, ServiceKind::Gpu, io, |services| {
                    services.serve_scene(painting, viewing)
                });
            }
            (InOpen::Decode(image, reply), _) => decodes.ask(image, reply, io),
        }
        Ok(())
    }

    /// Counts the request, and returns how many links of this kind the renderer had before it. The
    /// count is limited, because each link takes one of a service's descriptors.
    fn count(&mut self, call: &InOpen) -> Result<u8, Error> {
        let [loaders, cookies, storage, fonts, scenes] = &mut self.counts;
        let count = match call {
            InOpen::Loader(_) => loaders,
            InOpen::Cookies(_) => cookies,
            InOpen::Storage(_) => storage,
            InOpen::Fonts(_) => fonts,
            InOpen::Compositor(_) => scenes,
            InOpen::Decode(..) => return Ok(0),
        };
        if *count == Granting::PER_KIND {
            return Err(Error::Misbehaved("renderer", "too many requests for links of one kind"));
        }
        Ok(std::mem::replace(count, *count + 1))
    }

    pub(super) fn serve_local_load(&mut self) -> Result<(), Error> {
        let (DocumentSource::Local(loads), Some(link)) = (&self.source, &mut self.local) else {
            return Ok(());
        };
        match link.try_recv() {
            Ok(Some(call)) => {
                // A call that cannot be passed on fails by being dropped.
                let _ = loads.send(call);
                Ok(())
            }
            Ok(None) | Err(ipc_core::Error::Closed | ipc_core::Error::CutShort) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// Runs `work`, which hands a link to a service. The page needs that service, so the page fails if
/// the service cannot start.
fn hand_over(
    id: DocumentId,
    kind: ServiceKind,
    io: &mut Io,
    work: impl FnOnce(&Services) -> Result<(), Error> + Send + 'static,
) {
    io.workers.run(kind, work, move |broker, outcome| match outcome {
        // The renderer finds its link closed and asks again, and then there is a new service.
        Ok(()) | Err(Error::Crashed(..)) => {}
        Err(error) => broker.planner.update(id, Update::Failed(error)),
    });
}

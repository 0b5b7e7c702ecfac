//! Serves every scene from one thread. Only the broker's own link can end the compositor.

use std::collections::BTreeMap;
use std::error::Error;

use contracts::gpu_control::gpu::InServing;
use contracts::{gpu_control, painting, viewing};
use ipc_core::capability::SealedBytes;
use ipc_core::process::Outcome;
use ipc_core::{LinkSet, Unconnected};

use crate::scene::Scene;

/// Pixels that all scenes together may hold, which take 4 GiB. A tile costs its renderer nothing
/// if it is sparse. The largest scene makes room, so among 128, one of 32 MiB is always safe.
pub(crate) const MAX_TOTAL_PIXELS: u64 = 1 << 30;

/// Never reused, so a late report cannot reach another scene.
type SceneId = u64;

#[derive(Clone, Copy)]
enum Peer {
    Broker,
    Painter(SceneId),
    Viewer(SceneId),
}

pub(crate) fn run(mut broker: gpu_control::Gpu) -> Outcome {
    let mut links = LinkSet::new()?;
    links.insert(Peer::Broker, &broker)?;
    let mut scenes = BTreeMap::new();
    let mut last_id = 0;
    loop {
        let (id, outcome) = match links.wait()? {
            Peer::Painter(id) => (id, scenes.get_mut(&id).map(LinkedScene::paint)),
            Peer::Viewer(id) => (id, scenes.get_mut(&id).map(LinkedScene::view)),
            Peer::Broker => {
                match broker.try_recv()? {
                    Some(InServing::Admit { painter, viewer }) => {
                        last_id += 1;
                        match LinkedScene::open(&mut links, last_id, painter, viewer) {
                            Ok(scene) => drop(scenes.insert(last_id, scene)),
                            Err(error) => log_dropped("a scene", &error),
                        }
                    }
                    Some(InServing::Ping(reply)) => reply.send(())?,
                    None => {}
                }
                continue;
            }
        };
        if let Some(Err(error)) = outcome {
            log_dropped("a scene", &*error);
            scenes.remove(&id);
        }
        let sizes = scenes.iter().map(|(&id, linked)| (linked.scene.pixels(), id));
        if sizes.clone().map(|(pixels, _)| pixels).sum::<u64>() > MAX_TOTAL_PIXELS
            && let Some((_, largest)) = sizes.max()
        {
            tracing::warn!(
                limit = MAX_TOTAL_PIXELS,
                "dropped the largest scene at the limit on pixels"
            );
            scenes.remove(&largest);
        }
    }
}

/// A peer that has merely gone is no error.
fn log_dropped(what: &str, error: &(dyn Error + 'static)) {
    if !matches!(error.downcast_ref(), Some(ipc_core::Error::Closed)) {
        tracing::warn!(%error, "dropped {what}");
    }
}

/// A scene with its links. A method that fails ends it, which closes both.
struct LinkedScene {
    scene: Scene,
    /// The last commit outlives this link.
    painter: Option<painting::Gpu>,
    viewer: viewing::Gpu,
}

impl LinkedScene {
    fn open(
        links: &mut LinkSet<Peer>,
        id: SceneId,
        painter: Unconnected<painting::Gpu>,
        viewer: Unconnected<viewing::Gpu>,
    ) -> ipc_core::Result<Self> {
        let viewer = viewer.open()?;
        links.insert(Peer::Viewer(id), &viewer)?;
        let painter = painter.open().and_then(|painter| {
            links.insert(Peer::Painter(id), &painter)?;
            Ok(painter)
        });
        let painter = painter.inspect_err(|error| log_dropped("a renderer", error)).ok();
        Ok(Self { scene: Scene::default(), painter, viewer })
    }

    fn paint(&mut self) -> Result<(), Box<dyn Error>> {
        use painting::gpu::InOpen::{Commit, Put};
        let Some(painter) = &mut self.painter else { return Ok(()) };
        match painter.try_recv() {
            Ok(None) => {}
            Ok(Some(Put { slot, tile })) => self.scene.put(slot, tile.map()?)?,
            Ok(Some(Commit(places, reply))) => {
                self.scene.commit(places)?;
                // A link that has failed says so at its next turn.
                let _ = reply.send(());
            }
            Err(error) => {
                log_dropped("a renderer", &error);
                self.painter = None;
            }
        }
        Ok(())
    }

    fn view(&mut self) -> Result<(), Box<dyn Error>> {
        if let Some(viewing::gpu::InOpen::Compose(size, reply)) = self.viewer.try_recv()? {
            let frame = SealedBytes::build(size.bytes(), |frame| {
                self.scene.compose(size, frame);
                Ok(())
            });
            // A frame that cannot be made or sent fails this call, and no more.
            let _ = frame.map(|frame| reply.send(frame));
        }
        Ok(())
    }
}

//! Serves every scene from one thread. Only the broker's own link can end the compositor.

use std::collections::BTreeMap;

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
        let (id, serve): (_, fn(&mut LinkedScene) -> Option<()>) = match links.wait()? {
            Peer::Painter(id) => (id, LinkedScene::paint),
            Peer::Viewer(id) => (id, LinkedScene::view),
            Peer::Broker => {
                match broker.try_recv()? {
                    Some(InServing::Admit { painter, viewer }) => {
                        last_id += 1;
                        let served = LinkedScene::open(&mut links, last_id, painter, viewer);
                        scenes.extend(served.map(|served| (last_id, served)));
                    }
                    Some(InServing::Ping(reply)) => reply.send(())?,
                    None => {}
                }
                continue;
            }
        };
        if scenes.get_mut(&id).and_then(serve).is_none() {
            scenes.remove(&id);
        }
        let sizes = scenes.iter().map(|(&id, served)| (served.scene.pixels(), id));
        if sizes.clone().map(|(pixels, _)| pixels).sum::<u64>() > MAX_TOTAL_PIXELS
            && let Some((_, largest)) = sizes.max()
        {
            scenes.remove(&largest);
        }
    }
}

/// A scene with its links. A method that gives `None` ends it, which closes both.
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
    ) -> Option<Self> {
        let viewer = viewer.open().ok()?;
        links.insert(Peer::Viewer(id), &viewer).ok()?;
        let painter = painter.open().ok();
        let painter = painter.filter(|painter| links.insert(Peer::Painter(id), painter).is_ok());
        Some(Self { scene: Scene::default(), painter, viewer })
    }

    fn paint(&mut self) -> Option<()> {
        use painting::gpu::InOpen::{Commit, Put};
        let Some(painter) = &mut self.painter else { return Some(()) };
        match painter.try_recv() {
            Ok(None) => {}
            Ok(Some(Put { slot, tile })) => self.scene.put(slot, tile.map().ok()?).ok()?,
            Ok(Some(Commit(places, reply))) => {
                self.scene.commit(places).ok()?;
                // A link that has failed says so at its next turn.
                let _ = reply.send(());
            }
            Err(_) => self.painter = None,
        }
        Some(())
    }

    fn view(&mut self) -> Option<()> {
        if let Some(viewing::gpu::InOpen::Compose(size, reply)) = self.viewer.try_recv().ok()? {
            let frame = SealedBytes::build(size.bytes(), |frame| {
                self.scene.compose(size, frame);
                Ok(())
            });
            // A frame that cannot be made or sent fails this call, and no more.
            let _ = frame.map(|frame| reply.send(frame));
        }
        Some(())
    }
}

//! Serves every scene from one thread. Only the broker's own link can end the compositor.

use std::convert::Infallible;
use std::error::Error;

use contracts::gpu_control::gpu::InServing;
use contracts::{gpu_control, link_limits, painting, service_links, viewing};
use ipc_core::process::Outcome;
use ipc_core::{ClientId, Clients, Endpoint};

use crate::scene::Scene;
use crate::view::View;

/// Pixels that all scenes together may hold, which take 4 GiB. The limit is needed because a sparse
/// tile costs its renderer no memory. Past it the largest scene is dropped, so with 128 scenes, one
/// of 32 MiB is never dropped.
pub(crate) const MAX_TOTAL_PIXELS: u64 = 1 << 30;

#[derive(Clone, Copy)]
enum Peer {
    Broker,
    Painter(ClientId),
    Viewer(ClientId),
}

/// A scene belongs to its viewer, since the last commit outlives its painter.
type Viewers = Clients<viewing::Gpu, View>;

pub(crate) fn run(mut broker: gpu_control::Gpu) -> Outcome {
    let (mut links, mut viewers) = (service_links(Peer::Broker, &broker)?, Viewers::new());
    let mut painters = Clients::<painting::Gpu, ClientId>::new();
    loop {
        match links.wait()? {
            Peer::Broker => {
                if let Some(InServing::Admit { painter, viewer }) = broker.try_recv()? {
                    let (painter, viewer) = (painter.open()?, viewer.open()?);
                    painter.set_limits(link_limits());
                    viewer.set_limits(link_limits());
                    let viewer =
                        viewers.admit(&mut links, Peer::Viewer, viewer, View::default())?;
                    painters.admit(&mut links, Peer::Painter, painter, viewer)?;
                }
            }
            Peer::Viewer(id) => {
                viewers.serve(id, |viewer, message| {
                    viewer.state.serve(message);
                    Ok::<_, Infallible>(())
                });
            }
            Peer::Painter(id) => {
                painters.serve(id, |painter, message| {
                    let Some(viewer) = viewers.get_mut(painter.state) else { return Ok(()) };
                    // A scene that was painted wrongly ends, which closes both its links.
                    paint(&mut viewer.state.scene, message)
                        .inspect_err(|_| drop(viewers.remove(painter.state)))
                });
                make_room(&mut viewers);
            }
        }
        painters.retain(|painter| viewers.get_mut(painter.state).is_some());
    }
}

fn paint(scene: &mut Scene, message: painting::gpu::InOpen) -> Result<(), Box<dyn Error>> {
    match message {
        painting::gpu::InOpen::Put { slot, tile } => scene.put(slot, tile.map()?)?,
        painting::gpu::InOpen::Commit(places, reply) => {
            scene.commit(places)?;
            // If the link has failed, the next read of it reports that.
            let _ = reply.send(());
        }
    }
    Ok(())
}

fn make_room(viewers: &mut Viewers) {
    let sizes = || viewers.iter().map(|(id, viewer)| (viewer.state.scene.pixels(), id));
    if sizes().map(|(pixels, _)| pixels).sum::<u64>() > MAX_TOTAL_PIXELS
        && let Some((_, largest)) = sizes().max()
    {
        tracing::warn!(
            limit = MAX_TOTAL_PIXELS,
            "dropped the largest scene at the limit on pixels"
        );
        viewers.remove(largest);
    }
}

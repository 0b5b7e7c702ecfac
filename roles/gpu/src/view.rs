//! Gives the broker a scene's frames, in sealed memory or in a pool.

use std::error::Error;
use std::time::Duration;

use contracts::Size;
use contracts::viewing::gpu::InOpen;
use ipc_core::Reply;
use ipc_core::capability::swapchain::{self, Painter, ViewEnd};
use ipc_core::capability::{SealedBytes, TileSize};

use crate::scene::{Backdrop, Scene};

/// The broker releases each frame before it asks for the next.
const BUFFERS: usize = 1;

#[derive(Default)]
pub(crate) struct View {
    pub scene: Scene,
    pool: Option<Painter>,
}

impl View {
    /// If a frame cannot be made or sent, only that call fails.
    pub(crate) fn serve(&mut self, message: InOpen) {
        match message {
            InOpen::Compose(size, reply) => self.seal(size, Backdrop::White, reply),
            InOpen::ComposeTransparent(size, reply) => {
                self.seal(size, Backdrop::Transparent, reply)
            }
            InOpen::Present(size, reply) => drop(self.present(size).map(|pool| reply.send(pool))),
            InOpen::Rest => self.pool = None,
        }
    }

    fn seal(&self, size: Size, backdrop: Backdrop, reply: Reply<SealedBytes>) {
        let frame = match self.scene.lone_tile(size) {
            // A copy takes less than half the time of clearing, mapping and drawing new memory.
            Some(pixels) => Ok(SealedBytes::new(pixels)),
            None => SealedBytes::build(size.bytes(), |frame| {
                self.scene.compose(size, backdrop, frame);
                Ok(())
            }),
        };
        let _ = frame.map(|frame| reply.send(frame));
    }

    fn present(&mut self, size: TileSize) -> Result<Option<ViewEnd>, Box<dyn Error>> {
        let (mut painter, new) = match self.pool.take().filter(|pool| pool.size() == size) {
            Some(painter) => (painter, None),
            None => swapchain::pair(size, BUFFERS).map(|(painter, end)| (painter, Some(end)))?,
        };
        let mut canvas = painter.acquire_timeout(Duration::ZERO)?;
        self.scene.compose(
            Size::new(size.width(), size.height())?,
            Backdrop::White,
            canvas.pixels_mut(),
        );
        canvas.present(&[size.into()])?;
        self.pool = Some(painter);
        Ok(new)
    }
}

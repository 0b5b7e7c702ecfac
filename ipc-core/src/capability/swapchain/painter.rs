//! The side of a swapchain that paints.

use std::time::Duration;

use super::{Rect, check_damage, swapchain};
use crate::capability::TileSize;
use crate::session::LinkState;
use crate::session::link::Link;
use crate::sys::Deadline;
use crate::sys::memory::Published;
use crate::wire::EncodeError;
use crate::{Endpoint, Pending, Result};

/// Acquires a swapchain's buffers to paint in.
#[derive(Debug)]
pub struct Painter {
    size: TileSize,
    pixels: Published,
    /// For each buffer that has been presented, its release.
    releases: Vec<Option<Pending<()>>>,
    viewer: swapchain::Painter,
}

impl Painter {
    pub(super) fn new(size: TileSize, pixels: Published, viewer: swapchain::Painter) -> Self {
        Self {
            size,
            releases: (0..pixels.len() / size.bytes()).map(|_| None).collect(),
            pixels,
            viewer,
        }
    }

    /// The size of each frame.
    pub fn size(&self) -> TileSize {
        self.size
    }

    /// Blocks until a buffer is free.
    ///
    /// # Errors
    /// `Closed` once the viewer has gone, or a `Violation` if it broke the protocol.
    pub fn acquire(&mut self) -> Result<Canvas<'_>> {
        self.acquire_timeout(Duration::MAX)
    }

    /// Like [`acquire`](Self::acquire), but waits for at most `timeout`, which may be zero.
    ///
    /// # Errors
    /// As for `acquire`, or `TimedOut`.
    pub fn acquire_timeout(&mut self, timeout: Duration) -> Result<Canvas<'_>> {
        let buffer =
            self.link().hold.wait(Deadline::after(timeout), |core| self.find_free(core))?;
        Ok(Canvas { painter: self, buffer })
    }

    /// Waits for a buffer without blocking the thread. Dropping the future takes no buffer.
    ///
    /// # Errors
    /// As for [`acquire`](Self::acquire).
    #[cfg(feature = "tokio")]
    pub async fn acquire_async(&mut self) -> Result<Canvas<'_>> {
        let buffer = self.link().hold.until(|core| self.find_free(core)).await?;
        Ok(Canvas { painter: self, buffer })
    }

    fn link(&self) -> &Link {
        self.viewer.__link()
    }

    fn find_free(&self, core: &mut LinkState) -> Option<Result<usize>> {
        if let Err(error) = core.check_open() {
            return Some(Err(error));
        }
        let is_free = |release: &Option<Pending<()>>| {
            release.as_ref().is_none_or(|release| release.is_settled(core))
        };
        self.releases.iter().position(is_free).map(Ok)
    }
}

/// Closes the link first. Dropping the releases would cancel the frames not yet received.
impl Drop for Painter {
    fn drop(&mut self) {
        self.link().hold.with(|core| core.fail(crate::Error::Closed));
    }
}

/// A buffer that the painter owns. Dropping it gives the buffer back unseen.
#[derive(Debug)]
#[must_use = "nothing is shown until `present`"]
pub struct Canvas<'a> {
    painter: &'a mut Painter,
    buffer: usize,
}

impl Canvas<'_> {
    /// The pixels, as they were last painted in this buffer, which may be several frames ago.
    pub fn pixels_mut(&mut self) -> &mut [u8] {
        let bytes = self.painter.size.bytes();
        &mut self.painter.pixels[self.buffer * bytes..][..bytes]
    }

    /// Hands the buffer to the viewer, without waiting.
    ///
    /// `damage` is up to 16 rectangles that cover what differs from the frame before. Only they
    /// need to have been painted.
    ///
    /// # Errors
    /// `Encode` if there are too many rectangles or one is outside the frame, and `Closed` if the viewer
    /// has gone.
    pub fn present(self, damage: &[Rect]) -> Result<()> {
        let Self { painter, buffer } = self;
        check_damage(damage, painter.size).map_err(EncodeError::new)?;
        let bytes = painter.size.bytes();
        painter.pixels.commit(buffer * bytes..(buffer + 1) * bytes);
        painter.releases[buffer] = Some(painter.viewer.present(buffer, damage.to_vec()));
        painter.link().hold.with(LinkState::check_open)
    }
}

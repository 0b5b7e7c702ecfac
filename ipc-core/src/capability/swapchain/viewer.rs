//! The side of a swapchain that shows frames. It keeps its own account of who owns each buffer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::swapchain::{self, viewer::InOpen};
use super::{Rect, ViewEnd, check_damage};
use crate::capability::TileSize;
use crate::session::link::Link;
use crate::sys::memory::Volatile;
use crate::wire::DecodeError;
use crate::{Endpoint, Reply, Result};

#[derive(Debug)]
struct Buffers {
    size: TileSize,
    pixels: Volatile<false>,
    is_held: Box<[AtomicBool]>,
}

/// Receives a swapchain's frames. As an [`Endpoint`] it works in a link set and under tokio.
#[derive(Debug)]
pub struct Viewer {
    buffers: Arc<Buffers>,
    painter: swapchain::Viewer,
}

impl ViewEnd {
    /// Maps the swapchain. The viewer stays in this process.
    ///
    /// # Errors
    /// If the process has no room for the mapping.
    pub fn open(self) -> Result<Viewer> {
        let Self { size, memory, link } = self;
        let is_held = (0..memory.len() / size.bytes()).map(|_| AtomicBool::new(false)).collect();
        let buffers = Arc::new(Buffers { size, pixels: memory.map_read_only()?, is_held });
        Ok(Viewer { buffers, painter: link.open()? })
    }
}

impl Viewer {
    /// Blocks until a frame is presented.
    ///
    /// # Errors
    /// `Closed` once the painter has gone. A [`Violation`](crate::Violation) if it presents a buffer that it does
    /// not own, or damage outside the frame.
    pub fn recv(&mut self) -> Result<Frame> {
        self.painter.recv().and_then(|present| self.admit(present))
    }

    /// Like [`recv`](Self::recv), but waits for at most `timeout`.
    ///
    /// # Errors
    /// As for `recv`, or `TimedOut`.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Frame> {
        self.painter.recv_timeout(timeout).and_then(|present| self.admit(present))
    }

    /// Like [`recv`](Self::recv), but gives `None` if no frame is waiting.
    ///
    /// # Errors
    /// As for `recv`.
    pub fn try_recv(&mut self) -> Result<Option<Frame>> {
        self.painter.try_recv()?.map(|present| self.admit(present)).transpose()
    }

    fn admit(&self, InOpen::Present { buffer, damage, reply }: InOpen) -> Result<Frame> {
        let refuse = |reason: String| self.__link().refuse("Present", DecodeError::new(reason));
        check_damage(&damage, self.buffers.size).map_err(refuse)?;
        if self
            .buffers
            .is_held
            .get(buffer)
            .is_none_or(|is_held| is_held.swap(true, Ordering::Acquire))
        {
            return Err(refuse(format!("it does not own buffer {buffer}")));
        }
        Ok(Frame { buffers: self.buffers.clone(), buffer, damage, _release: reply })
    }
}

impl Endpoint for Viewer {
    fn __link(&self) -> &Link {
        self.painter.__link()
    }
}

crate::__as_descriptor!(Viewer);

/// A presented buffer, which is the viewer's until it is released or dropped.
///
/// Two copies of it can differ if the painter is hostile, so copy once and check the copy.
#[derive(Debug)]
pub struct Frame {
    buffers: Arc<Buffers>,
    buffer: usize,
    damage: Vec<Rect>,
    /// Dropping it answers the call, after `drop` has marked the buffer as free.
    _release: Reply<()>,
}

impl Frame {
    /// Its width and height.
    pub fn size(&self) -> TileSize {
        self.buffers.size
    }

    /// What differs from the frame before. Each rectangle is inside the frame.
    pub fn damage(&self) -> &[Rect] {
        &self.damage
    }

    /// Fills `into` with the frame's bytes from `offset` on.
    ///
    /// # Panics
    /// If that reaches past the end of the frame.
    pub fn copy_to(&self, offset: usize, into: &mut [u8]) {
        let bytes = self.size().bytes();
        assert!(offset <= bytes && into.len() <= bytes - offset, "the range is outside the frame");
        self.buffers.pixels.copy_out(self.buffer * bytes + offset, into);
    }

    /// Brings `screen`, which shows the frame before, up to date.
    ///
    /// # Panics
    /// If `screen` is not the size of a frame.
    pub fn copy_damage_to(&self, screen: &mut [u8]) {
        assert_eq!(screen.len(), self.size().bytes(), "the screen is not the size of a frame");
        for rect in &self.damage {
            for row in rect.y..rect.y + rect.height {
                let start = row as usize * self.size().stride() + rect.x as usize * TileSize::PIXEL;
                self.copy_to(start, &mut screen[start..][..rect.width as usize * TileSize::PIXEL]);
            }
        }
    }

    /// Gives the buffer back to the painter, as dropping the frame does.
    pub fn release(self) {}
}

impl Drop for Frame {
    fn drop(&mut self) {
        self.buffers.is_held[self.buffer].store(false, Ordering::Release);
    }
}

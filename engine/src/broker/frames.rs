//! Gets one page's frames from the compositor.
//!
//! A single frame comes in sealed memory, and is read in place. While the page scrolls, frames come
//! through a shared buffer pool, since copying one out costs far less than allocating new memory.

use std::time::Duration;

use contracts::{Size, viewing};
use ipc_core::capability::swapchain::{ViewEnd, Viewer};
use ipc_core::capability::{SealedBytes, TileSize};
use ipc_core::{Endpoint, Pending, TimerId, TryError};

use super::page::PageKey;
use super::planner::DocumentId;
use super::{Io, Key};
use crate::{Error, Picture};

/// How long a pool is kept after the last scroll.
const SCROLL_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Frames {
    id: DocumentId,
    is_transparent: bool,
    asked: Option<Asked>,
    pool: Option<Viewer>,
    /// The timer for `SCROLL_PAUSE`. While it is set, the page counts as scrolling.
    pause: Option<TimerId>,
}

enum Asked {
    Sealed(Size, Pending<SealedBytes>),
    Pooled(Size, Pending<Option<ViewEnd>>),
}

impl Frames {
    pub(super) fn new(id: DocumentId, is_transparent: bool) -> Self {
        Self { id, is_transparent, asked: None, pool: None, pause: None }
    }

    pub(super) fn note_scroll(&mut self, io: &mut Io) {
        let pause = io.set.set_timer(Key::Page(self.id, PageKey::ScrollPaused), SCROLL_PAUSE);
        if let Some(earlier) = self.pause.replace(pause) {
            io.set.cancel_timer(earlier);
        }
    }

    /// Frees the pool in the broker and in the compositor. If a frame is on its way through the
    /// pool, it tries again later.
    pub(super) fn rest(&mut self, scene: Option<&viewing::Broker>, io: &mut Io) {
        if matches!(self.asked, Some(Asked::Pooled(..))) {
            return self.note_scroll(io);
        }
        self.pause = None;
        if let (Some(_), Some(scene)) = (self.pool.take(), scene) {
            // A compositor that has gone holds no pool.
            let _ = scene.rest();
        }
    }

    pub(super) fn ask(&mut self, scene: &viewing::Broker, size: Size, io: &Io) {
        let key = Key::Page(self.id, PageKey::Frame);
        self.asked = Some(match TileSize::new(size.width(), size.height()) {
            Ok(tile) if self.pause.is_some() => {
                let call = scene.present(tile);
                io.set.watch(key, &call);
                Asked::Pooled(size, call)
            }
            _ => {
                let call = match self.is_transparent {
                    true => scene.compose_transparent(size),
                    false => scene.compose(size),
                };
                io.set.watch(key, &call);
                Asked::Sealed(size, call)
            }
        });
    }

    /// Takes the requested frame. `None` means that no frame was requested, and `Some(Ok(None))`
    /// that the compositor has died.
    pub(super) fn take(&mut self) -> Option<Result<Option<Picture>, Error>> {
        Some(match self.asked.take()? {
            Asked::Sealed(size, call) => answer(call)
                .and_then(|pixels| pixels.map(|pixels| Picture::map(size, pixels)).transpose()),
            Asked::Pooled(size, call) => {
                answer(call).and_then(|new| new.map_or(Ok(None), |new| self.copy(size, new)))
            }
        })
    }

    fn copy(&mut self, size: Size, new: Option<ViewEnd>) -> Result<Option<Picture>, Error> {
        if let Some(end) = new {
            self.pool.insert(end.open()?).set_nonblocking(true);
        }
        match self.pool.as_mut().map(Viewer::try_recv) {
            Some(Ok(Some(frame))) => Picture::copy(size, &frame).map(Some),
            Some(Err(ipc_core::Error::Closed | ipc_core::Error::CutShort)) => Ok(None),
            _ => Err(NO_FRAME),
        }
    }
}

const NO_FRAME: Error = Error::Misbehaved("gpu", "no frame");

fn answer<T>(call: Pending<T>) -> Result<Option<T>, Error> {
    match call.try_wait() {
        Err(TryError::Failed(ipc_core::Error::Dropped)) => Err(NO_FRAME),
        other => Ok(other.ok()),
    }
}

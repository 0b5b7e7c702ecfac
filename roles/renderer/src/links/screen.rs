//! Keeps the compositor's scene equal to the page. One frame is in flight at a time, and a tile
//! that the compositor already has is not painted again.

use std::collections::HashSet;
use std::io;

use contracts::{Granting, PageState, Progress, Size, granting, painting};
use ipc_core::capability::TileSize;
use ipc_core::{Limits, Pending, TryError};

use super::granted::{GrantState, Granted};
use super::{Hub, Key};
use crate::page::Page;
use crate::paint::{Cell, Painter};

/// Messages that the link queues: a tile for every slot, and the commit.
const QUEUED_MESSAGES: usize = u8::MAX as usize + 2;

/// Bytes that the link queues: the largest frame, and the tiles that overhang it.
const QUEUED_BYTES: usize = 2 * Size::MAX_AREA as usize * TileSize::PIXEL;

pub(crate) struct Screen {
    compositor: Granted<painting::Renderer>,
    painter: Painter,
    /// The latest frame that this compositor was sent.
    sent: Option<Sent>,
    commit: Option<Pending<()>>,
}

struct Sent {
    revision: u64,
    cells: HashSet<Cell>,
    state: PageState,
}

impl Screen {
    /// Asks for the compositor at once, so that it starts while the page loads.
    pub(crate) fn new(hub: &mut Hub) -> Self {
        let limits = Limits::default().messages(QUEUED_MESSAGES).bytes(QUEUED_BYTES);
        let limits = limits.unread_descriptors(Granting::UNREAD);
        let mut compositor = Granted::new(Key::Compositor, granting::Renderer::compositor, limits);
        compositor.demand(hub);
        Self { compositor, painter: Painter::default(), sent: None, commit: None }
    }

    /// Whether the present compositor has been sent a frame.
    pub(crate) fn has_frame(&self) -> bool {
        self.sent.is_some()
    }

    pub(crate) fn has_settled(&self) -> bool {
        self.sent.as_ref().is_some_and(|sent| sent.state.progress == Progress::Settled)
    }

    /// Gives a frame's state once the compositor has committed it.
    pub(crate) fn advance(&mut self, hub: &mut Hub) -> io::Result<Option<PageState>> {
        match self.compositor.demand(hub) {
            GrantState::Open(_) => {}
            GrantState::Refused => return Err(io::Error::other("there is no compositor")),
            GrantState::Awaited => (self.sent, self.commit) = (None, None),
        }
        match self.commit.take().map(Pending::try_wait) {
            Some(Ok(())) => return Ok(self.sent.as_ref().map(|sent| sent.state.clone())),
            Some(Err(TryError::Again(commit, _))) => self.commit = Some(commit),
            Some(Err(TryError::Failed(_))) => {
                self.sent = None;
                self.compositor.discard();
                return self.advance(hub);
            }
            None => {}
        }
        Ok(None)
    }

    /// Sends a frame if the page has changed, and the compositor is ready for one.
    pub(crate) fn show(
        &mut self,
        page: &mut Page,
        progress: Progress,
        hub: &Hub,
    ) -> io::Result<()> {
        let (Some(link), None) = (self.compositor.link(), &self.commit) else { return Ok(()) };
        let (revision, state) = (page.revision(), page.state(progress));
        let current = self.sent.as_ref().filter(|sent| sent.revision == revision);
        if current.is_some_and(|sent| sent.state == state) {
            return Ok(());
        }
        let mut shot = page.shot();
        let cells = shot.cells();
        for cell in &cells {
            if !current.is_some_and(|sent| sent.cells.contains(cell)) {
                // If the link has ended, the commit fails too.
                let _ = link.put(cell.slot, self.painter.paint(&mut shot, cell)?);
            }
        }
        let places = cells.iter().map(|cell| (cell.slot, cell.place_in_frame(state.scroll)));
        hub.set.watch(Key::Compositor, self.commit.insert(link.commit(places.collect())));
        self.sent = Some(Sent { revision, cells: cells.into_iter().collect(), state });
        Ok(())
    }
}

//! What the renderer tells the broker. Each message fits its limit, and a broker that is slow to
//! read loses reports, but never the latest frame.

use std::fmt::Display;
use std::time::Duration;

use contracts::rendering::renderer::Showing;
use contracts::{PageState, Report};
use ipc_core::{Endpoint, Limits, Untrusted};
use url::Url;

/// Bytes in one piece of text. Two of them fit in a message, with room to spare.
const MAX_TEXT: usize = 4 << 10;

/// Bytes of `<meta>` in a frame's state, which may take 64 KiB in all.
const MAX_META: usize = 48 << 10;

/// Bytes that the lengths of a name and a content can take.
const META_OVERHEAD: usize = 16;

/// The broker reads only as fast as its embedder, and ends a renderer that it has no use for.
const STALL: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub(crate) struct Broker {
    link: Showing,
    unsent: Option<PageState>,
}

impl Broker {
    pub(crate) fn new(link: Showing) -> Self {
        link.set_limits(Limits::default().stall(STALL));
        Self { link, unsent: None }
    }

    pub(crate) fn link(&mut self) -> &mut Showing {
        &mut self.link
    }

    pub(crate) fn report(&self, report: Report) {
        let report = match report {
            Report::Console(level, text) => Report::Console(level, clip(text)),
            Report::ScriptFailed(reason) => Report::ScriptFailed(clip(reason)),
            Report::LoadFailed(url, error) => Report::LoadFailed(clip(url), error),
            Report::BrokenImage(url, reason) => Report::BrokenImage(clip(url), clip(reason)),
            Report::FrameBlocked(url) => Report::FrameBlocked(clip(url)),
            Report::Incomplete(reason) => Report::Incomplete(clip(reason)),
            other => other,
        };
        // A frame that waits has the first claim on room. A closed link shows when it is read.
        if !self.is_behind() {
            let _ = self.link.report(report);
        }
    }

    /// A URL that is too long for a message opens nothing.
    pub(crate) fn open_window(&self, url: Url) {
        let _ = self.link.open_window(url);
    }

    /// Takes the place of a state that is still unsent, since the compositor has only the latest.
    pub(crate) fn queue_frame(&mut self, mut state: PageState) {
        state.title = clip(state.title);
        let mut room = MAX_META;
        let meta = state.meta.into_iter().map(|(name, content)| (clip(name), clip(content)));
        let fitting = meta.map_while(|(name, content)| {
            room =
                room.checked_sub(name.as_raw().len() + content.as_raw().len() + META_OVERHEAD)?;
            Some((name, content))
        });
        state.meta = fitting.collect();
        self.unsent = Some(state);
    }

    pub(crate) fn send_frame(&mut self) -> ipc_core::Result<()> {
        self.unsent.take_if(|_| self.link.has_room()).map_or(Ok(()), |it| self.link.painted(it))
    }

    /// Whether a frame waits to be sent.
    pub(crate) fn is_behind(&self) -> bool {
        self.unsent.is_some()
    }

    pub(crate) fn fail(self, reason: &impl Display) -> ipc_core::Result<()> {
        self.link.failed(clip(reason.to_string().into())).map(drop)
    }
}

fn clip(text: Untrusted) -> Untrusted {
    text.truncated(MAX_TEXT)
}

//! All that a child has to say beside its link: printed text, log records and a panic's frames.
//!
//! Threads of the library pass it on as it comes. A caller that is about to act on a result or an
//! exit passes on the rest itself, so that it comes in order, and before the program can end.

use std::sync::Arc;

use parking_lot::Mutex;

use super::backtrace::Frames;
use super::relay::{self, Relay};
use crate::process::logs;

#[derive(Debug)]
pub(in crate::process) struct Output {
    role: &'static str,
    pub(super) text: Mutex<relay::OutputPipe>,
    pub(super) relay: Arc<Mutex<Relay>>,
    logs: Option<Arc<logs::Source>>,
    /// `None` where a child's frames are not wanted, and so not believed.
    pub(super) frames: Option<Mutex<Frames>>,
}

impl Output {
    pub(super) fn new(
        role: &'static str,
        text: relay::OutputPipe,
        relay: Arc<Mutex<Relay>>,
        logs: Option<Arc<logs::Source>>,
        wants_backtrace: bool,
    ) -> Self {
        Self {
            role,
            text: Mutex::new(text),
            relay,
            logs,
            frames: wants_backtrace.then(Mutex::default),
        }
    }

    /// Passes on the last of what an ended child printed, and closes what it could keep open.
    pub(super) fn close(&self) {
        self.relay.lock().pass_on_rest(&mut self.text.lock());
        if let Some(logs) = &self.logs {
            logs.hang_up();
        }
    }

    pub(in crate::process) fn deliver(&self) {
        self.relay.lock().pass_on_waiting(&mut self.text.lock());
        if let Some(logs) = &self.logs {
            logs.deliver_waiting();
        }
        if let Some(frames) = &self.frames {
            let frames = std::mem::take(&mut *frames.lock());
            if let Some(text) = frames.describe(self.role) {
                self.relay.lock().say(&text);
            }
        }
    }
}

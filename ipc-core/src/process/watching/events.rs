//! The `tracing` events for a child's start and end.
//!
//! A subscriber is foreign code and may block, so the threads that reap children and keep their
//! deadlines never call it. An exit is logged by the first caller to see it, or else by a thread
//! that does nothing else.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use std::{io, thread};

use tracing::{Dispatch, Level, dispatcher};

use crate::process::Exit;
use crate::process::watching::liveness::Liveness;
use crate::sandbox::Layers;
use crate::sys::{Deadline, PerProcess};

/// Exits that may wait for a subscriber that is behind. Later ones are logged only if seen.
const MAX_WAITING: usize = 1024;

/// The event for one child's exit.
#[derive(Debug)]
pub(in crate::process) struct ExitEvent {
    liveness: Arc<Liveness>,
    id: Option<u32>,
    subscriber: Dispatch,
    thread: Arc<mpsc::SyncSender<Arc<ExitEvent>>>,
    is_logged: AtomicBool,
}

/// Logs the spawn, and arranges for the exit to be logged. `None` means that nobody listens.
pub(in crate::process) fn spawned(
    liveness: &Arc<Liveness>,
    layers: &Layers,
) -> Option<Arc<ExitEvent>> {
    if !tracing::enabled!(target: "ipc_core", Level::WARN) {
        return None;
    }
    let (role, id) = (liveness.name, liveness.id());
    tracing::debug!(target: "ipc_core", role, id, %layers, "spawned a child");
    static THREAD: PerProcess<mpsc::SyncSender<Arc<ExitEvent>>> = PerProcess::new();
    let event = Arc::new(ExitEvent {
        liveness: liveness.clone(),
        id,
        subscriber: dispatcher::get_default(Clone::clone),
        thread: THREAD.try_get(start_thread).ok()?,
        is_logged: AtomicBool::new(false),
    });
    if liveness.poll(&Waker::from(event.clone())).is_some() {
        event.log();
    }
    Some(event)
}

fn start_thread() -> io::Result<mpsc::SyncSender<Arc<ExitEvent>>> {
    let (sender, exits) = mpsc::sync_channel::<Arc<ExitEvent>>(MAX_WAITING);
    let work = || exits.into_iter().for_each(|exit| exit.log());
    thread::Builder::new().name("child exits".into()).spawn(work).map(|_| sender)
}

impl ExitEvent {
    /// Logs the exit once, if there has been one.
    pub(in crate::process) fn log(&self) {
        let Some(exit) = self.liveness.wait(Deadline::after(std::time::Duration::ZERO)) else {
            return;
        };
        if self.is_logged.swap(true, Ordering::Relaxed) {
            return;
        }
        let (role, id) = (self.liveness.name, self.id);
        dispatcher::with_default(&self.subscriber, || match exit {
            Exit::Success | Exit::Killed => {
                tracing::debug!(target: "ipc_core", role, id, "a child {exit}");
            }
            _ => tracing::warn!(target: "ipc_core", role, id, "a child {exit}"),
        });
    }
}

/// The child has ended.
impl Wake for ExitEvent {
    fn wake(self: Arc<Self>) {
        let _ = self.thread.try_send(self.clone());
    }
}

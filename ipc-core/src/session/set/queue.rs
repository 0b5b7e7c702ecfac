//! The queue of what is ready in a set, which any thread may add to.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use parking_lot::Mutex;

use super::LinkId;
use crate::sys::Alarm;

/// What a set does at a token's turn.
pub(super) enum Duty<K> {
    Report(K),
    /// Moves the link's bytes, and reports the key if it has one and there is a message.
    Drive(LinkId, Option<K>),
    TakeJobs,
    Advance(LinkId),
    /// Drops the key of a descriptor that has been closed.
    #[cfg(linux_backend)]
    Forget(LinkId),
}

/// A place in the next round.
pub(super) struct Token<K> {
    duty: Duty<K>,
    is_queued: AtomicBool,
    queue: Weak<Queue<K>>,
}

impl<K> Token<K> {
    /// From here on, a wake queues it again.
    pub(super) fn begin_turn(&self) -> &Duty<K> {
        self.is_queued.store(false, Ordering::SeqCst);
        &self.duty
    }
}

pub(super) struct Queue<K> {
    /// The next round, and whether the set's thread sleeps.
    waiting: Mutex<(VecDeque<Arc<Token<K>>>, bool)>,
    pub alarm: Alarm,
}

impl<K: Send + Sync + 'static> Queue<K> {
    pub(super) fn new() -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { waiting: Mutex::new((VecDeque::new(), false)), alarm: Alarm::new()? }))
    }

    pub(super) fn waker(self: &Arc<Self>, duty: Duty<K>) -> Waker {
        let queue = Arc::downgrade(self);
        Arc::new(Token { duty, is_queued: AtomicBool::new(false), queue }).into()
    }

    /// Marks the set as asleep, unless a token waits.
    pub(super) fn fall_asleep(&self) -> bool {
        let (tokens, is_asleep) = &mut *self.waiting.lock();
        *is_asleep = tokens.is_empty();
        *is_asleep
    }

    pub(super) fn wake_up(&self) {
        self.waiting.lock().1 = false;
    }

    /// Swaps the round that is over for the next.
    pub(super) fn take_round(&self, round: &mut VecDeque<Arc<Token<K>>>) {
        std::mem::swap(round, &mut self.waiting.lock().0);
    }
}

impl<K> Wake for Token<K> {
    fn wake(self: Arc<Self>) {
        if let Some(queue) = self.queue.upgrade()
            && !self.is_queued.swap(true, Ordering::SeqCst)
        {
            let (tokens, is_asleep) = &mut *queue.waiting.lock();
            tokens.push_back(self);
            if std::mem::take(is_asleep) {
                queue.alarm.raise();
            }
        }
    }
}

//! How other threads have the broker's loop do something.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::thread::{self, ThreadId};

use parking_lot::{Condvar, Mutex};

use super::Broker;

pub(super) type Letter = Box<dyn FnOnce(&mut Broker) + Send>;

/// Letters run in the order of their sending. Once the loop has ended they are dropped unread.
#[derive(Clone)]
pub(crate) struct Mailbox(Arc<Shared>);

struct Shared {
    letters: Mutex<Option<VecDeque<Letter>>>,
    emptied: Condvar,
    bound: usize,
    bell: Waker,
    reader: OnceLock<ThreadId>,
}

impl Mailbox {
    pub(super) fn new(bound: usize, bell: Waker) -> Self {
        let (letters, emptied, reader) =
            (Some(VecDeque::new()).into(), Condvar::new(), OnceLock::new());
        Self(Arc::new(Shared { letters, emptied, bound: bound.max(1), bell, reader }))
    }

    /// Waits for room, which is never long: the loop blocks on nothing.
    pub(crate) fn send(&self, letter: impl FnOnce(&mut Broker) + Send + 'static) {
        if !self.is_read_here() {
            self.0.emptied.wait_while(&mut self.0.letters.lock(), |letters| {
                letters.as_ref().is_some_and(|letters| letters.len() >= self.0.bound)
            });
        }
        self.post(letter);
    }

    /// Never waits. It is for letters whose number something else bounds.
    pub(crate) fn post(&self, letter: impl FnOnce(&mut Broker) + Send + 'static) {
        if let Some(letters) = &mut *self.0.letters.lock() {
            letters.push_back(Box::new(letter));
        }
        self.0.bell.wake_by_ref();
    }

    pub(crate) fn is_read_here(&self) -> bool {
        self.0.reader.get() == Some(&thread::current().id())
    }

    pub(super) fn take(&self) -> VecDeque<Letter> {
        self.0.reader.get_or_init(|| thread::current().id());
        let letters = self.0.letters.lock().as_mut().map(std::mem::take);
        self.0.emptied.notify_all();
        letters.unwrap_or_default()
    }

    pub(super) fn close(&self) {
        // Dropped outside the lock, since that wakes whoever waits for an answer.
        let _unread = self.0.letters.lock().take();
        self.0.emptied.notify_all();
    }
}

impl fmt::Debug for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Mailbox")
    }
}

//! The queue through which other threads run tasks on the broker's loop.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::thread::{self, ThreadId};

use parking_lot::{Condvar, Mutex};

use super::Broker;

pub(super) type Task = Box<dyn FnOnce(&mut Broker) + Send>;

/// Tasks run in the order of their sending. Once the loop has ended they are dropped unread.
#[derive(Clone)]
pub(crate) struct Mailbox(Arc<Shared>);

struct Shared {
    tasks: Mutex<Option<VecDeque<Task>>>,
    emptied: Condvar,
    bound: usize,
    waker: Waker,
    reader: OnceLock<ThreadId>,
}

impl Mailbox {
    pub(super) fn new(bound: usize, waker: Waker) -> Self {
        let (tasks, emptied, reader) =
            (Some(VecDeque::new()).into(), Condvar::new(), OnceLock::new());
        Self(Arc::new(Shared { tasks, emptied, bound: bound.max(1), waker, reader }))
    }

    /// Queues a task, and waits while the queue is full. The wait is short, since the loop never
    /// blocks.
    pub(crate) fn send(&self, task: impl FnOnce(&mut Broker) + Send + 'static) {
        if !self.is_read_here() {
            self.0.emptied.wait_while(&mut self.0.tasks.lock(), |tasks| {
                tasks.as_ref().is_some_and(|tasks| tasks.len() >= self.0.bound)
            });
        }
        self.post(task);
    }

    /// Queues a task even if the queue is full. Use it only where something else bounds the number
    /// of tasks.
    pub(crate) fn post(&self, task: impl FnOnce(&mut Broker) + Send + 'static) {
        if let Some(tasks) = &mut *self.0.tasks.lock() {
            tasks.push_back(Box::new(task));
        }
        self.0.waker.wake_by_ref();
    }

    pub(crate) fn is_read_here(&self) -> bool {
        self.0.reader.get() == Some(&thread::current().id())
    }

    pub(super) fn take(&self) -> VecDeque<Task> {
        self.0.reader.get_or_init(|| thread::current().id());
        let tasks = self.0.tasks.lock().as_mut().map(std::mem::take);
        self.0.emptied.notify_all();
        tasks.unwrap_or_default()
    }

    pub(super) fn close(&self) {
        // Dropped outside the lock, since that wakes whoever waits for an answer.
        let _unread = self.0.tasks.lock().take();
        self.0.emptied.notify_all();
    }
}

impl fmt::Debug for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Mailbox")
    }
}

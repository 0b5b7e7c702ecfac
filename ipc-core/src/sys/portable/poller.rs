//! Blocks a thread on many sockets. Each is either a suspect, or holds a waker that makes it one.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::{io, mem};

use parking_lot::Mutex;

use super::{Alarm, Socket};
use crate::sys::Ready;
use crate::sys::{Deadline, Interest};

/// Reports a socket at every wait, for as long as it is ready.
pub(crate) struct Poller {
    watched: HashMap<u64, (Socket, Interest, Waker)>,
    suspects: Arc<Suspects>,
}

/// The sockets that may be ready.
struct Suspects {
    ids: Mutex<BTreeSet<u64>>,
    alarm: Alarm,
}

struct Suspicion(u64, Arc<Suspects>);

impl Wake for Suspicion {
    fn wake(self: Arc<Self>) {
        let Self(id, suspects) = &*self;
        suspects.ids.lock().insert(*id);
        suspects.alarm.raise();
    }
}

impl Poller {
    /// `alarm` ends a wait too.
    pub(crate) fn new(alarm: &Alarm) -> io::Result<Self> {
        let suspects = Arc::new(Suspects { ids: Mutex::default(), alarm: alarm.clone() });
        Ok(Self { watched: HashMap::new(), suspects })
    }

    /// Changes what `socket` is watched for.
    pub(crate) fn change(
        &mut self,
        id: u64,
        socket: &Socket,
        before: Interest,
        after: Interest,
    ) -> io::Result<()> {
        if before == after {
            return Ok(());
        }
        if let Some((_, _, waker)) = self.watched.remove(&id) {
            socket.unwatch(&waker);
        }
        if after != Interest::NONE {
            let waker = Waker::from(Arc::new(Suspicion(id, self.suspects.clone())));
            self.watched.insert(id, (socket.clone(), after, waker));
            self.suspects.ids.lock().insert(id);
        }
        Ok(())
    }

    /// May return early.
    pub(crate) fn wait(
        &mut self,
        until: Deadline,
    ) -> io::Result<impl Iterator<Item = Ready> + use<>> {
        let mut ready = self.look();
        if ready.is_empty() {
            self.suspects.alarm.wait(until);
            ready = self.look();
        }
        Ok(ready.into_iter())
    }

    fn look(&self) -> Vec<Ready> {
        let suspects = mem::take(&mut *self.suspects.ids.lock());
        let check = |id| {
            let (socket, interest, waker) = self.watched.get(&id)?;
            let is_ready = socket.watch(*interest, Some(waker));
            is_ready.then(|| Ready { id, has_hung_up: socket.has_hung_up() })
        };
        let ready: Vec<_> = suspects.into_iter().filter_map(check).collect();
        self.suspects.ids.lock().extend(ready.iter().map(|ready| ready.id));
        ready
    }
}

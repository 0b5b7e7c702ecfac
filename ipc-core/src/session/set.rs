//! Serves many links from one thread, a turn each.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};
use std::time::Duration;
use std::{fmt, io};

use parking_lot::Mutex;

use super::Endpoint;
use super::connection::{Connection, Driver, Turn};
use crate::sys::{Alarm, Deadline};
use crate::sys::{Interest, Socket};
use crate::sys::{Poller, Ready};

/// Numbers a set's links and readers from 1. The set's own alarm is 0.
type LinkId = u64;

/// Tells one thread which of many links has a message, whatever their protocols.
///
/// The endpoints stay with the program, and the set knows each by a key of the program's choice.
/// It moves their bytes, so sends on them never block. Each link gets one message a round. A peer
/// that floods is held back by its link's [`Limits`](crate::Limits); one that does not read gets
/// no more turns, and is dropped after 5 s.
///
/// A link leaves the set when its endpoint, calls and replies are dropped and its output is gone.
pub struct LinkSet<K> {
    poller: Poller,
    links: HashMap<LinkId, Member<K>>,
    /// The wake-up sockets of ring readers, until they hang up.
    readers: HashMap<LinkId, (Arc<Socket>, Waker)>,
    /// The links that want a turn at some time, even if nothing happens.
    timers: HashMap<LinkId, Deadline>,
    queue: Arc<Queue<K>>,
    round: VecDeque<Arc<Token<K>>>,
    last_id: LinkId,
}

struct Member<K> {
    connection: Arc<Connection>,
    token: Arc<Token<K>>,
    waker: Waker,
    interest: Interest,
    is_closure_reported: bool,
}

/// Something that happens once, and that a [`LinkSet`] can report: a call's answer, a child's exit.
pub trait Event: sealed::Event {}

pub(crate) mod sealed {
    pub trait Event {
        fn wake_when_ready(&self, waker: std::task::Waker);
    }
}

impl<K: Clone + Send + Sync + 'static> LinkSet<K> {
    /// An empty set.
    pub fn new() -> io::Result<Self> {
        let queue =
            Arc::new(Queue { waiting: Mutex::new((VecDeque::new(), false)), alarm: Alarm::new()? });
        Ok(Self {
            poller: Poller::new(&queue.alarm)?,
            links: HashMap::new(),
            readers: HashMap::new(),
            timers: HashMap::new(),
            queue,
            round: VecDeque::new(),
            last_id: 0,
        })
    }

    /// Reports `key` for each message on the endpoint's link, in any state, and once when it ends.
    ///
    /// Answer each report with one `try_recv`. It fails if a set or tokio already drives the link.
    pub fn insert(&mut self, key: K, endpoint: &impl Endpoint) -> io::Result<()> {
        let connection = Arc::clone(&endpoint.__link().hold);
        connection.with(|core| {
            if !core.drivers.is_empty() {
                return Err(io::Error::new(
                    io::ErrorKind::AlreadyExists,
                    "a link set or tokio already drives the link",
                ));
            }
            core.drivers.push(Driver::Set);
            Ok(())
        })?;
        self.last_id += 1;
        let token = self.token(key, Some(self.last_id));
        let waker = Waker::from(token.clone());
        waker.wake_by_ref();
        let member = Member {
            connection,
            token,
            waker,
            interest: Interest::NONE,
            is_closure_reported: false,
        };
        self.links.insert(self.last_id, member);
        Ok(())
    }

    /// Reports `key` now, and whenever `socket` has a wake-up, until it hangs up.
    pub(crate) fn insert_socket(&mut self, key: K, socket: Arc<Socket>) -> io::Result<()> {
        let waker = self.waker(key);
        self.last_id += 1;
        self.poller.change(self.last_id, &socket, Interest::NONE, Interest::READ)?;
        waker.wake_by_ref();
        self.readers.insert(self.last_id, (socket, waker));
        Ok(())
    }

    /// Reports `key` once, when `event` has happened. A call's link must be in the set too.
    pub fn watch(&self, key: K, event: &impl Event) {
        event.wake_when_ready(self.waker(key));
    }

    /// Reports `key` after each wake, from any thread. Wakes that come before the report merge.
    pub fn waker(&self, key: K) -> Waker {
        self.token(key, None).into()
    }

    /// Whether no link is left.
    ///
    /// A dropped link's last output can leave during a wait, which does not end for that. To see
    /// such output off, repeat [`wait_timeout`](Self::wait_timeout) until the set is empty.
    pub fn is_empty(&self) -> bool {
        self.links.values().all(|member| member.connection.with(|core| core.is_finished()))
    }

    /// Blocks until there is a key to report.
    pub fn wait(&mut self) -> io::Result<K> {
        loop {
            if let Some(key) = self.wait_until(Deadline::NEVER)? {
                return Ok(key);
            }
        }
    }

    /// Blocks until there is a key to report, or gives `None` after `timeout`.
    pub fn wait_timeout(&mut self, timeout: Duration) -> io::Result<Option<K>> {
        self.wait_until(Deadline::after(timeout))
    }

    fn wait_until(&mut self, deadline: Deadline) -> io::Result<Option<K>> {
        let mut is_late = false;
        loop {
            while let Some(token) = self.round.pop_front() {
                token.is_queued.store(false, Ordering::SeqCst);
                if token.link.is_none_or(|id| self.give_turn(id)) {
                    return Ok(Some(token.key.clone()));
                }
            }
            if is_late {
                return Ok(None);
            }
            self.start_round(deadline)?;
            is_late = deadline.has_passed();
        }
    }

    fn start_round(&mut self, deadline: Deadline) -> io::Result<()> {
        let until = if self.queue.fall_asleep() {
            self.timers.values().fold(deadline, |soonest, &timer| soonest.or_sooner(timer))
        } else {
            Deadline::after(Duration::ZERO)
        };
        let ready = self.poller.wait(until);
        self.queue.waiting.lock().1 = false;
        ready?.for_each(|ready| self.note(ready));
        let due = self.timers.iter().filter(|(_, timer)| timer.has_passed());
        due.filter_map(|(id, _)| self.links.get(id)).for_each(|member| member.waker.wake_by_ref());
        std::mem::swap(&mut self.round, &mut self.queue.waiting.lock().0);
        Ok(())
    }

    fn note(&mut self, ready: Ready) {
        if let Some(member) = self.links.get(&ready.id) {
            member.waker.wake_by_ref();
        } else if let Some((socket, waker)) = self.readers.get(&ready.id) {
            waker.wake_by_ref();
            if ready.has_hung_up {
                let _ = self.poller.change(ready.id, socket, Interest::READ, Interest::NONE);
                self.readers.remove(&ready.id);
            }
        } else {
            self.queue.alarm.clear();
        }
    }

    /// Moves the link's bytes, and says whether to report it.
    fn give_turn(&mut self, id: LinkId) -> bool {
        let Some(member) = self.links.get_mut(&id) else { return false };
        let (turn, has_message, has_ended) = member.connection.with(|core| {
            let turn = core.turn(&member.waker);
            let has_message = core.machine.has_message() && core.machine.is_keeping_up();
            (turn, has_message, core.listeners > 0 && core.closure().is_some())
        });
        self.timers.remove(&id);
        match turn {
            Turn::Finished => {
                member.register(&mut self.poller, Interest::NONE);
                self.links.remove(&id);
                return false;
            }
            Turn::Again => member.waker.wake_by_ref(),
            Turn::Wait(interest, retry) => {
                member.register(&mut self.poller, interest);
                self.timers.extend((retry != Deadline::NEVER).then_some((id, retry)));
            }
        }
        if has_message {
            member.waker.wake_by_ref();
        }
        has_message || (has_ended && !std::mem::replace(&mut member.is_closure_reported, true))
    }

    fn token(&self, key: K, link: Option<LinkId>) -> Arc<Token<K>> {
        Arc::new(Token {
            key,
            link,
            is_queued: AtomicBool::new(false),
            queue: Arc::downgrade(&self.queue),
        })
    }
}

impl<K> Member<K> {
    fn register(&mut self, poller: &mut Poller, interest: Interest) {
        let before = std::mem::replace(&mut self.interest, interest);
        let id = self.token.link.unwrap_or_default();
        if let Err(error) = poller.change(id, &self.connection.socket, before, interest) {
            self.connection.with(|core| core.fail(error.into()));
        }
    }
}

impl<K> Drop for Member<K> {
    fn drop(&mut self) {
        self.connection.with(|core| core.dismiss(Driver::Set));
    }
}

impl<K> fmt::Debug for LinkSet<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinkSet").field("links", &self.links.len()).finish_non_exhaustive()
    }
}

/// A place in the next round.
struct Token<K> {
    key: K,
    link: Option<LinkId>,
    is_queued: AtomicBool,
    queue: Weak<Queue<K>>,
}

struct Queue<K> {
    /// The next round, and whether the set's thread sleeps.
    waiting: Mutex<(VecDeque<Arc<Token<K>>>, bool)>,
    alarm: Alarm,
}

impl<K> Queue<K> {
    /// Marks the set as asleep, unless a token waits.
    fn fall_asleep(&self) -> bool {
        let (tokens, is_asleep) = &mut *self.waiting.lock();
        *is_asleep = tokens.is_empty();
        *is_asleep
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

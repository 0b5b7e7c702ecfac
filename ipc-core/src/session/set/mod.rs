//! Serves many links from one thread, a turn each.

mod jobs;
mod queue;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{fmt, io};

use self::jobs::Jobs;
use self::queue::{Duty, Queue, Token};
use super::Endpoint;
use super::connection::{Connection, Driver, Turn};
use crate::sys::{Deadline, Interest, Poller, Ready, Socket};

/// Numbers a set's links, readers and jobs from 1. The set's own alarm is 0.
pub(super) type LinkId = u64;

/// Tells one thread which of many links has a message, whatever their protocols.
///
/// ```
/// use ipc_core::{LinkSet, Protocol};
///
/// #[derive(Protocol)]
/// pub enum Sensor {
///     #[step]
///     Reading(u32),
/// }
///
/// fn main() -> ipc_core::Result<()> {
///     let (mut set, mut sensors, mut receivers) = (LinkSet::new()?, Vec::new(), Vec::new());
///     for key in 0..3 {
///         let (sensor, receiver) = sensor::pair()?;
///         set.insert(key, &receiver)?;
///         sensors.push(sensor);
///         receivers.push(receiver);
///     }
///     sensors[2].reading(17)?;
///
///     let key = set.wait()?;
///     assert!(matches!(receivers[key].try_recv()?, Some(sensor::server::InOpen::Reading(17))));
///     Ok(())
/// }
/// ```
///
/// You keep the endpoints, and the set knows each by a key that you choose. It can also report a call's
/// answer, a child's exit, a ring's bytes, a timer, and a wake from another thread. For a service with a
/// state for each client, use it with [`Clients`](crate::Clients).
///
/// The set moves its links' bytes, so sends on them never block. Links take turns, one message each. A
/// peer that floods is held back by its link's [`Limits`](crate::Limits). A peer that reads nothing gets
/// no more turns until it reads again.
///
/// While it waits, the set also carries on what was begun by [`Reply::forward`](crate::Reply::forward) and its like
/// on its links.
///
/// A link leaves the set when its endpoint, calls and replies are dropped and its output has left.
pub struct LinkSet<K> {
    poller: Poller,
    links: HashMap<LinkId, Member>,
    /// Listeners, and ring readers with their wake-up sockets, until those hang up.
    others: HashMap<LinkId, (Option<Arc<Socket>>, Waker)>,
    /// The links that want a turn at some time, even if nothing happens.
    retries: HashMap<LinkId, Deadline>,
    timers: BTreeMap<TimerId, K>,
    jobs: Jobs,
    queue: Arc<Queue<K>>,
    round: VecDeque<Arc<Token<K>>>,
    /// Kept only while there are timers.
    round_began: Instant,
    last_id: LinkId,
}

struct Member {
    connection: Arc<Connection>,
    waker: Waker,
    interest: Interest,
    is_closure_reported: bool,
    /// The link was not inserted: the set only moves its bytes, for a job.
    is_guest: bool,
}

/// Names a timer of one [`LinkSet`], to [cancel](LinkSet::cancel_timer) it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimerId {
    /// `None` is further off than a clock can tell.
    due: Option<Instant>,
    number: u64,
}

/// What a [`LinkSet`] can [watch](LinkSet::watch): a call's answer, a stream's next item, room in a
/// stream, or a child's exit. Each watch reports once. This is unrelated to a protocol's `#[event]`.
pub trait Watchable: sealed::Watchable {}

pub(crate) mod sealed {
    pub trait Watchable {
        fn wake_when_ready(&self, waker: std::task::Waker);
    }
}

impl<K: Clone + Send + Sync + 'static> LinkSet<K> {
    /// An empty set.
    ///
    /// # Errors
    /// If the process is out of descriptors.
    pub fn new() -> io::Result<Self> {
        let queue = Queue::new()?;
        Ok(Self {
            poller: Poller::new(&queue.alarm)?,
            links: HashMap::new(),
            others: HashMap::new(),
            retries: HashMap::new(),
            timers: BTreeMap::new(),
            jobs: Jobs::new(queue.waker(Duty::TakeJobs)),
            queue,
            round: VecDeque::new(),
            round_began: Instant::now(),
            last_id: 0,
        })
    }

    /// Reports `key` for each message on the endpoint's link, in any state, and once when it ends.
    ///
    /// Answer each report with one `try_recv`.
    ///
    /// # Errors
    /// If a set or tokio already drives the link.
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
            core.jobs = Some(self.jobs.inlet());
            Ok(())
        })?;
        if let Some(guest) = self.jobs.guest(&connection) {
            self.drop_member(guest);
        }
        self.add_member(connection, Some(key));
        Ok(())
    }

    /// A link with no key is a guest.
    fn add_member(&mut self, connection: Arc<Connection>, key: Option<K>) -> LinkId {
        self.last_id += 1;
        let (is_guest, interest) = (key.is_none(), Interest::NONE);
        let waker = self.queue.waker(Duty::Drive(self.last_id, key));
        waker.wake_by_ref();
        let member = Member { connection, waker, interest, is_closure_reported: false, is_guest };
        self.links.insert(self.last_id, member);
        self.last_id
    }

    fn drop_member(&mut self, id: LinkId) {
        if let Some(mut member) = self.links.remove(&id) {
            member.register(&mut self.poller, id, Interest::NONE);
            self.retries.remove(&id);
            self.jobs.forget_guest(&member.connection);
        }
    }

    /// Takes the endpoint's link out of the set, and says whether it was in it.
    ///
    /// It is reported no more, and its sends block again. What is still queued leaves when the link
    /// is next used, or [flushed](Endpoint::flush).
    pub fn remove(&mut self, endpoint: &impl Endpoint) -> bool {
        let link = &endpoint.__link().hold;
        let is_it = |member: &Member| !member.is_guest && Arc::ptr_eq(&member.connection, link);
        let found = self.links.iter().find_map(|(&id, member)| is_it(member).then_some(id));
        found.map(|id| self.drop_member(id)).is_some()
    }

    /// Reports `key` once, when `delay` has passed.
    pub fn set_timer(&mut self, key: K, delay: Duration) -> TimerId {
        self.last_id += 1;
        let timer = TimerId { due: Instant::now().checked_add(delay), number: self.last_id };
        self.timers.extend(timer.due.map(|_| (timer, key)));
        timer
    }

    /// Makes sure that the timer is not reported, unless it has been already.
    pub fn cancel_timer(&mut self, timer: TimerId) {
        self.timers.remove(&timer);
    }

    /// Reports `key` for as long as `source` is readable.
    #[cfg(linux_backend)]
    pub(super) fn insert_descriptor(
        &mut self,
        key: K,
        source: &impl crate::sys::AsFd,
    ) -> io::Result<LinkId> {
        self.last_id += 1;
        self.poller.change(self.last_id, source, Interest::NONE, Interest::READ)?;
        self.others.insert(self.last_id, (None, self.waker(key)));
        Ok(self.last_id)
    }

    /// A waker for when that descriptor is closed. The poller then drops it, but does not say so.
    #[cfg(linux_backend)]
    pub(super) fn remover(&self, id: LinkId) -> Waker {
        self.queue.waker(Duty::Forget(id))
    }

    #[cfg(linux_backend)]
    pub(super) fn remove_descriptor(
        &mut self,
        id: LinkId,
        source: &impl crate::sys::AsFd,
    ) -> io::Result<()> {
        self.others.remove(&id);
        self.poller.change(id, source, Interest::READ, Interest::NONE)
    }

    pub(crate) fn remove_socket(&mut self, socket: &Socket) -> bool {
        let is_it = |known: &Socket| std::ptr::eq(known, socket);
        let found =
            self.others.extract_if(|_, (known, _)| known.as_deref().is_some_and(is_it)).next();
        let Some((id, _)) = found else { return false };
        let _ = self.poller.change(id, socket, Interest::READ, Interest::NONE);
        true
    }

    /// Reports `key` now, and whenever `socket` has a wake-up, until it hangs up.
    pub(crate) fn insert_socket(&mut self, key: K, socket: Arc<Socket>) -> io::Result<()> {
        let waker = self.waker(key);
        self.last_id += 1;
        self.poller.change(self.last_id, &socket, Interest::NONE, Interest::READ)?;
        waker.wake_by_ref();
        self.others.insert(self.last_id, (Some(socket), waker));
        Ok(())
    }

    /// Reports `key` once, when `event` has happened. A call's link must be in the set too.
    pub fn watch(&self, key: K, event: &impl Watchable) {
        event.wake_when_ready(self.waker(key));
    }

    /// Reports `key` after each wake, from any thread. Wakes that come before the report merge.
    pub fn waker(&self, key: K) -> Waker {
        self.queue.waker(Duty::Report(key))
    }

    /// Whether no link is left.
    ///
    /// A dropped link's last output can leave during a wait, which does not end for that. To be
    /// sure that it has left, repeat [`wait_timeout`](Self::wait_timeout) until the set is empty.
    pub fn is_empty(&self) -> bool {
        let mut members = self.links.values().filter(|member| !member.is_guest);
        members.all(|member| member.connection.with(|core| core.is_finished()))
    }

    /// How many links it has, those included that only a call or a reply still holds.
    #[cfg(linux_backend)]
    pub(super) fn len(&self) -> usize {
        self.links.len() - self.jobs.guest_count()
    }

    /// Blocks until there is a key to report.
    ///
    /// # Errors
    /// If the system's call to wait fails. A link that fails is reported by its key instead.
    pub fn wait(&mut self) -> io::Result<K> {
        loop {
            if let Some(key) = self.wait_until(Deadline::NEVER)? {
                return Ok(key);
            }
        }
    }

    /// Blocks until there is a key to report, or gives `None` after `timeout`.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait).
    pub fn wait_timeout(&mut self, timeout: Duration) -> io::Result<Option<K>> {
        self.wait_until(Deadline::after(timeout))
    }

    pub(super) fn wait_until(&mut self, deadline: Deadline) -> io::Result<Option<K>> {
        let mut is_late = false;
        loop {
            while let Some(token) = self.round.pop_front() {
                match token.begin_turn() {
                    Duty::Report(key) => return Ok(Some(key.clone())),
                    Duty::Drive(id, key) if self.give_turn(*id) => return Ok(key.clone()),
                    Duty::Drive(..) => {}
                    Duty::TakeJobs => self.take_jobs(),
                    Duty::Advance(id) => self.advance_job(*id),
                    #[cfg(linux_backend)]
                    Duty::Forget(id) => drop(self.others.remove(id)),
                }
            }
            // Only those that were due as the round began, so that timers cannot starve links.
            if let Some(timer) =
                self.timers.first_entry().filter(|timer| timer.key().due <= Some(self.round_began))
            {
                return Ok(Some(timer.remove()));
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
            let timer =
                Deadline::at(self.timers.first_key_value().and_then(|(timer, _)| timer.due));
            self.retries
                .values()
                .fold(deadline.or_sooner(timer), |soonest, &retry| soonest.or_sooner(retry))
        } else {
            Deadline::after(Duration::ZERO)
        };
        let ready = self.poller.wait(until);
        self.queue.wake_up();
        if !self.timers.is_empty() {
            self.round_began = Instant::now();
        }
        ready?.for_each(|ready| self.note(ready));
        let due = self.retries.iter().filter(|(_, timer)| timer.has_passed());
        due.filter_map(|(id, _)| self.links.get(id)).for_each(|member| member.waker.wake_by_ref());
        self.queue.take_round(&mut self.round);
        Ok(())
    }

    fn note(&mut self, ready: Ready) {
        if let Some(member) = self.links.get(&ready.id) {
            member.waker.wake_by_ref();
        } else if let Some((socket, waker)) = self.others.get(&ready.id) {
            waker.wake_by_ref();
            if let Some(socket) = socket.as_ref().filter(|_| ready.has_hung_up) {
                let _ = self.poller.change(ready.id, socket, Interest::READ, Interest::NONE);
                self.others.remove(&ready.id);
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
            if member.is_guest {
                let has_output = core.has_output() || core.machine.has_overflow();
                let stays = has_output || self.jobs.is_in_use(&member.connection);
                return (if stays { turn } else { Turn::Finished }, false, false);
            }
            core.answer_pings();
            let has_message = core.machine.has_message() && core.machine.is_keeping_up();
            (turn, has_message, core.listeners > 0 && core.closure().is_some())
        });
        self.retries.remove(&id);
        match turn {
            Turn::Finished => {
                self.drop_member(id);
                return false;
            }
            Turn::Again => member.waker.wake_by_ref(),
            Turn::Wait(interest, retry) => {
                member.register(&mut self.poller, id, interest);
                self.retries.extend((retry != Deadline::NEVER).then_some((id, retry)));
            }
        }
        if has_message {
            member.waker.wake_by_ref();
        }
        has_message || (has_ended && !std::mem::replace(&mut member.is_closure_reported, true))
    }
}

impl Member {
    fn register(&mut self, poller: &mut Poller, id: LinkId, interest: Interest) {
        let before = std::mem::replace(&mut self.interest, interest);
        if let Err(error) = poller.change(id, &self.connection.socket, before, interest) {
            self.connection.with(|core| core.fail(error.into()));
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if !self.is_guest {
            self.connection.with(|core| {
                core.jobs = None;
                core.dismiss(Driver::Set);
            });
        }
    }
}

impl<K> fmt::Debug for LinkSet<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinkSet").field("links", &self.links.len()).finish_non_exhaustive()
    }
}

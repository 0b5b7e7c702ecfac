//! The untyped ways to send, for an endpoint and for a sender that was split off it.

use std::fmt;
use std::sync::Arc;

use super::call::{Answer, Outstanding, Pending};
use super::connection::{Connection, LinkState};
use super::link::{Hold, Link};
use super::machine::CallId;
use super::spec::{PING, Protocol};
use super::stream::Stream;
use super::{Endpoint, Upload, trace};
use crate::sys::Deadline;
use crate::wire::codec::Codec;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::wire::{EncodeError, Encoder};
use crate::{Error, Result, TryError};

/// Asks whether the peer is alive, in any protocol and any state.
///
/// The answer comes when the peer's program has received all that was sent before, and looks for its
/// next message. So one that is stuck in its own code gives none, even if something else reads its link.
///
/// ```
/// # #[derive(ipc_core::Protocol)] pub enum Work { #[step] Start }
/// # fn main() -> ipc_core::Result<()> {
/// let (client, mut server) = work::pair()?;
/// std::thread::spawn(move || while server.recv().is_ok() {});
/// ipc_core::ping(&client).wait_timeout(std::time::Duration::from_secs(20))?;
/// # Ok(()) }
/// ```
pub fn ping(endpoint: &impl Endpoint) -> Pending<()> {
    let frame = LinkFrame::new(Purpose::Message, PING, &[]);
    Pending::new(endpoint.__link().sending().start(Ok(frame)), |_| Ok(()))
}

/// What generated methods send through.
#[derive(Debug, Clone, Copy)]
pub struct Sending<'a> {
    hold: &'a Hold,
    /// For a sender, the count at which it was split off.
    since: Option<u64>,
}

impl Link {
    /// Sends in the present state.
    #[inline]
    pub fn sending(&self) -> Sending<'_> {
        Sending { hold: &self.hold, since: None }
    }

    /// Sends a step that consumes its endpoint. `rebuild` makes that again if nothing was sent.
    pub fn step_into<P: Protocol, N, E>(
        self,
        message: P,
        next: fn(Self) -> N,
        rebuild: fn(Self) -> E,
    ) -> Result<N, TryError<E>> {
        match self.sending().step(message) {
            Ok(()) => Ok(next(self)),
            Err(
                error @ (Error::Full
                | Error::Encode(_)
                | Error::InboxFull
                | Error::Unsupported { .. }),
            ) => Err(TryError::Again(rebuild(self), error)),
            Err(error) => Err(TryError::Failed(error)),
        }
    }

    /// Makes a call whose frame is ready, or one that fails at once.
    #[inline]
    pub(crate) fn call_encoded(&self, frame: Result<LinkFrame, EncodeError>) -> Outstanding {
        let frame = frame.inspect(|frame| trace(self.hold.spec, "sending", &frame.header));
        self.sending().start(frame)
    }

    /// A handle for the calls, events and notices of the present state.
    pub fn sender(&self) -> Sender {
        self.hold.with(|core| {
            core.senders += 1;
            let hold = Arc::new(SenderHold(self.hold.clone()));
            Sender { hold, since: core.machine.here().count }
        })
    }
}

impl Sending<'_> {
    /// Sends a step or an event.
    #[inline]
    pub fn step<P: Protocol>(self, message: P) -> Result<()> {
        let mut unsent = Some(encode(self.hold, message)?);
        self.hold.wait_in(self.since.is_none(), Deadline::NEVER, |core| {
            match queue_step(core, &mut unsent, self.since) {
                Some(Ok(())) => core.sent(),
                Some(Err(error)) => Some(Err(error)),
                None if core.sends_block() => wait_for_room(core),
                None => Some(overflow(core, unsent.take()?)),
            }
        })
    }

    /// Sends a notice, unless it has crossed a change of state.
    pub fn notice<P: Protocol>(self, message: P) -> Result<()> {
        let frame = encode(self.hold, message)?;
        unless_unwanted(
            self.hold.send_in(self.since.is_none(), |core| queue_notice(core, frame, self.since)),
        )
    }

    /// Makes a call.
    pub fn call<P: Protocol, T>(self, message: P, reply: Codec<T>) -> Pending<T> {
        Pending::new(self.start(encode(self.hold, message)), reply.decode)
    }

    /// Makes a call for a stream.
    pub fn stream<P: Protocol, T, E>(
        self,
        message: P,
        item: Codec<T>,
        error: Codec<E>,
    ) -> Stream<T, E> {
        Stream::new(self.start(encode(self.hold, message)), item.decode, error.decode)
    }

    /// Makes a call with `call`, which is one of the two above, and gives its upload too.
    pub fn with_upload<T, A: Answer>(
        self,
        tag: u16,
        item: Codec<T>,
        call: impl FnOnce(Self) -> A,
    ) -> (Upload<T>, A) {
        let answer = call(self);
        (Upload::new(self.hold, tag, answer.call().id, item), answer)
    }

    /// The upload of the call with outcomes that has just been sent.
    pub fn upload<T>(self, tag: u16, item: Codec<T>) -> Upload<T> {
        Upload::new(self.hold, tag, None, item)
    }

    #[inline]
    fn start(self, frame: Result<LinkFrame, EncodeError>) -> Outstanding {
        let id = match frame {
            Ok(frame) => self.queue_call(frame),
            Err(error) => self.hold.with(|core| core.machine.failed_call(error.into())),
        };
        Outstanding::new(self.hold.clone(), id)
    }

    fn queue_call(self, frame: LinkFrame) -> CallId {
        self.hold.with(|core| {
            let id = match check_legal(core, &frame, self.since) {
                Ok(()) => core.machine.call(frame),
                Err(error) => core.machine.failed_call(error),
            };
            core.commit();
            id
        })
    }
}

/// These encode at once, so that their futures are `Send` whatever the message is.
#[cfg(feature = "tokio")]
impl Sending<'_> {
    /// Sends a step or an event without blocking the thread.
    pub fn step_async<P: Protocol>(self, message: P) -> Awaited<()> {
        let (frame, hold, since) = (encode(self.hold, message), self.hold.clone(), self.since);
        Box::pin(async move {
            let mut unsent = Some(frame?);
            hold.until(|core| queue_step(core, &mut unsent, since).or_else(|| wait_for_room(core)))
                .await?;
            hold.written().await
        })
    }

    /// Sends a notice without blocking the thread.
    pub fn notice_async<P: Protocol>(self, message: P) -> Awaited<()> {
        let (frame, hold, since) = (encode(self.hold, message), self.hold.clone(), self.since);
        Box::pin(async move {
            let frame = frame?;
            let queued = hold.with(|core| queue_notice(core, frame, since).map(|()| core.commit()));
            unless_unwanted(if queued.is_ok() { hold.written().await } else { queued })
        })
    }
}

/// The future of a send or of an outcome.
#[cfg(feature = "tokio")]
pub type Awaited<T> = std::pin::Pin<Box<dyn Future<Output = Result<T>> + Send>>;

/// Queues the frame if it is still there. `None` means that there is no room.
#[inline]
fn queue_step(
    core: &mut LinkState,
    unsent: &mut Option<LinkFrame>,
    since: Option<u64>,
) -> Option<Result<()>> {
    if let Some(frame) = unsent {
        let tag = frame.header.tag.get();
        core.read_before_sending();
        if !core.machine.has_room_for(tag) {
            core.pump();
        }
        if let Err(error) = check_legal(core, frame, since).and_then(|()| core.check_open()) {
            return Some(Err(error));
        }
        if !core.machine.has_room_for(tag) {
            return None;
        }
        core.send_probe();
        core.machine.step(unsent.take()?);
        core.commit();
    }
    Some(Ok(()))
}

/// Queues a step or an event that found no room and cannot wait, if the link has an overflow for it.
fn overflow(core: &mut LinkState, frame: LinkFrame) -> Result<()> {
    if !core.may_overflow() || core.machine.is_behind_calls(frame.header.tag.get()) {
        core.has_refused_item = false;
        return Err(Error::Full);
    }
    core.machine.step(frame);
    core.commit();
    Ok(())
}

/// Fails where the room depends only on answers that cannot be read.
fn wait_for_room(core: &LinkState) -> Option<Result<()>> {
    (core.machine.is_keeping_up() && core.is_stuck()).then_some(Err(Error::InboxFull))
}

fn queue_notice(core: &mut LinkState, frame: LinkFrame, since: Option<u64>) -> Result<()> {
    core.read_before_sending();
    check_legal(core, &frame, since).map(|()| core.machine.notice(frame))
}

/// A notice is no loss to a peer that has gone or moved on.
fn unless_unwanted(sent: Result<()>) -> Result<()> {
    match sent {
        Err(Error::Crossed | Error::Closed) => Ok(()),
        other => other,
    }
}

/// What the clones of one sender share.
struct SenderHold(Hold);

impl Drop for SenderHold {
    fn drop(&mut self) {
        self.0.with(|core| {
            core.senders -= 1;
            core.notify();
        });
    }
}

/// What a split-off sender holds.
#[derive(Clone)]
pub struct Sender {
    hold: Arc<SenderHold>,
    since: u64,
}

impl Sender {
    /// Sends what has stayed legal since the split.
    pub fn sending(&self) -> Sending<'_> {
        Sending { hold: &self.hold.0, since: Some(self.since) }
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.hold.0.spec.name())
    }
}

#[inline]
fn encode<P: Protocol>(link: &Connection, message: P) -> Result<LinkFrame, EncodeError> {
    let mut out = Encoder::new(link.settings);
    let tag = message.__encode(&mut out)?;
    let declared = P::SPEC.message(tag);
    out.check_size(Purpose::Message, declared.name, declared.max_size(link.size_limit))?;
    let frame = out.into_frame(Purpose::Message, tag);
    trace(P::SPEC, "sending", &frame.header);
    Ok(frame)
}

/// `since` is the count at which a sender was split off.
#[inline(always)]
fn check_legal(core: &LinkState, frame: &LinkFrame, since: Option<u64>) -> Result<()> {
    let tag = frame.header.tag.get();
    if since.is_some_and(|count| !core.machine.is_still_legal(tag, count)) {
        return Err(Error::Crossed);
    }
    core.machine.check_state(tag).map_err(|error| core.unless_abandoned(error))
}

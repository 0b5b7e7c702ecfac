//! The server's half of a call.

use std::task::Waker;
use std::{fmt, thread};

use super::connection::LinkState;
use super::link::Hold;
use super::machine::{CallId, is_upload};
use super::{log_loss, trace};
use crate::Result;
use crate::wire::codec::{Codec, Encode};
use crate::wire::frame::{Header, LinkFrame, Purpose};
use crate::wire::{EncodeError, Encoder};

/// Bytes in the reason why an answer could not be encoded.
pub(super) const MAX_REASON: usize = 1024;

/// The duty to give one call its one answer.
#[derive(Debug)]
pub struct Ticket {
    pub(super) hold: Hold,
    pub(crate) tag: u16,
    pub(super) id: CallId,
    is_answered: bool,
}

impl Ticket {
    #[inline]
    pub(super) fn new(hold: Hold, call: &Header) -> Self {
        Self::numbered(hold, call.tag.get(), call.call.get())
    }

    #[inline]
    pub(super) fn numbered(hold: Hold, tag: u16, id: CallId) -> Self {
        Self { hold, tag, id, is_answered: false }
    }

    /// Makes the frame of an answer or an item, whose body `write` gives.
    #[inline]
    pub(super) fn encode(
        &self,
        purpose: Purpose,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> Result<LinkFrame, EncodeError> {
        let (call, sizes) = (self.hold.spec.message(self.tag), self.hold.size_limit);
        let limit = if is_upload(self.id) { call.max_size(sizes) } else { call.max_reply(sizes) };
        let mut answer = self.hold.encode_within(limit, purpose, self.tag, write)?;
        answer.header.call.set(self.id);
        Ok(answer)
    }

    /// Sends an answer. It may have been encoded for another call with the same limits.
    #[inline]
    pub(crate) fn answer(mut self, mut answer: LinkFrame) -> Result<()> {
        (answer.header.tag, answer.header.call) = (self.tag.into(), self.id.into());
        trace(self.hold.spec, "sending", &answer.header);
        self.is_answered = true;
        self.hold.send(|core| {
            core.answer(answer);
            Ok(())
        })
    }

    /// Like [`answer`](Self::answer), for a job, which must not wait for the answer to leave.
    pub(super) fn queue(mut self, answer: LinkFrame) {
        trace(self.hold.spec, "sending", &answer.header);
        self.is_answered = true;
        self.hold.with(|core| {
            core.answer(answer);
            core.commit();
        });
    }

    /// Whether the caller has cancelled or gone. If not, `waker` is woken when it does.
    pub(super) fn is_cancelled_or_wake(&self, waker: &Waker) -> bool {
        self.hold.with(|core| {
            let is_cancelled = cancellation(core, self.id).is_some();
            if !is_cancelled {
                core.waiters.add_for_reply(self.id, waker);
            }
            is_cancelled
        })
    }

    pub(super) fn name(&self) -> &'static str {
        self.hold.spec.message(self.tag).name
    }

    pub(super) fn is_cancelled(&self) -> bool {
        !matches!(self.hold.check(|core| cancellation(core, self.id)), Ok(None))
    }

    /// Completes when the caller has cancelled or gone. The answer's leaving does not count.
    #[cfg(feature = "tokio")]
    pub(super) fn cancelled(&self) -> impl Future<Output = ()> + Send + use<> {
        let (link, id) = (std::sync::Arc::clone(&self.hold), self.id);
        std::future::poll_fn(move |context| {
            let register = |core: &mut LinkState| {
                if core.machine.is_cancelled(id).is_some() {
                    core.waiters.add_for_reply(id, context.waker());
                }
            };
            link.poll(|core| cancellation(core, id), register).map(drop)
        })
    }
}

impl Hold {
    #[inline]
    pub(crate) fn encode_answer(
        &self,
        purpose: Purpose,
        tag: u16,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> Result<LinkFrame, EncodeError> {
        self.encode_within(self.spec.message(tag).max_reply(self.size_limit), purpose, tag, write)
    }

    #[inline]
    fn encode_within(
        &self,
        limit: usize,
        purpose: Purpose,
        tag: u16,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> Result<LinkFrame, EncodeError> {
        let mut out = Encoder::new(self.settings);
        write(&mut out)?;
        out.check_size(purpose, self.spec.message(tag).name, limit)?;
        Ok(out.into_frame(purpose, tag))
    }
}

/// Makes the answer that fails a call as [`Encode`](crate::Error::Encode).
pub(crate) fn unsent(reason: &EncodeError) -> LinkFrame {
    let reason = reason.to_string();
    LinkFrame::new(Purpose::Unsent, 0, &reason.as_bytes()[..reason.floor_char_boundary(MAX_REASON)])
}

fn cancellation(core: &LinkState, id: CallId) -> Option<Result<()>> {
    // An upload that the machine has forgotten ended with its call.
    (core.end().is_some() || core.machine.is_cancelled(id).unwrap_or(is_upload(id)))
        .then_some(Ok(()))
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.is_answered {
            self.hold.with(|core| {
                core.answer(LinkFrame::signal(Purpose::Dropped, self.tag, self.id));
                core.commit();
            });
        }
    }
}

/// Answers one call, from any thread and in any state.
///
/// ```
/// use ipc_core::Protocol;
///
/// #[derive(Protocol)]
/// pub enum Text {
///     #[call(reply = usize)]
///     CountWords(String),
/// }
///
/// fn main() -> ipc_core::Result<()> {
///     let (client, mut server) = text::pair()?;
///     let answer = client.count_words("one two three".into());
///
///     // The server can go on receiving while another thread does the work.
///     let text::server::InOpen::CountWords(words, reply) = server.recv()?;
///     std::thread::spawn(move || reply.send(words.split(' ').count()));
///     assert_eq!(answer.wait()?, 3);
///     Ok(())
/// }
/// ```
///
/// Dropping it fails the call as [`Dropped`](crate::Error::Dropped). Until then it keeps the link open.
#[must_use = "the call fails if its `Reply` is dropped; call `.send(..)`"]
pub struct Reply<T> {
    pub(crate) ticket: Ticket,
    encode: Encode<T>,
}

/// Gives a ticket its type.
pub fn reply<T>(ticket: Option<Ticket>, codec: Codec<T>) -> Reply<T> {
    Reply { ticket: ticket.expect("the link gives every call a ticket"), encode: codec.encode }
}

impl<T> Reply<T> {
    /// Sends the answer. It is no error if the caller has cancelled or gone.
    ///
    /// # Errors
    /// [`Encode`](crate::Error::Encode) if the value cannot be encoded or is over `max_reply`. The caller
    /// then gets `Dropped`. It also fails if the link breaks while the answer is being written.
    pub fn send(self, value: T) -> Result<()> {
        let answer = self.encode(value)?;
        self.ticket.answer(answer)
    }

    #[inline]
    pub(super) fn encode(&self, value: T) -> Result<LinkFrame, EncodeError> {
        self.ticket.encode(Purpose::Answer, |out| (self.encode)(value, out))
    }

    /// Returns at once, and answers with what `work` gives. It is for work that blocks, under a handler that
    /// must not.
    ///
    /// `work` gets a thread of its own, so a role needs [`Policy::threads`](crate::sandbox::Policy::threads). It runs to its
    /// end even if the call is cancelled, and the protocol's `max_calls` bounds each link's threads. If it panics, or its
    /// value cannot be sent, the caller gets [`Dropped`](crate::Error::Dropped).
    ///
    /// # Errors
    /// If no thread can be started.
    pub fn send_later(self, work: impl FnOnce() -> T + Send + 'static) -> Result<()>
    where
        T: 'static,
    {
        let spec = self.ticket.hold.spec;
        let thread = thread::Builder::new().name(self.ticket.name().into());
        thread.spawn(move || self.send(work()).unwrap_or_else(|error| log_loss(spec, &error)))?;
        Ok(())
    }

    /// Whether the caller has cancelled or gone, so that the work can stop. It never blocks.
    pub fn is_cancelled(&self) -> bool {
        self.ticket.is_cancelled()
    }

    /// Completes when the caller has cancelled or gone. Dropping the future changes nothing.
    #[cfg(feature = "tokio")]
    pub async fn cancelled(&self) {
        self.ticket.cancelled().await;
    }
}

impl<T> fmt::Debug for Reply<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply").field("call", &self.ticket.name()).finish_non_exhaustive()
    }
}

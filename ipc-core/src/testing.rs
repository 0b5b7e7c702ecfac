//! Plays a compromised peer, to test how a program copes with one.
//!
//! A [`Forgery`] goes out on a real link, past every check on the sending side.
//!
//! ```
//! use ipc_core::testing::Forgery;
//! use ipc_core::{Error, Protocol};
//!
//! #[derive(Protocol)]
//! #[protocol(User, Vault, states(Locked = User, Unlocked = User))]
//! pub enum Safe {
//!     #[step(Locked => Unlocked)]
//!     Unlock(u32),
//!     #[step(Unlocked => End)]
//!     Empty,
//! }
//!
//! fn main() -> ipc_core::Result<()> {
//!     let (user, vault) = safe::pair()?;
//!     Forgery::of(Safe::Empty)?.send(&user)?;
//!
//!     let Err(Error::Violation(violation)) = vault.recv() else { panic!("it got through") };
//!     assert_eq!((violation.state(), violation.message()), ("Locked", Some("Empty")));
//!     Ok(())
//! }
//! ```

use std::marker::PhantomData;

use zerocopy::FromZeros;

use crate::session::spec::{MessageKind, SizeLimit};
use crate::session::upload_of;
use crate::sys::Handle;
use crate::wire::frame::{Contents, DEFAULT_MAX_SIZE, Header, LinkFrame, MAX_BODY, Purpose};
use crate::wire::{EncodeError, Encoder, Message};
use crate::{Endpoint, Protocol, Result};

/// A frame of the protocol `P` that need not obey it.
///
/// Whatever is not changed is as an honest sender would have it.
#[derive(Debug)]
#[must_use = "nothing happens until `send`"]
pub struct Forgery<P> {
    frame: LinkFrame,
    count: Option<u64>,
    length: Option<u32>,
    descriptors: Option<u8>,
    protocol: PhantomData<fn(P)>,
}

impl<P: Protocol> Forgery<P> {
    /// A well-formed message, to send in any state and from either side.
    ///
    /// # Errors
    /// If the message cannot be encoded.
    pub fn of(message: P) -> Result<Self> {
        let mut out = Encoder::forging(P::SPEC.settings(SizeLimit::default()));
        let tag = message.__encode(&mut out)?;
        out.check_size(Purpose::Message, "the forgery", MAX_BODY)?;
        Ok(Self::new(out.into_frame(Purpose::Message, tag)))
    }

    /// The message of that name, with nothing in it yet.
    ///
    /// # Panics
    /// If the protocol has no such message, here and in [`answer`](Self::answer) and
    /// [`cancel`](Self::cancel).
    #[track_caller]
    pub fn named(message: &str) -> Self {
        Self::new(LinkFrame::new(Purpose::Message, tag::<P>(message), &[]))
    }

    /// An answer to the peer's call of that name and number, with nothing in it yet.
    ///
    /// Each side numbers its calls from 1.
    #[track_caller]
    pub fn answer(call: &str, number: u64) -> Self {
        Self::new(LinkFrame::signal(Purpose::Answer, tag::<P>(call), number))
    }

    /// A cancellation of this side's call of that name and number.
    #[track_caller]
    pub fn cancel(call: &str, number: u64) -> Self {
        Self::new(LinkFrame::signal(Purpose::Cancel, tag::<P>(call), number))
    }

    /// An item for the peer's call of that name and number, with nothing in it yet.
    #[track_caller]
    pub fn item(call: &str, number: u64) -> Self {
        Self::new(LinkFrame::signal(Purpose::Item, tag::<P>(call), number))
    }

    /// A claim to have taken `items` more of this side's stream of that name and number.
    #[track_caller]
    pub fn credit(call: &str, number: u64, items: u64) -> Self {
        Self::new(LinkFrame::signal(Purpose::Credit, tag::<P>(call), number)).claim_count(items)
    }

    /// An item for the upload of this side's call of that name and number, with nothing in it yet. For a call with
    /// outcomes, the number is how many changes of state there have been, the call's included.
    #[track_caller]
    pub fn uploaded(call: &str, number: u64) -> Self {
        let (tag, mut header) = (tag::<P>(call), Header::new_zeroed());
        (header.call, header.count) = (number.into(), number.wrapping_sub(1).into());
        Self::new(LinkFrame::signal(Purpose::Item, tag, upload_of(P::SPEC.message(tag), &header)))
    }

    fn new(frame: LinkFrame) -> Self {
        Self { frame, count: None, length: None, descriptors: None, protocol: PhantomData }
    }

    /// Appends a value, with any capabilities in it.
    ///
    /// # Errors
    /// If the value cannot be encoded, or is over 16 MiB.
    pub fn value(self, value: impl Message) -> Result<Self> {
        self.append(|out| value.encode(out))
    }

    /// In a `described` protocol, appends a field that claims to be a `T` and holds `bytes`. A field of
    /// a tuple is named by its position, and any [`Serde`](crate::Serde) type stands for serde data.
    ///
    /// # Errors
    /// If the bytes are over 16 MiB.
    pub fn field<T: Message>(self, name: &str, bytes: &[u8]) -> Result<Self> {
        let raw = |out: &mut Encoder| {
            out.raw(bytes);
            Ok(())
        };
        self.append(|out| out.field_with(name, T::__shape, raw))
    }

    fn append(
        mut self,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> Result<Self> {
        let mut out = Encoder::forging(P::SPEC.settings(SizeLimit::default()));
        write(&mut out)?;
        out.check_size(Purpose::Message, "the forgery", DEFAULT_MAX_SIZE)?;
        let mut more = out.into_frame(Purpose::Message, 0);
        self.frame.descriptors.append(&mut more.descriptors);
        Ok(self.bytes(&more.body).bytes(&more.tail))
    }

    /// Appends raw bytes.
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        let Contents { body, tail, .. } = &mut *self.frame;
        body.append(tail);
        body.extend_from_slice(bytes);
        self
    }

    /// Attaches a descriptor of any kind.
    pub fn descriptor(mut self, descriptor: impl Into<Handle>) -> Self {
        self.frame.descriptors.push(descriptor.into().into());
        self
    }

    /// Claims that the body has this many bytes.
    pub fn claim_length(self, bytes: u32) -> Self {
        Self { length: Some(bytes), ..self }
    }

    /// Claims that this many descriptors are attached.
    pub fn claim_descriptors(self, count: u8) -> Self {
        Self { descriptors: Some(count), ..self }
    }

    /// Claims to have seen this many changes of state.
    pub fn claim_count(self, changes: u64) -> Self {
        Self { count: Some(changes), ..self }
    }

    /// Sends the frame on the endpoint's link. The endpoint itself does not change state.
    ///
    /// # Errors
    /// If the link breaks while the frame is being written. A peer that has gone is no error.
    pub fn send(self, endpoint: &impl Endpoint) -> Result<()> {
        let Self { mut frame, count, length, descriptors, .. } = self;
        let Contents { header, body, tail, descriptors: attached } = &mut *frame;
        header.length.set(length.unwrap_or(body.len() as u32));
        header.tail.set(if length.is_some() { 0 } else { tail.len() as u32 });
        header.descriptors = descriptors.unwrap_or(attached.len() as u8);
        let is_call = header.purpose() == Some(Purpose::Message)
            && P::SPEC.message(header.tag.get()).kind == MessageKind::Call;
        endpoint.__link().hold.send(|core| {
            frame.header.count.set(count.unwrap_or(core.machine.here().count));
            core.machine.forge(frame, is_call);
            Ok(())
        })
    }
}

#[track_caller]
fn tag<P: Protocol>(name: &str) -> u16 {
    let found = P::SPEC.0.messages.iter().position(|message| message.name == name);
    found.unwrap_or_else(|| panic!("`{}` has no message `{name}`", P::SPEC.name())) as u16
}

/// Every `(state, message)` that side `E` may not send, by name, for a test to go through.
///
/// A call `Login` with outcomes, made in `Locked`, adds the state `LoginFromLocked`. Its outcome `Denied` is the message
/// `LoginDenied`, here and for [`Forgery::named`].
pub fn illegal_pairs<E: crate::Start>() -> impl Iterator<Item = (&'static str, &'static str)> {
    let spec = &E::Protocol::SPEC.0;
    spec.states.iter().enumerate().flat_map(|(id, &state)| {
        let illegal = spec
            .messages
            .iter()
            .filter(move |message| message.sender != E::__SIDE || !message.is_declared_in(id));
        illegal.map(move |message| (state, message.name))
    })
}

/// Plays a compromised child from inside a [`#[sandboxed]`](macro@crate::sandboxed) function: sends `bytes`
/// where its result or a callback is due. If the caller takes them for a callback, it gives the outcome.
///
/// ```
/// #[ipc_core::sandboxed]
/// fn lie() {
///     let _ = ipc_core::testing::forge_answer(b"nonsense");
/// }
///
/// # fn main() {
/// assert!(lie().unwrap_err().to_string().contains("violated"));
/// # }
/// ```
///
/// The bytes' layout differs between releases.
///
/// # Errors
/// If the caller has ended the link, or this thread is not the one that runs the function.
pub fn forge_answer(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    crate::process::pooling::calls::forge_answer(bytes)
}

//! The unit that travels on a link: a fixed header, a body and the descriptors that go with it.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::spare;
use crate::sys::Descriptor;

/// The bytes that a message may take unless it declares a limit: 16 MiB of payload, and 1 KiB for
/// the lengths and fields around it, so that the largest tile fits when it has to travel in the frame.
pub(crate) const DEFAULT_MAX_SIZE: usize = (16 << 20) + 1024;

/// The largest body of all, in bytes, since a header gives its length in 32 bits.
pub(crate) const MAX_BODY: usize = u32::MAX as usize;

/// The bytes that a descriptor counts as in a queue, so that one limit bounds both.
const DESCRIPTOR_WEIGHT: usize = 256 << 10;

/// The largest body, in bytes, whose memory is kept for another frame.
const MAX_SPARE_BODY: usize = 1024;

/// Frames that a thread keeps for reuse: enough for a full inbox and a full outbox.
const MAX_SPARES: usize = 128;

/// What a frame is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Opens the link, and says which protocol the sender speaks.
    Hello,
    /// A step, call, event or notice. The protocol's table tells which.
    Message,
    /// Withdraws a call.
    Cancel,
    /// Answers a call with a value.
    Answer,
    /// Answers a call whose `Reply` was dropped, or that was cancelled.
    Dropped,
    /// Answers a call that is no longer allowed, because the state changed while it was on its way.
    Crossed,
    /// Answers a call that only a later version has.
    Unsupported,
    /// One of the answers to a call for a stream, ahead of the one that ends it.
    Item,
    /// Says that the caller has taken `count` more items.
    Credit,
    /// Carries the socket on which two blocked sides learn that they are deadlocked.
    Probe,
    /// Answers a call whose result could not be encoded, with the reason.
    Unsent,
}

/// Every field is the peer's claim until the session has checked it.
#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct Header {
    pub purpose: u8,
    pub descriptors: u8,
    /// The index of the message, or of the call that is answered or cancelled.
    pub tag: U16,
    /// The length of the body, in bytes.
    pub length: U32,
    /// How many changes of state the sender had seen.
    pub count: U64,
    /// The number of the call. Each side counts its own from 1.
    pub call: U64,
    /// The length of the tail, which follows the body.
    pub tail: U32,
}

static_assertions::const_assert_eq!(size_of::<Header>(), 28);

impl Header {
    #[inline]
    pub(crate) fn purpose(&self) -> Option<Purpose> {
        Some(match self.purpose {
            0 => Purpose::Hello,
            1 => Purpose::Message,
            2 => Purpose::Cancel,
            3 => Purpose::Answer,
            4 => Purpose::Dropped,
            5 => Purpose::Crossed,
            6 => Purpose::Unsupported,
            7 => Purpose::Item,
            8 => Purpose::Credit,
            9 => Purpose::Probe,
            10 => Purpose::Unsent,
            _ => return None,
        })
    }

    /// Bytes in the body and the tail.
    #[inline]
    pub(crate) fn length(&self) -> usize {
        let length = u64::from(self.length.get()) + u64::from(self.tail.get());
        length.try_into().unwrap_or(usize::MAX)
    }

    /// What the frame counts as against a limit in bytes.
    #[inline]
    pub(crate) fn weight(&self) -> usize {
        self.length() + usize::from(self.descriptors) * DESCRIPTOR_WEIGHT
    }
}

#[derive(Debug)]
pub(crate) struct Contents {
    pub header: Header,
    pub body: Vec<u8>,
    /// The end of the body, if that is a large vector. It is moved in and out, to save two copies.
    pub tail: Vec<u8>,
    pub descriptors: Vec<Descriptor>,
}

impl Contents {
    #[cold]
    fn new() -> Box<Self> {
        let (body, tail, descriptors) = Default::default();
        Box::new(Self { header: Header::new_zeroed(), body, tail, descriptors })
    }

    /// Bytes in the body and the tail.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.body.len() + self.tail.len()
    }
}

thread_local! {
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    static SPARES: RefCell<Vec<Box<Contents>>> = const { RefCell::new(Vec::new()) };
}

/// A pointer to recycled [`Contents`], so that a small message is cheap to make and to move.
///
/// The option is `None` only during `drop`, which leaves nothing else to do.
#[derive(Debug)]
pub(crate) struct LinkFrame(ManuallyDrop<Option<Box<Contents>>>);

impl LinkFrame {
    /// A frame with no body and a zeroed header.
    #[inline]
    pub(crate) fn empty() -> Self {
        let spare = SPARES.try_with(|spares| spares.borrow_mut().pop()).ok().flatten();
        Self(ManuallyDrop::new(Some(spare.unwrap_or_else(Contents::new))))
    }

    pub(crate) fn new(purpose: Purpose, tag: u16, body: &[u8]) -> Self {
        let mut frame = Self::empty();
        frame.body.extend_from_slice(body);
        frame.label(purpose, tag);
        frame
    }

    /// A frame with no body that refers to a call, such as a cancellation.
    pub(crate) fn signal(purpose: Purpose, tag: u16, call: u64) -> Self {
        let mut frame = Self::new(purpose, tag, &[]);
        frame.header.call.set(call);
        frame
    }

    /// Describes the contents in the header. The caller has bounded them, so their sizes fit.
    #[inline]
    pub(crate) fn label(&mut self, purpose: Purpose, tag: u16) {
        let Contents { header, body, tail, descriptors } = &mut **self;
        (header.purpose, header.tag) = (purpose as u8, tag.into());
        (header.length, header.tail) = ((body.len() as u32).into(), (tail.len() as u32).into());
        header.descriptors = descriptors.len() as u8;
    }
}

impl Deref for LinkFrame {
    type Target = Contents;

    #[inline]
    fn deref(&self) -> &Contents {
        self.0.as_ref().expect("a live frame has contents")
    }
}

impl DerefMut for LinkFrame {
    #[inline]
    fn deref_mut(&mut self) -> &mut Contents {
        self.0.as_mut().expect("a live frame has contents")
    }
}

impl Drop for LinkFrame {
    #[inline]
    fn drop(&mut self) {
        let Some(mut contents) = self.0.take() else { return };
        let is_plain = contents.tail.capacity() == 0 && contents.descriptors.is_empty();
        if contents.body.capacity() > MAX_SPARE_BODY || !is_plain {
            return release(contents);
        }
        contents.header.zero();
        contents.body.clear();
        let _ = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() < MAX_SPARES { spares.push(contents) } else { release(contents) }
        });
    }
}

#[inline(never)]
#[expect(clippy::boxed_local, reason = "freeing it stays out of line too")]
fn release(contents: Box<Contents>) {
    [contents.body, contents.tail].into_iter().for_each(spare::keep);
}

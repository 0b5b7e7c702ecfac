//! The unit that travels on a link: a fixed header, a body and the descriptors that go with it.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use smallvec::SmallVec;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

/// The largest body, in bytes: 16 MiB of payload, and 1 KiB for the lengths and fields around it,
/// so that the largest tile also fits when it has to travel in the frame.
pub(crate) const MAX_BODY: usize = (16 << 20) + 1024;

/// The most descriptors in one frame. The kernel's own limit is 253.
pub(crate) const MAX_DESCRIPTORS: usize = 64;

/// The bytes that a descriptor counts as in a queue, so that one limit bounds both.
const DESCRIPTOR_WEIGHT: usize = 256 << 10;

/// A body of up to this many bytes needs no allocation.
const INLINE_BODY: usize = 128;

pub(crate) type Body = SmallVec<[u8; INLINE_BODY]>;

/// The two ends of a ring share one memfd, and a confined process cannot duplicate a descriptor.
pub(crate) type Descriptor = Arc<OwnedFd>;

/// What a frame is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Opens the link, and says which protocol the sender speaks.
    Hello,
    /// A step, call or notice. The protocol's table tells which.
    Message,
    /// Withdraws a call.
    Cancel,
    /// Answers a call with a value.
    Answer,
    /// Answers a call whose `Reply` was dropped, or that was cancelled.
    Dropped,
    /// Answers a call that crossed a change of state.
    Crossed,
}

impl Purpose {
    const ALL: [Self; 6] =
        [Self::Hello, Self::Message, Self::Cancel, Self::Answer, Self::Dropped, Self::Crossed];
}

/// Every field is the peer's claim until the session has checked it.
#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct Header {
    pub purpose: u8,
    pub descriptors: u8,
    /// The index of the message, or of the call that is answered or cancelled.
    pub tag: U16,
    /// Of the body, in bytes.
    pub length: U32,
    /// How many changes of state the sender had seen.
    pub count: U64,
    /// The number of the call. Each side counts its own from 1.
    pub call: U64,
}

static_assertions::const_assert_eq!(size_of::<Header>(), 24);

impl Header {
    pub(crate) fn purpose(&self) -> Option<Purpose> {
        Purpose::ALL.get(usize::from(self.purpose)).copied()
    }

    pub(crate) fn length(&self) -> usize {
        self.length.get() as usize
    }

    /// What the frame counts as against a limit in bytes.
    pub(crate) fn weight(&self) -> usize {
        self.length() + usize::from(self.descriptors) * DESCRIPTOR_WEIGHT
    }
}

#[derive(Debug)]
pub(crate) struct Frame {
    pub header: Header,
    pub body: Body,
    pub descriptors: Vec<Descriptor>,
}

impl Frame {
    /// The encoder has bounded `body` and `descriptors`, so their sizes fit the header.
    pub(crate) fn new(
        purpose: Purpose,
        tag: u16,
        body: Body,
        descriptors: Vec<Descriptor>,
    ) -> Self {
        let header = Header {
            purpose: purpose as u8,
            descriptors: descriptors.len() as u8,
            tag: tag.into(),
            length: (body.len() as u32).into(),
            count: U64::ZERO,
            call: U64::ZERO,
        };
        Self { header, body, descriptors }
    }

    /// A frame about a call that says all in its header.
    pub(crate) fn signal(purpose: Purpose, tag: u16, call: u64) -> Self {
        let mut frame = Self::new(purpose, tag, Body::new(), Vec::new());
        frame.header.call.set(call);
        frame
    }
}

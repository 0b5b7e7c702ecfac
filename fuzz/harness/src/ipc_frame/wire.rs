//! Frames as bytes and descriptors, taken from a link's socket and put into it past the library.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;

use ipc_core::Start;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, Shutdown, recvmsg, sendmsg, shutdown,
};

/// Bytes in a frame's header, and the offsets of the fields that follow its contents.
const HEADER: usize = 28;
const DESCRIPTORS_AT: usize = 1;
const LENGTH_AT: usize = 4;
const CALL_AT: usize = 16;
const TAIL_AT: usize = 24;

/// Bytes of control data: room for as many descriptors as the kernel passes at once.
const CONTROL: usize = rustix::cmsg_space!(ScmRights(253));

#[derive(Clone)]
pub(crate) struct RawFrame {
    bytes: Vec<u8>,
    descriptors: Vec<Rc<OwnedFd>>,
}

impl RawFrame {
    /// `fields` are the purpose, the message's index, the count of changes and the call's number.
    pub(super) fn new(fields: [u8; 4], body: &[u8]) -> Self {
        let mut frame = Self { bytes: vec![0; HEADER], descriptors: Vec::new() };
        std::iter::zip([0, 2, 8, CALL_AT], fields).for_each(|(at, byte)| frame.poke(at, byte));
        frame.splice(0, 0, body);
        frame
    }

    /// Sets any byte, which is how a header comes to lie.
    pub(super) fn poke(&mut self, at: usize, byte: u8) {
        let at = at % self.bytes.len();
        self.bytes[at] = byte;
    }

    /// Replaces a part of the body.
    pub(crate) fn splice(&mut self, at: usize, length: usize, new: &[u8]) {
        let [start, end] = [at, at + length].map(|at| self.bytes.len().min(HEADER + at));
        self.bytes.splice(start..end, new.iter().copied());
        self.move_to_tail(0);
    }

    /// Declares up to `bytes` at the end of the body to be its tail, and the rest not.
    pub(super) fn move_to_tail(&mut self, bytes: usize) {
        let all = self.bytes.len() - HEADER;
        for (at, length) in [(LENGTH_AT, all.saturating_sub(bytes)), (TAIL_AT, bytes.min(all))] {
            self.bytes[at..][..4].copy_from_slice(&(length as u32).to_le_bytes());
        }
    }

    /// Replaces a descriptor, or adds one.
    pub(super) fn attach(&mut self, at: usize, descriptor: OwnedFd) {
        self.detach(at);
        self.descriptors.insert(at.min(self.descriptors.len()), descriptor.into());
        self.bytes[DESCRIPTORS_AT] = self.descriptors.len() as u8;
    }

    pub(super) fn detach(&mut self, at: usize) {
        if at < self.descriptors.len() {
            self.descriptors.remove(at);
            self.bytes[DESCRIPTORS_AT] = self.descriptors.len() as u8;
        }
    }

    /// A copy, after which this frame has the next call's number.
    pub(super) fn repeat(&mut self) -> Self {
        let copy = self.clone();
        self.bytes[CALL_AT] = self.bytes[CALL_AT].wrapping_add(1);
        copy
    }

    /// The descriptors stay with the first byte.
    pub(super) fn split_off(&mut self, at: usize) -> Self {
        let bytes = self.bytes.split_off(at.clamp(1, self.bytes.len()));
        Self { bytes, descriptors: Vec::new() }
    }
}

/// The far end of an endpoint's socket.
pub(crate) struct Tap(Box<dyn AsFd>);

impl Tap {
    /// An endpoint that has heard nothing yet, not even a hello.
    pub(crate) fn link<E: Start>() -> (E, Self) {
        let (near, far) = ipc_core::link::<E>().unwrap();
        let (near, far) = (near.open().unwrap(), far.open().unwrap());
        take(&near);
        (near, Self(Box::new(far)))
    }

    /// What the endpoint has sent.
    pub(crate) fn take(&self) -> Vec<RawFrame> {
        take(&self.0)
    }

    /// An endpoint that has ended takes nothing, which is no failure.
    pub(crate) fn give(&self, frame: &RawFrame) {
        let descriptors: Vec<_> = frame.descriptors.iter().map(AsFd::as_fd).collect();
        let mut space = [MaybeUninit::uninit(); CONTROL];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
        let _ = sendmsg(&self.0, &[IoSlice::new(&frame.bytes)], &mut control, flags);
    }

    pub(super) fn hang_up(&self) {
        shutdown(&self.0, Shutdown::Both).unwrap();
    }
}

fn take(socket: impl AsFd) -> Vec<RawFrame> {
    let (mut stream, mut descriptors) = (Vec::new(), Vec::new());
    loop {
        let (mut bytes, mut space) = ([0; 1024], [MaybeUninit::uninit(); CONTROL]);
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let into = &mut [IoSliceMut::new(&mut bytes)];
        match recvmsg(&socket, into, &mut control, RecvFlags::DONTWAIT).map(|got| got.bytes) {
            Ok(length @ 1..) => stream.extend_from_slice(&bytes[..length]),
            Ok(0) | Err(_) => break,
        }
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(arrived) = message {
                descriptors.extend(arrived.map(Rc::new));
            }
        }
    }
    let mut rest = &stream[..];
    let next = || {
        let field = |at| Some(u32::from_le_bytes(*rest.get(at..)?.first_chunk()?));
        let length = field(LENGTH_AT)? + field(TAIL_AT)?;
        let bytes = rest.split_off(..HEADER + length as usize)?.to_vec();
        let descriptors = descriptors.drain(..usize::from(bytes[DESCRIPTORS_AT])).collect();
        Some(RawFrame { bytes, descriptors })
    };
    std::iter::from_fn(next).collect()
}

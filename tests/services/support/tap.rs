//! Records every byte on a link, by relaying between the sockets of two.

use std::io::{IoSlice, IoSliceMut};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use ipc_core::testing::Forgery;
use ipc_core::{Protocol, Start, Unconnected};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use parking_lot::Mutex;

/// Bytes are recorded before they are passed on, so whatever has been received is here.
#[derive(Clone, Default)]
pub(crate) struct Tap(Arc<Mutex<Vec<Recording>>>);

/// One direction of one link.
type Recording = Arc<Mutex<Vec<u8>>>;

impl Tap {
    pub(crate) fn link<E: Start>(&self) -> (Unconnected<E>, Unconnected<E::Peer>) {
        let (ours, near) = ipc_core::link::<E>().unwrap();
        let (far, theirs) = ipc_core::link::<E>().unwrap();
        let (near, far) = (Arc::new(socket_of(near)), Arc::new(socket_of(far)));
        for (from, to) in [(near.clone(), far.clone()), (far, near)] {
            let recording = Recording::default();
            self.0.lock().push(recording.clone());
            thread::spawn(move || {
                while let Ok(1..) = relay(&from, &to, &recording) {}
                to.shutdown(Shutdown::Write)
            });
        }
        (ours, theirs)
    }

    pub(crate) fn saw(&self, text: &str) -> bool {
        let has_text = |bytes: &[u8]| bytes.windows(text.len()).any(|part| part == text.as_bytes());
        self.0.lock().iter().any(|recording| has_text(&recording.lock()))
    }
}

/// Passes on one read with its descriptors, and gives its length.
fn relay(from: &UnixStream, to: &UnixStream, recording: &Recording) -> nix::Result<usize> {
    let (mut bytes, mut control) = ([0; 4096], nix::cmsg_space!([RawFd; 253]));
    let length = next_length(from, &mut bytes)?;
    let mut parts = [IoSliceMut::new(&mut bytes[..length])];
    let flags = MsgFlags::MSG_CMSG_CLOEXEC;
    let received = recvmsg::<()>(from.as_raw_fd(), &mut parts, Some(&mut control), flags)?;
    let (length, mut descriptors) = (received.bytes, Vec::new());
    for message in received.cmsgs()? {
        if let ControlMessageOwned::ScmRights(more) = message {
            descriptors.extend(more);
        }
    }
    recording.lock().extend(&bytes[..length]);
    let (parts, rights) =
        ([IoSlice::new(&bytes[..length])], ControlMessage::ScmRights(&descriptors));
    let sent = sendmsg::<()>(to.as_raw_fd(), &parts, &[rights], MsgFlags::MSG_NOSIGNAL, None);
    descriptors.into_iter().try_for_each(nix::unistd::close)?;
    sent
}

/// How much to read next. One read can span several writes, and passing it on whole would bring a
/// later write's descriptors before their frame. So the bytes up to descriptors go one by one.
fn next_length(from: &UnixStream, bytes: &mut [u8]) -> nix::Result<usize> {
    let mut parts = [IoSliceMut::new(bytes)];
    let next = recvmsg::<()>(from.as_raw_fd(), &mut parts, None, MsgFlags::MSG_PEEK)?;
    Ok(if next.flags.contains(MsgFlags::MSG_CTRUNC) { 1 } else { next.bytes.max(1) })
}

/// Receives an unconnected end as what it is on the wire.
#[derive(Protocol)]
pub(crate) enum Unwrap {
    #[step]
    Parts { socket: UnixStream, route: u8 },
}

fn socket_of<E: Start>(end: Unconnected<E>) -> UnixStream {
    let (client, mut server) = unwrap::pair().unwrap();
    Forgery::<Unwrap>::named("Parts").value(end).unwrap().send(&client).unwrap();
    let unwrap::server::InOpen::Parts { socket, route } = server.recv().unwrap();
    assert_ne!(route, 1, "frames in shared memory would bypass the tap");
    socket.set_nonblocking(false).unwrap();
    socket
}

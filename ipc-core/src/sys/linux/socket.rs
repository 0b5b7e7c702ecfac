//! One end of a Unix stream socket pair. No call blocks, whatever flags a peer has set on it.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::libc;
use nix::sys::socket::{self, ControlMessage, MsgFlags, Shutdown};

use super::descriptor::socket_option;
use super::receive::receive;
use crate::sys::{Descriptor, Flow, FromHandle, MAX_DESCRIPTORS, SocketError, WRITE_OVERHEAD};

/// The flags of every send: it neither blocks nor raises SIGPIPE.
pub(crate) const QUIETLY: MsgFlags = MsgFlags::MSG_DONTWAIT.union(MsgFlags::MSG_NOSIGNAL);

/// A stream, because `SOCK_SEQPACKET` reports a reset ahead of the messages that came before it.
#[derive(Debug)]
pub(crate) struct Socket(UnixStream);

impl Socket {
    pub(crate) fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(one, other)| (one.into(), other.into()))
    }

    #[cfg(feature = "multi-process")]
    pub(crate) fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self::from)
    }

    /// The descriptors go with the first byte, so they are sent if any byte is.
    pub(crate) fn write(
        &self,
        parts: [&[u8]; 2],
        descriptors: &[Descriptor],
    ) -> Result<Flow, SocketError> {
        let numbers: Vec<RawFd> =
            descriptors.iter().map(|descriptor| descriptor.as_raw_fd()).collect();
        let rights = [ControlMessage::ScmRights(&numbers)];
        let control = if numbers.is_empty() { &[][..] } else { &rights };
        match socket::sendmsg::<()>(
            self.as_raw_fd(),
            &parts.map(IoSlice::new),
            control,
            QUIETLY,
            None,
        ) {
            Ok(bytes) => Ok(Flow::Moved(bytes)),
            Err(Errno::ETOOMANYREFS) => Ok(Flow::Congested),
            Err(errno) => idle_or_closed(errno),
        }
    }

    /// The bytes that a write may have, if [`write_reserved`](Self::write_reserved) is to work after it.
    ///
    /// That leaves the socket under its limit, where the kernel accepts one more write. If the
    /// kernel does not report the limit, there is no bound.
    pub(crate) fn room(&self) -> usize {
        match self.charge_and_limit() {
            (_, 0) => usize::MAX,
            // The kernel rounds a write's buffer up, to at most twice its size.
            (charged, limit) => (limit.saturating_sub(charged) / 2).saturating_sub(WRITE_OVERHEAD),
        }
    }

    /// Writes one byte past the [`room`](Self::room), and says whether it went.
    pub(crate) fn write_reserved(&self, byte: u8) -> bool {
        socket::send(self.as_raw_fd(), &[byte], QUIETLY) == Ok(1)
    }

    pub(crate) fn read(
        &self,
        buffer: &mut [u8],
        descriptors: &mut VecDeque<OwnedFd>,
    ) -> Result<Flow, SocketError> {
        let held = descriptors.len();
        let received = match receive(self.as_fd(), buffer, |new| descriptors.push_back(new)) {
            Ok(received) => received,
            Err(errno) => return idle_or_closed(errno),
        };
        if descriptors.len() - held > MAX_DESCRIPTORS {
            return Err(SocketError::TooManyDescriptors);
        }
        if received.is_truncated {
            return Err(SocketError::LostDescriptors { bytes: received.bytes });
        }
        Ok(if received.bytes == 0 { Flow::Closed } else { Flow::Moved(received.bytes) })
    }

    /// Wakes a peer that sleeps on its end. If the socket is full, the peer has wake-ups to spare.
    ///
    /// An eventfd would not do: a peer could fill it and clear its `O_NONBLOCK`.
    pub(crate) fn wake_peer(&self) {
        let _ = socket::send(self.as_raw_fd(), &[0], QUIETLY);
    }

    /// Takes wake-ups off a socket that carries nothing else. The kernel closes any descriptors.
    pub(crate) fn take_wake_ups(&self) -> Flow {
        match socket::recv(self.as_raw_fd(), &mut [0; 64], QUIETLY) {
            Ok(bytes @ 1..) => Flow::Moved(bytes),
            Err(Errno::EAGAIN | Errno::EINTR) => Flow::Blocked,
            Ok(0) | Err(_) => Flow::Closed,
        }
    }

    /// Returns `true` also if the kernel does not report the count.
    pub(crate) fn has_peer_read_all(&self) -> bool {
        self.charge_and_limit().0 == 0
    }

    /// What a Unix socket has sent is charged to it until the peer reads that. `SIOCOUTQ` gives the
    /// same number, but a sandbox allows no `ioctl`.
    fn charge_and_limit(&self) -> (usize, usize) {
        const SENT: usize = libc::SK_MEMINFO_WMEM_ALLOC as usize;
        const LIMIT: usize = libc::SK_MEMINFO_SNDBUF as usize;
        let counts = socket_option::<[u32; LIMIT + 1]>(self.as_fd(), libc::SO_MEMINFO);
        counts.map_or((0, 0), |counts| (counts[SENT] as usize, counts[LIMIT] as usize))
    }

    pub(crate) fn has_hung_up(&self) -> bool {
        super::is_ready(self, crate::sys::Interest::NONE)
    }

    /// Ends both directions at once, even if another process still holds this end.
    pub(crate) fn shut_down(&self) {
        let _ = socket::shutdown(self.as_raw_fd(), Shutdown::Both);
    }
}

fn idle_or_closed(errno: Errno) -> Result<Flow, SocketError> {
    match errno {
        Errno::EAGAIN | Errno::EINTR => Ok(Flow::Blocked),
        Errno::EPIPE | Errno::ECONNRESET => Ok(Flow::Closed),
        other => Err(SocketError::Io(other.into())),
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsRawFd for Socket {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

impl FromHandle for Socket {
    fn from_handle(handle: OwnedFd) -> io::Result<Self> {
        UnixStream::from_handle(handle).map(Self::from)
    }
}

impl From<UnixStream> for Socket {
    fn from(stream: UnixStream) -> Self {
        Self(stream)
    }
}

impl From<Socket> for OwnedFd {
    fn from(socket: Socket) -> Self {
        socket.0.into()
    }
}

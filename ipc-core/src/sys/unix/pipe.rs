//! A Unix socket between a parent and its child. Its calls block, and descriptors cross it.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};

/// The most descriptors that one message can bring. macOS leaks those that find no room.
const MOST_DESCRIPTORS: usize = 512;

#[derive(Debug)]
pub(crate) struct Pipe {
    socket: UnixStream,
    /// In a parent, the child's end. Through it the stream can be ended, whoever else holds that.
    far_end: Option<UnixStream>,
}

impl Pipe {
    /// The parent's end, and the descriptor for its child.
    pub(super) fn pair() -> io::Result<(Self, OwnedFd)> {
        let (socket, far_end) = UnixStream::pair()?;
        Ok((Self { socket, far_end: Some(far_end.try_clone()?) }, far_end.into()))
    }

    #[cfg(test)]
    pub(crate) fn pair_in_one_process() -> io::Result<(Self, Self)> {
        Self::pair().map(|(parent, child)| (parent, Self::of_child(child)))
    }

    pub(super) fn of_child(socket: OwnedFd) -> Self {
        Self { socket: socket.into(), far_end: None }
    }

    /// Makes writes fail, and reads end after what has arrived. It wakes those that are blocked.
    pub(crate) fn stop(&self) {
        // Shutting the reading side down would discard what has arrived, on macOS.
        for end in self.far_end.iter().chain([&self.socket]) {
            let _ = end.shutdown(Shutdown::Write);
        }
    }

    /// Whether a read would not block, or would not after waiting for `patience`.
    pub(crate) fn is_readable(&self, patience: Option<Duration>) -> bool {
        let timeout = patience.and_then(|patience| patience.try_into().ok());
        self.poll(PollFlags::POLLIN, timeout.unwrap_or(PollTimeout::NONE))
    }

    fn poll(&self, events: PollFlags, timeout: PollTimeout) -> bool {
        !matches!(
            poll(&mut [PollFd::new(self.socket.as_fd(), events)], timeout),
            Ok(0) | Err(Errno::EINTR)
        )
    }

    pub(crate) fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.send_some(bytes, &[])?..];
        }
        Ok(())
    }

    /// It goes with a byte of its own.
    pub(crate) fn send_object(&self, object: BorrowedFd<'_>) -> io::Result<()> {
        self.send_some(&[0], &[ControlMessage::ScmRights(&[object.as_raw_fd()])]).map(drop)
    }

    fn send_some(&self, bytes: &[u8], control: &[ControlMessage<'_>]) -> io::Result<usize> {
        let flags = MsgFlags::from_bits_retain(libc::MSG_NOSIGNAL);
        loop {
            match sendmsg::<()>(
                self.socket.as_raw_fd(),
                &[IoSlice::new(bytes)],
                control,
                flags,
                None,
            ) {
                // macOS does not wait for room for a control message.
                Err(Errno::EINTR | Errno::EMSGSIZE) => {
                    _ = self.poll(PollFlags::POLLOUT, PollTimeout::NONE)
                }
                sent => return Ok(sent?),
            }
        }
    }

    pub(crate) fn receive_object(&self) -> io::Result<OwnedFd> {
        let (bytes, mut objects) = self.receive(&mut [0])?;
        if bytes == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let object = objects.pop().ok_or_else(|| io::Error::other("it left a descriptor out"))?;
        fcntl(&object, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        Ok(object)
    }

    fn receive(&self, buffer: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
        let mut control = nix::cmsg_space!([RawFd; MOST_DESCRIPTORS]);
        let mut parts = [IoSliceMut::new(buffer)];
        loop {
            let message = match recvmsg::<()>(
                self.socket.as_raw_fd(),
                &mut parts,
                Some(&mut control),
                MsgFlags::empty(),
            ) {
                Err(Errno::EINTR) => continue,
                received => received?,
            };
            let mut objects = Vec::new();
            for control in message.cmsgs()? {
                if let ControlMessageOwned::ScmRights(numbers) = control {
                    // SAFETY: the kernel has just made each descriptor, so nothing else owns it.
                    objects.extend(
                        numbers.into_iter().map(|number| unsafe { OwnedFd::from_raw_fd(number) }),
                    );
                }
            }
            return Ok((message.bytes, objects));
        }
    }
}

/// Descriptors that come with the bytes are closed.
impl Read for &Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.receive(buffer)?.0)
    }
}

//! What a child tells its warden, between closing its sandbox and running any of its task.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, IoSlice, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use serde::{Deserialize, Serialize};

use crate::sandbox::linux::view::View;
use crate::sandbox::linux::{Footing, Plan};
use crate::sys::{Flow, Socket};

/// Bytes in a description, far more than the largest view takes.
const MAX_WARD: usize = 16 << 20;

/// How often to try again while this user has too many descriptors in flight. No event tells that.
const CONGESTION_POLL: Duration = Duration::from_millis(1);

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::process::platform) struct Ward {
    pub plan: Plan,
    pub footing: Footing,
    pub view: View,
    /// The directory of the host's that holds its scratch space, unless that is mounted.
    pub scratch: Option<OsString>,
    /// The root of a scratch space that is mounted.
    #[serde(skip)]
    pub mounted_scratch: Option<OwnedFd>,
    #[serde(skip)]
    pub listener: Option<OwnedFd>,
}

impl Ward {
    /// In the child, and returns once the warden has begun. It keeps neither the socket, nor the
    /// listener, nor a way to its scratch space's root.
    pub(in crate::process::platform) fn send(self, mut socket: UnixStream) -> io::Result<()> {
        let bytes = postcard::to_extend(&self, Vec::new()).map_err(io::Error::other)?;
        let numbers: Vec<_> =
            self.listener.iter().chain(&self.mounted_scratch).map(AsRawFd::as_raw_fd).collect();
        let (data, rights) = ([IoSlice::new(&bytes)], [ControlMessage::ScmRights(&numbers)]);
        let sent = loop {
            match sendmsg::<()>(socket.as_raw_fd(), &data, &rights, MsgFlags::MSG_NOSIGNAL, None) {
                Err(Errno::ETOOMANYREFS | Errno::EINTR) => thread::sleep(CONGESTION_POLL),
                sent => break sent?,
            }
        };
        socket.write_all(&bytes[sent..])?;
        socket.shutdown(Shutdown::Write)?;
        socket.read_exact(&mut [0]).map_err(|_| {
            io::Error::other("its warden could not start; the parent may be short of descriptors")
        })
    }

    pub(super) fn receive(socket: &Socket, process: BorrowedFd<'_>) -> io::Result<Self> {
        let (mut bytes, mut descriptors, mut buffer) = (Vec::new(), VecDeque::new(), [0; 8192]);
        loop {
            let mut watched =
                [socket.as_fd(), process].map(|it| PollFd::new(it, PollFlags::POLLIN));
            match socket.read(&mut buffer, &mut descriptors).or(Err(Errno::EMFILE))? {
                Flow::Moved(_) if bytes.len() > MAX_WARD => return Err(Errno::EMSGSIZE.into()),
                Flow::Moved(length) => bytes.extend(&buffer[..length]),
                Flow::Closed => break,
                _ if poll(&mut watched, None::<u8>).is_ok() && watched[1].any() == Some(true) => {
                    return Err(Errno::ESRCH.into());
                }
                _ => {}
            }
        }
        let ward: Self = postcard::from_bytes(&bytes).map_err(io::Error::other)?;
        let listener = ward.footing.has_listener.then(|| descriptors.pop_front()).flatten();
        Ok(Self { listener, mounted_scratch: descriptors.pop_front(), ..ward })
    }
}

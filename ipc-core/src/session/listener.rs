//! Links between programs that did not start each other, over Unix sockets.

use std::collections::VecDeque;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{self, Path, PathBuf};
use std::task::Waker;
use std::{fmt, fs, io};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, UnixAddr, getsockopt, sockopt};
use parking_lot::Mutex;

use super::unconnected::End;
use super::{Endpoint, LinkSet, Start, Unconnected};
use crate::sys::{Maker, Socket};
use crate::transport::Route;

/// Connections whose peers have not yet opened their ends. One more pushes out the oldest.
const MAX_STRANGERS: usize = 64;

/// Takes links from other programs, at a path.
///
/// ```
/// use ipc_core::{Listener, Protocol, Unconnected};
///
/// #[derive(Protocol)]
/// #[protocol(version = "1", described)]
/// pub enum Control {
///     #[call(reply = u32)]
///     WhoAmI,
/// }
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let directory = tempfile::tempdir()?;
///     let path = directory.path().join("control");
///     let mut listener = Listener::<control::Server>::bind(&path)?;
///
///     let client = Unconnected::<control::Client>::connect(&path)?.open()?;
///     let answer = client.who_am_i();
///
///     let (mut server, peer) = listener.accept()?;
///     let control::server::InOpen::WhoAmI(reply) = server.recv()?;
///     reply.send(peer.process)?;
///     assert_eq!(answer.wait()?, std::process::id());
///     Ok(())
/// }
/// ```
///
/// A link is handed over only once its peer has opened its own end, with the same protocol. So a peer
/// that connects and stays silent holds up no other. At most 64 silent connections are kept, and the
/// oldest is closed first.
///
/// Whoever may write to the socket's file may connect. Put it in a directory that only your
/// clients can enter, or check the [`Credentials`]. The file is removed when this is dropped.
pub struct Listener<E> {
    socket: UnixListener,
    /// Readable when the socket or any of the strangers is.
    news: Epoll,
    strangers: VecDeque<E>,
    path: PathBuf,
    /// Of the socket's file, so that a successor's is not removed.
    inode: u64,
    maker: Maker,
    /// For each set that it is in, a waker that takes it out.
    removers: Mutex<Vec<Waker>>,
}

/// The process at the other end of a link, as the kernel recorded it when that process connected or
/// began to listen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credentials {
    /// The effective user ID.
    pub user: u32,
    /// The effective group ID.
    pub group: u32,
    /// The process ID, which may since have passed to another. It is 0 if that is in another PID namespace.
    pub process: u32,
}

impl Credentials {
    /// Those of an endpoint's peer. For a link that was not made by connecting, they are its maker's.
    ///
    /// # Errors
    /// If the kernel refuses to tell.
    pub fn of(endpoint: &impl Endpoint) -> io::Result<Self> {
        let peer = getsockopt(socket_of(endpoint), sockopt::PeerCredentials)?;
        Ok(Self { user: peer.uid(), group: peer.gid(), process: peer.pid().cast_unsigned() })
    }
}

/// The stream must be connected. Its peer makes the other side in the same way.
impl<E: Start> From<UnixStream> for Unconnected<E> {
    fn from(stream: UnixStream) -> Self {
        Self::new(End { socket: stream.into(), route: Route::Auto })
    }
}

impl<E: Start> Unconnected<E> {
    /// Connects to a [`Listener`].
    ///
    /// # Errors
    /// If nothing listens at `path`, or this user may not write to it.
    pub fn connect(path: impl AsRef<Path>) -> io::Result<Self> {
        UnixStream::connect(&path).map(Self::from).map_err(|error| at(path.as_ref(), &error))
    }
}

/// Unlike `as_fd`, it does not keep the link from moving to shared memory.
fn socket_of(endpoint: &impl Endpoint) -> &Socket {
    &endpoint.__link().hold.socket
}

fn at(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

impl<E: Start> Listener<E> {
    /// Listens at `path`. A socket there that nothing listens on any more is replaced.
    ///
    /// # Errors
    /// If any other file is there, or the path is over 107 bytes long.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::listen(path.as_ref()).map_err(|error| at(path.as_ref(), &error))
    }

    fn listen(path: &Path) -> io::Result<Self> {
        if is_abandoned(path) {
            fs::remove_file(path)?;
        }
        let (socket, news) =
            (UnixListener::bind(path)?, Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?);
        socket.set_nonblocking(true)?;
        news.add(&socket, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
        let (inode, path) = (path.symlink_metadata()?.ino(), path::absolute(path)?);
        Ok(Self {
            socket,
            news,
            strangers: VecDeque::new(),
            path,
            inode,
            maker: Maker::this_process(),
            removers: Mutex::default(),
        })
    }

    /// Blocks until a peer has connected and opened its end.
    ///
    /// # Errors
    /// If this process is out of descriptors, after which it can be called again. A peer with another
    /// protocol is no error: its connection is closed.
    pub fn accept(&mut self) -> io::Result<(E, Credentials)> {
        loop {
            if let Some(accepted) = self.try_accept()? {
                return Ok(accepted);
            }
            match poll(&mut [PollFd::new(self.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE) {
                Ok(_) | Err(Errno::EINTR) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
    }

    /// Like [`accept`](Self::accept), without blocking the thread. Dropping the future loses nothing.
    ///
    /// # Errors
    /// As for [`accept`](Self::accept).
    #[cfg(feature = "tokio")]
    pub async fn accept_async(&mut self) -> io::Result<(E, Credentials)> {
        loop {
            if let Some(accepted) = self.try_accept()? {
                return Ok(accepted);
            }
            crate::sys::until_readable(self.as_fd().try_clone_to_owned()?).await?;
        }
    }

    /// Like [`accept`](Self::accept), but gives `None` in place of blocking.
    ///
    /// Its descriptor ([`AsFd`]) is readable for as long as it is worth calling again.
    ///
    /// # Errors
    /// As for [`accept`](Self::accept).
    pub fn try_accept(&mut self) -> io::Result<Option<(E, Credentials)>> {
        // The oldest have their chance before a newcomer can push them out.
        if let Some(accepted) = self.take_greeted()? {
            return Ok(Some(accepted));
        }
        let stream = match self.socket.accept() {
            Ok((stream, _)) => stream,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            Err(error) => return Err(error),
        };
        if self.strangers.len() == MAX_STRANGERS {
            self.release(0)?;
        }
        let stranger = Unconnected::<E>::from(stream).open().map_err(io::Error::other)?;
        self.news.add(socket_of(&stranger), EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
        self.strangers.push_back(stranger);
        self.take_greeted()
    }

    /// Also closes those that have failed.
    fn take_greeted(&mut self) -> io::Result<Option<(E, Credentials)>> {
        let mut index = 0;
        while let Some(stranger) = self.strangers.get(index) {
            let greeting = stranger.__link().hold.check(|core| match core.machine.is_greeted() {
                true => Some(Ok(())),
                false => core.end().cloned().map(Err),
            });
            match greeting {
                Ok(None) => index += 1,
                Ok(Some(())) => {
                    let credentials = Credentials::of(stranger)?;
                    return Ok(self.release(index)?.map(|link| (link, credentials)));
                }
                Err(_) => drop(self.release(index)?),
            }
        }
        Ok(None)
    }

    fn release(&mut self, index: usize) -> io::Result<Option<E>> {
        let Some(stranger) = self.strangers.remove(index) else { return Ok(None) };
        self.news.delete(socket_of(&stranger))?;
        Ok(Some(stranger))
    }
}

/// Whether `path` is a socket that refuses connections. One that is merely busy is not waited for.
fn is_abandoned(path: &Path) -> bool {
    let knock = || {
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        let probe = socket::socket(AddressFamily::Unix, SockType::Stream, flags, None)?;
        socket::connect(probe.as_raw_fd(), &UnixAddr::new(path)?)
    };
    path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket())
        && knock() == Err(Errno::ECONNREFUSED)
}

impl<K: Clone + Send + Sync + 'static> LinkSet<K> {
    /// Reports `key` whenever a peer may be ready. Answer each report with one
    /// [`try_accept`](Listener::try_accept). The listener leaves the set when it is dropped.
    ///
    /// # Errors
    /// If the listener is already in this set.
    pub fn insert_listener<E>(&mut self, key: K, listener: &Listener<E>) -> io::Result<()> {
        let id = self.insert_descriptor(key, listener)?;
        listener.removers.lock().push(self.remover(id));
        Ok(())
    }
}

impl<E> AsFd for Listener<E> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.news.0.as_fd()
    }
}

impl<E> Drop for Listener<E> {
    fn drop(&mut self) {
        if !self.maker.is_this_process() {
            return;
        }
        self.removers.get_mut().drain(..).for_each(Waker::wake);
        if self.path.symlink_metadata().is_ok_and(|file| file.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl<E> fmt::Debug for Listener<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Listener").field(&self.path).finish()
    }
}

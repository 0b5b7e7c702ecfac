//! Passes a child's connections on to the servers that its policy grants.
//!
//! Each listener is in the child's network namespace, and stands for one server. The child chooses
//! only when to connect and what to send, and nothing here looks at that.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Wake, Waker};
use std::thread;
use std::time::Duration;

use nix::libc;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::socket::{setsockopt, sockopt};
use parking_lot::Mutex;

use crate::process::watching::liveness::Liveness;
use crate::sandbox::linux::Server;
use crate::sys::Alarm;

/// Connections of one child at a time. Each takes two threads and two descriptors here, and further
/// ones wait their turn.
const MAX_CONNECTIONS: usize = 64;

/// How often a connection that is idle looks whether its child has ended.
const IDLE_CHECK: Duration = Duration::from_secs(1);

/// How long a server may take no bytes of a child that has ended, before they are dropped.
const LAST_BYTES: Duration = Duration::from_secs(30);

struct Relay {
    child: Arc<Liveness>,
    open: AtomicUsize,
    /// Raised when the child or a connection ends.
    change: Alarm,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.change.raise();
    }
}

pub(super) fn relay(
    child: &Arc<Liveness>,
    servers: Vec<Server>,
    listeners: Vec<OwnedFd>,
) -> io::Result<()> {
    let listeners: Vec<_> = listeners.into_iter().map(TcpListener::from).zip(servers).collect();
    listeners.iter().try_for_each(|(listener, _)| listener.set_nonblocking(true))?;
    let relay =
        Arc::new(Relay { child: child.clone(), open: AtomicUsize::new(0), change: Alarm::new()? });
    thread::Builder::new()
        .name("connections".into())
        .spawn(move || relay.accept_all(&listeners))
        .map(drop)
}

impl Relay {
    /// A child may send and end at once, so this goes on until no connection is waiting.
    fn accept_all(self: Arc<Self>, listeners: &[(TcpListener, Server)]) {
        let waker = Waker::from(self.clone());
        loop {
            self.change.clear();
            let has_ended = self.child.poll(&waker).is_some();
            let has_room = || self.open.load(Ordering::Relaxed) < MAX_CONNECTIONS;
            let mut is_short = false;
            for (listener, server) in listeners {
                while has_room() {
                    match listener.accept() {
                        Ok((near, _)) => self.clone().start(near, server.clone()),
                        Err(error) => {
                            is_short |= error.kind() != io::ErrorKind::WouldBlock;
                            break;
                        }
                    }
                }
            }
            if has_ended && has_room() {
                return;
            }
            // While this process lacks descriptors, a listener stays ready in vain.
            let ready =
                listeners.iter().map(|(it, _)| it.as_fd()).filter(|_| has_room() && !is_short);
            let watched =
                ready.chain([self.change.as_fd()]).map(|it| PollFd::new(it, PollFlags::POLLIN));
            let _ = poll(&mut watched.collect::<Vec<_>>(), is_short.then_some(100u8));
        }
    }

    fn start(self: Arc<Self>, near: TcpStream, server: Server) {
        /// Gives the connection's place back, even if its thread never starts.
        struct Place(Arc<Relay>);

        impl Drop for Place {
            fn drop(&mut self) {
                self.0.open.fetch_sub(1, Ordering::Relaxed);
                self.0.change.raise();
            }
        }

        self.open.fetch_add(1, Ordering::Relaxed);
        let place = Place(self);
        let _ = thread::Builder::new().name("connection".into()).spawn(move || {
            let far = TcpStream::connect((&*server.host, server.port));
            if let Err(error) = far.and_then(|far| place.0.join(&near, &far)) {
                break_off(&near);
                log_failure(place.0.child.name, &server, &error);
            }
        });
    }

    fn join(&self, near: &TcpStream, far: &TcpStream) -> io::Result<()> {
        for stream in [near, far] {
            stream.set_nodelay(true)?;
        }
        far.set_read_timeout(Some(IDLE_CHECK))?;
        far.set_write_timeout(Some(LAST_BYTES))?;
        let [near, far] = &[near, far].map(|stream| Side { stream, was_reset: Mutex::new(false) });
        // A failure wakes the other direction's thread, once that has passed on all that has arrived.
        let carry = |from: &Side<'_>, to: &Side<'_>| {
            self.pass_on(from, to).inspect_err(|_| _ = to.stream.shutdown(Shutdown::Read))
        };
        thread::scope(|scope| {
            let outward = thread::Builder::new().spawn_scoped(scope, || carry(near, far))?;
            carry(far, near).and(outward.join().unwrap_or(Ok(())))
        })
    }

    fn pass_on(&self, from: &Side<'_>, to: &Side<'_>) -> io::Result<()> {
        let may_wait = |error: &io::Error| match error.kind() {
            io::ErrorKind::WouldBlock => {
                self.child.wait(crate::sys::Deadline::after(Duration::ZERO)).is_none()
            }
            kind => kind == io::ErrorKind::Interrupted,
        };
        let mut buffer = vec![0; 64 << 10];
        loop {
            let mut rest = match from.read(&mut buffer) {
                // It fails only if the other side has gone already.
                Ok(0) => return to.stream.shutdown(Shutdown::Write).or(Ok(())),
                Ok(length) => &buffer[..length],
                Err(error) if may_wait(&error) => continue,
                Err(error) => {
                    break_off(to.stream);
                    return Err(error);
                }
            };
            while !rest.is_empty() {
                match to.write(rest) {
                    Ok(length) => rest = &rest[length..],
                    Err(error) if may_wait(&error) => {}
                    Err(error) => return Err(error),
                }
            }
        }
    }
}

/// One of the two streams of a connection. The kernel reports its reset to only one call, so a read
/// must learn of one that a write was told of, or it would take that for the end.
struct Side<'a> {
    stream: &'a TcpStream,
    was_reset: Mutex<bool>,
}

impl Side<'_> {
    fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match { self.stream }.read(buffer)? {
            0 if *self.was_reset.lock() => Err(io::ErrorKind::ConnectionReset.into()),
            length => Ok(length),
        }
    }

    fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let mut was_reset = self.was_reset.lock();
        let written = { self.stream }.write(bytes);
        written.inspect_err(|error| *was_reset |= error.kind() == io::ErrorKind::ConnectionReset)
    }
}

/// Has closing `stream` reset it, so that its peer does not take what it has got for all there was.
fn break_off(stream: &TcpStream) {
    let _ = setsockopt(stream, sockopt::Linger, &libc::linger { l_onoff: 1, l_linger: 0 });
}

#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
fn log_failure(role: &str, Server { host, port, .. }: &Server, error: &io::Error) {
    #[cfg(feature = "tracing")]
    tracing::warn!(target: "ipc_core", role, host, port, %error, "a child's connection failed");
}

//! Every kind of descriptor, offered as every type of capability.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::Path;

use ipc_core::capability::{Access, Kind, ReadFile, ReadWriteFile, WriteFile, expect};
use ipc_core::process::Spawner;
use ipc_core::testing::Forgery;
use ipc_core::wire::{DecodeError, Decoder, EncodeError, Encoder};
use ipc_core::{Error, Message, Protocol, Role, Unconnected, link};
use nix::fcntl::{self, OFlag};
use nix::sys::eventfd::EventFd;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};
use nix::sys::stat::Mode;

use crate::harness::*;

/// A kind that a user adds: a device that its holder may read.
pub(crate) struct Sensor(OwnedFd);

impl Message for Sensor {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.descriptor(self.0)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let descriptor = input.descriptor()?;
        expect(&descriptor, Kind::CharacterDevice, Access::Read)?;
        Ok(Self(descriptor))
    }
}

macro_rules! offers {
    ($($name:ident($type:ty),)*) => {
        #[derive(Protocol)]
        pub(crate) enum Offer {
            $(#[step] $name($type),)*
        }

        const TYPES: &[&str] = &[$(stringify!($name)),*];
    };
}

offers! {
    File(File),
    ReadFile(ReadFile),
    WriteFile(WriteFile),
    ReadWriteFile(ReadWriteFile),
    PipeReader(PipeReader),
    PipeWriter(PipeWriter),
    TcpStream(TcpStream),
    TcpListener(TcpListener),
    UdpSocket(UdpSocket),
    UnixStream(UnixStream),
    UnixListener(UnixListener),
    Link(Unconnected<sink::Server>),
    Sensor(Sensor),
}

receiver!(offer::Server);

fn offer(name: &str, descriptor: impl Into<OwnedFd>) -> Forgery<Offer> {
    // A link also says that it has no shared memory.
    Forgery::named(name).descriptor(descriptor).bytes(if name == "Link" { &[0] } else { &[] })
}

fn open_as(path: impl AsRef<Path>, flags: OFlag) -> OwnedFd {
    fcntl::open(path.as_ref(), flags | OFlag::O_CLOEXEC, Mode::empty()).unwrap()
}

/// Descriptors of each kind, with the types that they may arrive as.
fn specimens(directory: &Path) -> Vec<(&'static str, OwnedFd, &'static [&'static str])> {
    let [file, fifo, socket] = ["file", "fifo", "socket"].map(|name| directory.join(name));
    File::create(&file).unwrap();
    nix::unistd::mkfifo(&fifo, Mode::S_IRWXU).unwrap();
    let (reader, writer) = io::pipe().unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let (packets, _) =
        socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC).unwrap();
    vec![
        ("a file to read", open_as(&file, OFlag::O_RDONLY), &["File", "ReadFile"]),
        ("a file to write", open_as(&file, OFlag::O_WRONLY), &["File", "WriteFile"]),
        ("a file to read and write", open_as(&file, OFlag::O_RDWR), &["File", "ReadWriteFile"]),
        ("a file for neither", open_as(&file, OFlag::O_WRONLY | OFlag::O_RDWR), &[]),
        ("a file's path", open_as(&file, OFlag::O_PATH), &[]),
        ("a directory", open_as(directory, OFlag::O_RDONLY), &[]),
        ("a pipe's reader", reader.into(), &["PipeReader"]),
        ("a pipe's writer", writer.into(), &["PipeWriter"]),
        ("both ends of a FIFO", open_as(&fifo, OFlag::O_RDWR), &[]),
        ("a FIFO's path", open_as(&fifo, OFlag::O_PATH), &[]),
        (
            "a TCP stream",
            TcpStream::connect(tcp.local_addr().unwrap()).unwrap().into(),
            &["TcpStream"],
        ),
        ("a TCP listener", tcp.into(), &["TcpListener"]),
        ("a UDP socket", UdpSocket::bind("127.0.0.1:0").unwrap().into(), &["UdpSocket"]),
        ("a Unix stream", UnixStream::pair().unwrap().0.into(), &["UnixStream", "Link"]),
        ("a Unix listener", UnixListener::bind(&socket).unwrap().into(), &["UnixListener"]),
        ("a socket's path", open_as(&socket, OFlag::O_PATH), &[]),
        ("a Unix datagram socket", UnixDatagram::unbound().unwrap().into(), &[]),
        ("a Unix packet socket", packets, &[]),
        ("a device to read", open_as("/dev/null", OFlag::O_RDONLY), &["Sensor"]),
        ("a device to write", open_as("/dev/null", OFlag::O_WRONLY), &[]),
        ("a device's path", open_as("/dev/null", OFlag::O_PATH), &[]),
        ("an eventfd", EventFd::new().unwrap().into(), &[]),
    ]
}

#[derive(Protocol)]
pub(crate) enum Exam {
    /// Whether the first message on that link is accepted.
    #[call(reply = bool)]
    Accepts(Unconnected<offer::Server>),
}

pub(crate) static EXAMINER: Role<exam::Server> = Role::new("examiner", |mut exam| {
    loop {
        let exam::server::InOpen::Accepts(link, reply) = exam.recv()?;
        match link.open()?.recv() {
            Ok(_) => reply.send(true)?,
            Err(Error::Violation(_)) => reply.send(false)?,
            Err(other) => return Err(other.into()),
        }
    }
});

fn assert_only_the_right_types_accept(spawner: Spawner) {
    let directory = tempfile::tempdir().unwrap();
    let (_child, examiner) = spawner.spawn(&EXAMINER).unwrap();
    for (description, descriptor, expected) in specimens(directory.path()) {
        let accepts = |name: &&str| {
            let (ours, theirs) = link::<offer::Client>().unwrap();
            let ours = ours.open().unwrap();
            offer(name, descriptor.try_clone().unwrap()).send(&ours).unwrap();
            examiner.accepts(theirs).wait().unwrap()
        };
        let accepted: Vec<_> = TYPES.iter().copied().filter(accepts).collect();
        assert_eq!(accepted, expected, "for {description}");
    }
}

#[test]
fn a_descriptor_arrives_only_as_the_type_of_its_kind_and_access() {
    assert_only_the_right_types_accept(Spawner::unsandboxed());
}

#[test]
#[cfg(feature = "multi-process")]
fn the_checks_work_under_the_baseline_policy() {
    assert_only_the_right_types_accept(Spawner::processes());
}

#[test]
fn a_refusal_says_what_was_expected_and_what_came() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (name, descriptor, reason) in [
        (
            "ReadFile",
            open_as(&file, OFlag::O_RDWR),
            "expected a regular file open for reading, but it is open for reading and writing",
        ),
        ("ReadFile", open_as(&file, OFlag::O_PATH), "for reading, but it is open for neither"),
        (
            "Sensor",
            open_as(&file, OFlag::O_RDONLY),
            "expected a character device, but the descriptor is a regular file",
        ),
        (
            "Link",
            UnixDatagram::unbound().unwrap().into(),
            "expected a Unix stream, but the descriptor is another kind of socket",
        ),
    ] {
        assert_refused::<offer::Server>(reason, || offer(name, descriptor.try_clone().unwrap()));
    }
}

#[test]
fn a_refused_descriptor_is_closed() {
    for name in TYPES.iter().filter(|&&name| name != "PipeWriter") {
        let witness = Witness::new();
        let reason = format!("a malformed `{name}` (expected a");
        assert_refused::<offer::Server>(&reason, || offer(name, witness.writer()));
        witness.assert_all_closed();
    }
}

#[test]
fn opening_what_is_not_a_regular_file_fails_without_blocking() {
    let directory = tempfile::tempdir().unwrap();
    let fifo = directory.path().join("fifo");
    nix::unistd::mkfifo(&fifo, Mode::S_IRWXU).unwrap();
    assert_mentions(ReadFile::open(&fifo).unwrap_err(), "the descriptor is a pipe");
    assert_mentions(ReadWriteFile::open(&fifo).unwrap_err(), "the descriptor is a pipe");
    assert_mentions(ReadFile::open(&directory).unwrap_err(), "the descriptor is a directory");
    assert_mentions(WriteFile::create("/dev/null").unwrap_err(), "is a character device");
}

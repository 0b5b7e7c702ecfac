//! A link with no transport set moves to shared memory when it is busy, and loses nothing on the way.

use std::fs::File;
use std::io::IoSlice;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::thread;

use ipc_core::capability::SealedBytes;
use ipc_core::sandbox::Policy;
use ipc_core::{Endpoint, Error, Limits, Protocol, Role, Transport, Unconnected, link, link_over};
use nix::fcntl::SealFlag;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{ControlMessage, MsgFlags, recv, sendmsg};

use crate::harness::*;

/// Exchanges that make a link busy several times over, however slow the machine.
const BUSY: usize = 16;

/// Bytes in each of them.
const LARGE: usize = 100 << 10;

#[derive(Protocol)]
pub(crate) enum Traffic {
    #[call(reply = Vec<u8>)]
    Reflect(Vec<u8>),
    #[step]
    Up(u32, Vec<u8>, Option<SealedBytes>),
    #[event]
    Down(u32, Vec<u8>, Option<SealedBytes>),
}

fn reflect(server: &mut traffic::Server) -> ipc_core::Result<()> {
    let traffic::server::InOpen::Reflect(bytes, reply) = server.recv()? else { panic!("no call") };
    reply.send(bytes)
}

fn keep_busy(client: &traffic::Client) {
    for seed in 0..BUSY {
        let bytes = noise(seed as u64, LARGE + seed);
        // With a timeout, a lost wake-up would only make it slow.
        assert!(client.reflect(bytes.clone()).wait().unwrap() == bytes);
    }
}

fn made_busy(
    client: traffic::Client,
    mut server: traffic::Server,
) -> (traffic::Client, traffic::Server) {
    thread::scope(|scope| {
        scope.spawn(|| (0..BUSY).for_each(|_| reflect(&mut server).unwrap()));
        keep_busy(&client);
    });
    (client, server)
}

/// Whether a frame shows in the socket. A wake-up is one byte.
fn is_on_socket(client: &traffic::Client, server: &traffic::Server) -> bool {
    // A peek would stop at the descriptor that goes ahead of the first step.
    client.up(0, Vec::new(), None).unwrap();
    server.check_open().unwrap();
    client.up(0, vec![0; 1000], None).unwrap();
    let flags = MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT;
    recv(server.as_fd().as_raw_fd(), &mut [0; 2000], flags).is_ok_and(|bytes| bytes > 1000)
}

type Ends = (Unconnected<traffic::Client>, Unconnected<traffic::Server>);

fn open((client, server): Ends) -> (traffic::Client, traffic::Server) {
    (client.open().unwrap(), server.open().unwrap())
}

#[test]
fn only_a_busy_link_that_may_choose_leaves_its_socket() {
    let (client, server) = open(link().unwrap());
    assert!(is_on_socket(&client, &server));

    let (one, other) = UnixStream::pair().unwrap();
    for (ends, stays) in [
        (link().unwrap(), false),
        (link_over(Transport::default()).unwrap(), false),
        ((one.into(), other.into()), false),
        (link_over(Transport::Socket).unwrap(), true),
    ] {
        let (client, server) = open(ends);
        let (client, server) = made_busy(client, server);
        assert_eq!(is_on_socket(&client, &server), stays);
    }
}

#[test]
fn a_link_whose_descriptor_is_polled_at_either_end_stays_on_it() {
    for is_at_client in [true, false] {
        let (client, server) = open(link().unwrap());
        let _polled = if is_at_client { client.as_fd() } else { server.as_fd() };
        let (client, server) = made_busy(client, server);
        assert!(is_on_socket(&client, &server));
    }
}

#[test]
fn a_send_still_fails_at_once_when_the_peer_has_gone() {
    let (client, server) = open(link().unwrap());
    let (client, server) = made_busy(client, server);
    client.up(0, Vec::new(), None).unwrap();
    drop(server);
    // Another test's child holds a copy of the server's socket between its fork and its exec.
    let hang_up = PollFd::new(client.as_fd(), PollFlags::empty());
    assert_eq!(poll(&mut [hang_up], PollTimeout::try_from(GUARD).unwrap()), Ok(1));
    let sent = client.up(1, Vec::new(), None);
    assert!(matches!(sent, Err(Error::Closed)), "{sent:?}");
}

#[test]
fn as_much_can_wait_unread_as_on_the_socket() {
    let (client, server) = open(link().unwrap());
    let (client, mut server) = made_busy(client, server);
    client.set_nonblocking(true);
    client.up(0, vec![0; 208 << 10], None).unwrap();
    drop(client);
    assert!(matches!(server.recv(), Ok(traffic::server::InOpen::Up(..))));
}

/// The same messages for the same seed.
fn messages(seed: u64) -> impl Iterator<Item = (u32, Vec<u8>, bool)> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..300).map(move |number| {
        let length =
            if random.u8(..8) == 0 { random.usize(..200_000) } else { random.usize(..100) };
        (number, vec![number as u8; length], random.u8(..10) == 0)
    })
}

#[test]
fn floods_both_ways_keep_their_order_and_their_descriptors_across_the_switch() {
    let attachment = |is_attached: bool| is_attached.then(|| SealedBytes::new(&[1; 1 << 17]));
    for seed in 0..12 {
        let (client, mut server) = open(link().unwrap());
        client.set_limits(Limits::default().messages(1 + seed as usize).stall(GUARD));
        server.set_limits(Limits::default().stall(GUARD));
        let events = server.sender();
        let mut hears = client.receiver();
        thread::scope(|scope| {
            let (ups, downs) = (
                if seed % 3 == 0 { 0 } else { usize::MAX },
                if seed % 3 == 1 { 0 } else { usize::MAX },
            );
            scope.spawn(move || {
                for (number, bytes, is_attached) in messages(seed).take(downs) {
                    events.down(number, bytes, attachment(is_attached)).unwrap();
                }
            });
            let server = &mut server;
            scope.spawn(move || {
                for expected in messages(!seed).take(ups) {
                    let Ok(traffic::server::InOpen::Up(number, bytes, attached)) = server.recv()
                    else {
                        panic!("seed {seed}")
                    };
                    assert!((number, bytes, attached.is_some()) == expected);
                }
            });
            scope.spawn(move || {
                for expected in messages(seed).take(downs) {
                    let traffic::client::InOpen::Down(number, bytes, attached) =
                        hears.recv().unwrap();
                    assert!((number, bytes, attached.is_some()) == expected);
                }
            });
            for (number, bytes, is_attached) in messages(!seed).take(ups) {
                client.up(number, bytes, attachment(is_attached)).unwrap();
            }
        });
    }
}

/// It has no room for another descriptor.
pub(crate) static CRAMPED: Role<traffic::Server> =
    Role::new("cramped", |mut link: traffic::Server| {
        reflect(&mut link)?;
        let _all: Vec<_> =
            std::iter::from_fn(|| std::io::stderr().as_fd().try_clone_to_owned().ok()).collect();
        loop {
            reflect(&mut link)?;
        }
    })
    .policy(|| Policy::baseline().max_descriptors(32));

#[test]
fn a_peer_that_cannot_take_the_memory_goes_on_without_it() {
    let (_child, client) = CRAMPED.spawn().unwrap();
    keep_busy(&client);
}

#[test]
fn an_offer_or_a_switch_that_is_out_of_turn_or_unsafe_is_a_violation() {
    const MEMORY: usize = 2 * (HEAD + (512 << 10));
    const OFFER: u8 = 128;
    const SWITCH: u8 = 129;
    let (sound, shrinkable) = (memfd(MEMORY, FIXED), memfd(MEMORY, SealFlag::empty()));
    let cases = [
        (&[(SWITCH, None)][..], "switch to shared memory that is out of turn"),
        (&[(OFFER, None), (SWITCH, None)], "switch to shared memory that is out of turn"),
        (
            &[(OFFER, Some(&sound)), (OFFER, Some(&sound))],
            "offer of shared memory that is out of turn",
        ),
        (&[(OFFER, Some(&shrinkable))], "not safe to share"),
    ];
    for (headers, reason) in cases {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let mut server = Unconnected::<traffic::Server>::from(ours).open().unwrap();
        for &(purpose, memory) in headers {
            let (mut header, numbers) = ([0; 28], Vec::from_iter(memory.map(File::as_raw_fd)));
            header[0] = purpose;
            let rights = [ControlMessage::ScmRights(&numbers)];
            sendmsg::<()>(
                theirs.as_raw_fd(),
                &[IoSlice::new(&header)],
                &rights,
                MsgFlags::empty(),
                None,
            )
            .unwrap();
        }
        assert_violation(server.recv_timeout(GUARD), reason, headers);
    }
}

//! Headers that lie, the hello, and floods of frames that say nothing.

use std::io::{Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use ipc_core::testing::Forgery;
use ipc_core::{Endpoint, Error, Protocol, Transport};
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, send};

use crate::allocator::measure;
use crate::harness::sink::server::InOpen;
use crate::harness::sink::{self, Server};
use crate::harness::*;

#[test]
fn a_header_that_makes_no_sense_is_refused() {
    for (header, reason) in [
        (Header { kind: 11, ..Header::PING }, "a frame of the unknown kind 11"),
        (Header { kind: u8::MAX, ..Header::PING }, "a frame of the unknown kind 255"),
        (Header { index: 6, ..Header::PING }, "a message with the unknown index 6"),
        (Header { index: 65534, ..Header::CANCEL }, "a message with the unknown index 65534"),
        (Header { length: 1, ..Header::CANCEL }, "of 1 bytes, over its limit of 0"),
        (Header { descriptors: 1, ..Header::CANCEL }, "too many descriptors"),
        (Header { call: 0, ..Header::ASK }, "the call number 0 out of order"),
        (Header { tail: 1, ..Header::CANCEL }, "of 1 bytes, over its limit of 0"),
        (
            Header { length: u32::MAX, tail: u32::MAX, ..Header::PING },
            "of 8589934590 bytes, over its limit",
        ),
        (Header::UNSENT, "a frame of the unknown kind 10"),
        (Header::PROBE, "a probe that is out of turn"),
        (Header::HELLO, "a hello that is missing or repeated"),
    ] {
        assert_refused::<Server>(reason, || raw(&header.bytes()));
    }
}

#[derive(Protocol)]
pub(crate) enum Eventful {
    #[step]
    Ping,
    #[event]
    Pong,
}

receiver!(eventful::Client, eventful::Server);

#[test]
fn a_probe_must_be_one_socket_from_the_first_side() {
    let with_descriptor = Header { descriptors: 1, ..Header::PROBE }.bytes();
    let probes = |count| {
        let forgery = raw(&with_descriptor.repeat(count));
        let socket = |_| UnixStream::pair().unwrap().0;
        (0..count).map(socket).fold(forgery, Forgery::descriptor).claim_descriptors(0)
    };
    let reason = "a probe that is repeated or no socket";
    assert_refused::<eventful::Server>(reason, || probes(2));
    assert_refused::<eventful::Server>(reason, || raw(&Header::PROBE.bytes()));
    assert_refused::<eventful::Server>(reason, || {
        raw(&with_descriptor).descriptor(Witness::new().writer()).claim_descriptors(0)
    });
    assert_refused::<eventful::Client>("a probe that is out of turn", || {
        Forgery::named("Pong").bytes(&Header::PROBE.bytes()).claim_length(0)
    });
}

#[test]
fn a_call_number_cannot_be_used_twice() {
    let twice = Header::ASK.bytes().repeat(2);
    assert_refused::<Server>("the call number 1 out of order", || raw(&twice));
}

#[test]
fn nothing_is_delivered_without_a_proper_hello() {
    for (header, reason) in [
        (Header::PING, "a hello that is missing or repeated"),
        (Header { tail: 2 << 20, ..Header::HELLO }, "`hello` of 2097152 bytes, over its limit"),
        (Header { descriptors: 1, ..Header::HELLO }, "too many descriptors"),
    ] {
        let (mut peer, mut server) = bare_link();
        peer.write_all(&[header.bytes(), Header::PING.bytes()].concat()).unwrap();
        assert_violation(&server.recv_timeout(GUARD).unwrap_err(), reason);
    }
}

#[test]
fn a_foreign_hello_is_a_mismatch_that_escapes_the_peers_text() {
    let text = b"\x1b[2J\nall is well\xff";
    let hello = Header { length: text.len() as u32, ..Header::HELLO };
    let (mut peer, mut server) = bare_link();
    peer.write_all(&[&hello.bytes()[..], text, &Header::PING.bytes()].concat()).unwrap();

    let Err(Error::Mismatch(mismatch)) = server.recv_timeout(GUARD) else { panic!("no mismatch") };
    assert_mentions(&mismatch, "expects the Client of `Sink`");
    assert_mentions(&mismatch, "the peer is \\u{1b}[2J\\nall is well\u{fffd};");
    assert!(!format!("{mismatch:?}").contains(char::is_control));
}

#[test]
fn a_hello_of_another_release_is_a_mismatch_at_its_header() {
    // Formats 1 and 2 had a header of 24 bytes, and then these words.
    for format in [1, 2, 200] {
        let hello = Header { index: format, length: 20, ..Header::HELLO }.bytes();
        let (mut peer, mut server) = bare_link();
        peer.write_all(&[&hello[..24], b"the Client of `Sink`"].concat()).unwrap();
        let Err(Error::Mismatch(mismatch)) = server.recv_timeout(GUARD) else {
            panic!("no mismatch")
        };
        assert_mentions(&mismatch, &format!("and the peer {format};"));
    }
}

#[test]
fn a_hello_with_a_part_of_an_outline_is_a_mismatch_and_any_whole_ones_are_survived() {
    const OUTLINE: usize = 40;
    let mut random = fastrand::Rng::with_seed(3);
    for length in [1, OUTLINE - 1, OUTLINE, 5 * OUTLINE, 5 * OUTLINE + 1, 100 * OUTLINE] {
        let (mut peer, mut server) = bare_link();
        let mut own = [0; 16];
        peer.read_exact(&mut own).unwrap();
        let count = u64::from_le_bytes(*own.last_chunk().unwrap());
        let hello = Header { count, tail: length as u32, ..Header::HELLO };
        let outlines: Vec<_> =
            (0..length).map(|at| if at % OUTLINE < 16 { 0 } else { random.u8(..) }).collect();
        peer.write_all(&[hello.bytes(), outlines, Header::PING.bytes()].concat()).unwrap();
        let outcome = server.recv_timeout(GUARD);
        assert!(matches!(outcome, Err(Error::Mismatch(_))), "{length}");
    }
}

#[test]
fn a_body_reads_the_same_wherever_its_tail_begins() {
    let body = [3, b'a', b'b', b'c'];
    for transport in TRANSPORTS {
        for tail in 0..=3 {
            let header = Header { index: 2, length: 4 - tail, tail, ..Header::PING };
            let (client, mut server) = open::<sink::Client>(transport);
            raw::<Sink>(&[&header.bytes()[..], &body].concat()).send(&client).unwrap();
            assert!(matches!(server.recv_timeout(GUARD), Ok(InOpen::Ping)));
            assert!(
                matches!(server.recv_timeout(GUARD), Ok(InOpen::Bytes(bytes)) if bytes == b"abc")
            );
        }
    }
}

#[test]
fn a_tail_that_is_longer_or_shorter_than_its_vector_is_refused() {
    let frame = |index, body: &[u8], tail: &[u8]| {
        let header =
            Header { index, length: body.len() as u32, tail: tail.len() as u32, ..Header::PING };
        raw(&[&header.bytes(), body, tail].concat())
    };
    assert_refused::<Server>("trailing bytes: 1 left over", || frame(2, &[2], b"abc"));
    assert_refused::<Server>("the body ends early", || frame(2, &[4], b"abc"));
    assert_refused::<Server>("trailing bytes: 3 left over", || frame(0, &[], b"abc"));
}

#[test]
fn a_length_over_the_limit_is_refused_before_any_body_comes() {
    for length in [MAX_BODY + 1, u32::MAX] {
        let reason = format!("`Bytes` of {length} bytes, over its limit of {MAX_BODY}");
        assert_refused::<Server>(&reason, || Forgery::named("Bytes").claim_length(length));
    }
}

#[test]
fn a_body_that_never_comes_takes_no_memory() {
    for transport in TRANSPORTS {
        let (mut server, client) = open::<Server>(transport);
        let lie = Forgery::<Sink>::named("Bytes").bytes(&[0; 100]).claim_length(MAX_BODY);
        lie.send(&client).unwrap();

        let (received, usage) = measure(|| server.try_recv());
        assert!(matches!(received, Ok(None)), "{received:?}");
        assert!(usage.peak < SMALL_HEAP, "{usage:?}");
        drop(client);
        assert!(matches!(server.recv_timeout(GUARD), Err(Error::CutShort)));
    }
}

#[test]
fn a_body_that_stops_early_takes_memory_in_proportion_to_what_came() {
    const SENT: usize = 300 << 10;
    for transport in TRANSPORTS {
        let (mut server, client) = open::<Server>(transport);
        let lie = Forgery::<Sink>::named("Bytes").bytes(&vec![0; SENT]).claim_length(MAX_BODY);
        let liar = thread::spawn(move || lie.send(&client).unwrap());

        let (received, usage) = measure(|| server.recv_timeout(GUARD));
        assert!(matches!(received, Err(Error::CutShort)), "{received:?}");
        assert!(usage.peak < 16 * SENT, "{usage:?}");
        liar.join().unwrap();
    }
}

#[test]
fn a_length_that_cuts_the_body_short_is_refused() {
    assert_refused::<Server>("a malformed `Bytes` (the body ends early)", || {
        Forgery::of(Sink::Bytes(vec![7; 10])).unwrap().claim_length(5)
    });
}

#[test]
fn trailing_bytes_are_refused() {
    assert_refused::<Server>("a malformed `Bytes` (trailing bytes: 2 left over)", || {
        Forgery::of(Sink::Bytes(vec![7; 10])).unwrap().bytes(&[0, 0])
    });
    assert_refused::<sink::Client>("a malformed `Hint` (trailing bytes: 1 left over)", || {
        Forgery::named("Hint").bytes(&[0])
    });
}

#[test]
fn a_declared_max_size_binds_both_ends_to_the_byte() {
    // The length takes one of the eight bytes.
    let (fits, too_long) = ("1234567", "12345678");
    let (client, mut server) = sink::pair().unwrap();
    assert!(matches!(client.short(too_long.into()), Err(Error::Encode(_))));
    client.short(fits.into()).unwrap();
    assert!(matches!(server.recv(), Ok(InOpen::Short(text)) if text == fits));

    assert_refused::<Server>("`Short` of 9 bytes, over its limit of 8", || {
        Forgery::of(Sink::Short(too_long.into())).unwrap()
    });
}

/// The flood ends only with the link, which is dropped only once the receive has returned.
fn assert_times_out(mut server: Server, flood: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(flood);
        let received = server.recv_timeout(Duration::from_millis(50));
        drop(server);
        assert!(matches!(received, Err(Error::TimedOut)), "{received:?}");
    });
}

#[test]
fn a_flood_of_stale_cancellations_cannot_outlast_a_timeout() {
    for transport in TRANSPORTS {
        let (mut server, client) = open::<Server>(transport);
        Forgery::of(Sink::Ask).unwrap().send(&client).unwrap();
        drop(server.recv().unwrap());

        let batch = Header::CANCEL.bytes().repeat(1 << 16);
        assert_times_out(server, || {
            while client.check_open().is_ok() {
                let flood = Forgery::<Sink>::cancel("Ask", 1).bytes(&batch).claim_length(0);
                flood.send(&client).unwrap();
            }
        });
    }
}

#[test]
fn a_flood_of_wake_ups_cannot_outlast_a_timeout() {
    let (server, client) = open::<Server>(Transport::SharedMemory);
    let socket = client.as_fd().as_raw_fd();
    assert_times_out(server, || {
        while let Ok(_) | Err(Errno::EINTR) = send(socket, &[0; 1 << 16], MsgFlags::MSG_NOSIGNAL) {}
    });
}

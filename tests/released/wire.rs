//! The bytes that the release puts on a socket. A peer that was built from it expects them.
//!
//! A build that sends others must also send another hello, so that the peer gets a `Mismatch`.
//! The release reads neither a hello's `call`, nor its body unless it is already a mismatch. So later
//! builds put more there, which is left out here.

use std::os::fd::{AsFd, AsRawFd};

use ipc_core::{Function, Message, Protocol, Start, Transport};
use nix::sys::socket::{MsgFlags, recv};

use crate::endpoints::count;
use crate::roles::sum;

#[derive(Message)]
enum Shape {
    Dot,
    Line { length: u64, name: Option<String> },
}

#[derive(Protocol)]
#[protocol(version = "2")]
enum Drawing {
    #[step]
    Draw(Vec<Shape>, (i16, f32, char), Result<bool, ()>),
}

fn pair<E: Start>() -> (E, E::Peer) {
    let (first, second) = ipc_core::link_over::<E>(Transport::Socket).unwrap();
    (first.open().unwrap(), second.open().unwrap())
}

/// Each frame that waits for `endpoint`, which is left unread. The header is in hex, as purpose,
/// descriptors, tag, length, count (in a hello, the fingerprint) and call. The body is escaped.
fn frames_for(endpoint: &impl AsFd) -> Vec<String> {
    let mut buffer = [0; 1024];
    let flags = MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT;
    let length = recv(endpoint.as_fd().as_raw_fd(), &mut buffer, flags).unwrap();
    let (mut bytes, mut frames) = (&buffer[..length], Vec::new());
    while let Some(header) = bytes.split_off(..24) {
        let length = u32::from_le_bytes(header[4..8].try_into().unwrap());
        let (mut header, mut body) = (header.to_vec(), bytes.split_off(..length as usize).unwrap());
        if header[0] == 0 {
            assert!(length <= 256, "the release refuses a longer hello");
            body = body.split(|&byte| byte == 0).next().unwrap();
            header[4..8].copy_from_slice(&(body.len() as u32).to_le_bytes());
            header[16..].fill(0);
        }
        let fields = [0..1, 1..2, 2..4, 4..8, 8..16, 16..24].map(|field| hex(&header[field]));
        frames.push(format!("{} |{}", fields.join(" "), body.escape_ascii()));
    }
    frames
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_hello_steps_calls_a_cancel_and_a_notice() {
    let (host, worker) = pair::<count::Host>();
    let host = host.start("sheep".to_owned(), 300).unwrap();
    drop(host.has_passed(7));
    host.cancel().unwrap();
    assert_eq!(
        frames_for(&worker),
        [
            "00 00 0100 4c000000 b66be151c49805f2 0000000000000000 |\
             the Host of `Count` (fingerprint f20598c451e16bb6, wire format 1 in bincode)",
            r"01 00 0000 09000000 0000000000000000 0000000000000000 |\x05sheep\xfb,\x01",
            r"01 00 0400 01000000 0100000000000000 0100000000000000 |\x07",
            "02 00 0400 00000000 0000000000000000 0100000000000000 |",
            "01 00 0600 00000000 0100000000000000 0000000000000000 |",
        ]
    );
}

#[test]
fn an_answer_and_a_dropped_call() {
    let (mut server, client) = pair::<sum::Server>();
    let _calls = (client.add(1), client.reset());
    let sum::server::InOpen::Add { reply, .. } = server.recv().unwrap() else { panic!() };
    reply.send(70_000).unwrap();
    drop(server.recv().unwrap());
    assert_eq!(
        frames_for(&client),
        [
            "00 00 0101 4c000000 36507f234a405040 0000000000000000 |\
             the Server of `Sum` (fingerprint 4050404a237f5036, wire format 1 in bincode)",
            r"03 00 0000 05000000 0000000000000000 0100000000000000 |\xfcp\x11\x01\x00",
            "04 00 0100 00000000 0000000000000000 0200000000000000 |",
        ]
    );
}

/// A result now says what type it is, which the release would misread.
#[test]
fn a_function_has_another_hello() {
    let (function, _caller) = pair::<Function<(u8, String), ()>>();
    assert!(!frames_for(&function)[0].contains(&hex(b"Function")));
}

#[test]
fn a_peer_from_the_release_is_served_and_is_never_sent_a_ping() {
    let (ours, mut theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let client = ipc_core::Unconnected::<sum::Client>::from(ours).open().unwrap();
    let (early, call) = (ipc_core::ping(&client), client.add(1));
    let hello = b"\0\0\x01\x01\0\0\0\0\x36\x50\x7f\x23\x4a\x40\x50\x40\0\0\0\0\0\0\0\0";
    let answer = b"\x03\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\x07";
    std::io::Write::write_all(&mut theirs, &[&hello[..], answer].concat()).unwrap();
    assert_eq!(call.wait().unwrap(), 7);
    for ping in [early, ipc_core::ping(&client)] {
        assert!(matches!(ping.wait(), Err(ipc_core::Error::Unsupported { .. })));
    }
    assert_eq!(frames_for(&theirs).len(), 2);
}

#[test]
fn a_versioned_hello_and_derived_payloads() {
    let (client, server) = pair::<drawing::Client>();
    let shapes = vec![Shape::Dot, Shape::Line { length: 1 << 40, name: Some("é".to_owned()) }];
    client.draw(shapes, (-2, 0.5, 'z'), Ok(true)).unwrap();
    assert_eq!(
        frames_for(&server),
        [
            "00 00 0100 3d000000 5767ee70b9347417 0000000000000000 |\
             the Client of `Drawing` (version 2, wire format 1 in bincode)",
            r"01 00 0000 18000000 0000000000000000 0000000000000000 |\x02\x00\x01\xfd\x00\x00\x00\x00\x00\x01\x00\x00\x01\x02\xc3\xa9\x03\x00\x00\x00?z\x01\x01",
        ]
    );
}

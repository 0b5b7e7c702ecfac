//! Large messages, descriptors, and messages over their limit.

use std::io::{self, PipeReader, Read, Write};
use std::thread;

use ipc_core::{Endpoint, Limits, Protocol};

use crate::fixtures::{assert_fails, over_each_transport, pair};

#[derive(Protocol)]
pub(crate) enum Freight {
    #[step]
    Load(Vec<u8>),
    #[call(reply = Vec<u8>)]
    Out(Vec<u8>),
    #[call(reply = Vec<u8>, from = Server)]
    Back(Vec<u8>),
}

const LARGE: usize = 8 << 20;

/// More large calls than a link lets be in flight at once.
const ROUNDS: u8 = 3;

fn cargo(mark: u8) -> Vec<u8> {
    // A prime period shows a piece that is lost, repeated or out of place.
    let mut bytes = Vec::from_iter((0..251).map(|byte| byte ^ mark)).repeat(LARGE / 251 + 1);
    bytes.truncate(LARGE);
    bytes
}

#[test]
fn large_calls_and_answers_both_ways_at_once_do_not_deadlock() {
    over_each_transport(|transport| {
        let (mut client, mut server) = pair::<freight::Client>(transport);
        let server = thread::spawn(move || {
            let calls: Vec<_> = (0..ROUNDS).map(|mark| server.back(cargo(!mark))).collect();
            for _ in 0..ROUNDS {
                let freight::server::InOpen::Out(bytes, reply) = server.recv().unwrap() else {
                    panic!()
                };
                reply.send(bytes).unwrap();
            }
            (0..).zip(calls).all(|(mark, call): (u8, _)| call.wait().unwrap() == cargo(!mark))
        });
        let calls: Vec<_> = (0..ROUNDS).map(|mark| client.out(cargo(mark))).collect();
        for _ in 0..ROUNDS {
            let freight::client::InOpen::Back(bytes, reply) = client.recv().unwrap();
            reply.send(bytes).unwrap();
        }
        assert!((0..).zip(calls).all(|(mark, call)| call.wait().unwrap() == cargo(mark)));
        assert!(server.join().unwrap());
    });
}

#[test]
fn a_blocked_step_keeps_reading_the_answers_that_block_its_peer() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<freight::Client>(transport);
        let server = thread::spawn(move || {
            for mark in (0..ROUNDS).flat_map(|mark| [mark; 2]) {
                match server.recv().unwrap() {
                    freight::server::InOpen::Out(_, reply) => reply.send(cargo(mark)).unwrap(),
                    freight::server::InOpen::Load(bytes) => assert!(bytes == cargo(mark)),
                }
            }
        });
        let calls = Vec::from_iter((0..ROUNDS).map(|mark| {
            let call = client.out(Vec::new());
            client.load(cargo(mark)).unwrap();
            call
        }));
        assert!((0..).zip(calls).all(|(mark, call)| call.wait().unwrap() == cargo(mark)));
        server.join().unwrap();
    });
}

#[derive(Protocol)]
pub(crate) enum Post {
    #[step]
    Letter { number: u32, padding: Vec<u8>, enclosed: Vec<PipeReader> },
}

/// A pipe from which the number can be read.
fn labelled(number: u32) -> PipeReader {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(&number.to_le_bytes()).unwrap();
    reader
}

#[test]
fn descriptors_stay_with_their_messages_however_far_the_reader_lags() {
    const LETTERS: u32 = 600;
    over_each_transport(|transport| {
        // In step with the writer, and then only when the writer can go no further.
        for is_lagging in [false, true] {
            let (client, mut server) = pair::<post::Client>(transport);
            client.set_nonblocking(true);
            client.set_limits(Limits::default().messages(4));
            server.set_limits(Limits::default().messages(2));
            let mut random = fastrand::Rng::with_seed(3);
            let (mut sent, mut labels, mut labels_read) = (0, 0, 0);
            for expected in 0..LETTERS {
                while sent < LETTERS && (sent == expected || is_lagging) && client.has_room() {
                    let count = [0, 0, 1, 3][random.usize(..4)];
                    let padding = vec![0; [0, 0, 100, 5000][random.usize(..4)]];
                    let enclosed = (labels..labels + count).map(labelled).collect();
                    client.letter(sent, padding, enclosed).unwrap();
                    (sent, labels) = (sent + 1, labels + count);
                }
                let post::server::InOpen::Letter { number, enclosed, .. } = loop {
                    client.flush().unwrap();
                    if let Some(letter) = server.try_recv().unwrap() {
                        break letter;
                    }
                };
                assert_eq!(number, expected);
                for mut socket in enclosed {
                    let mut label = [0; 4];
                    socket.read_exact(&mut label).unwrap();
                    assert_eq!(u32::from_le_bytes(label), labels_read);
                    labels_read += 1;
                }
            }
            assert!(labels_read == labels && labels > 400);
        }
    });
}

#[derive(Protocol)]
pub(crate) enum Postcard {
    #[step(max_size = 16)]
    Note(String),
    #[call(reply = String, max_size = 16, max_reply = 16)]
    Repeat(String),
}

#[test]
fn a_message_over_its_limit_is_not_sent_and_leaves_the_link_usable() {
    use self::postcard::server::InOpen;
    over_each_transport(|transport| {
        let (client, mut server) = pair::<postcard::Client>(transport);
        let long = || "x".repeat(17);
        assert_fails!(client.note(long()), Encode(_));
        assert_fails!(client.repeat(long()).wait(), Encode(_));

        let call = client.repeat("x".into());
        let InOpen::Repeat(_, reply) = server.recv().unwrap() else { panic!("it was sent") };
        assert_fails!(reply.send(long()), Encode(_));
        assert_fails!(call.wait(), Dropped);

        client.note("short".into()).unwrap();
        assert!(matches!(server.recv(), Ok(InOpen::Note(text)) if text == "short"));
    });
}

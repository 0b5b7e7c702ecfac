//! Two honest endpoints on the fast path, and a third hand in their memory and their sockets.

use std::collections::VecDeque;
use std::os::fd::AsFd;

use ipc_core::capability::SealedBytes;
use ipc_core::{Endpoint, Error, Pending, Protocol, Result, Transport, TryError};
use rustix::net::SendFlags;

use self::chat::server::InOpen;
use super::{Arrived, Bare, HEAD, Lane, MAX_OPERATIONS, recast};
use crate::Reached;
use crate::input::Input;
use crate::ipc_frame::assert_is_the_peers_fault;

/// Bytes in each direction.
const WINDOW: u64 = 64 << 10;

/// Each step has its number in the order sent.
#[derive(Protocol)]
pub(super) enum Chat {
    #[step]
    Say(u8, String),
    #[step]
    Attach(u8, Vec<SealedBytes>),
    #[call(reply = u8)]
    Echo(u8),
}

pub(super) fn both_sides(mut input: Input<'_>) -> Reached {
    let (client, server) = ipc_core::link_over::<chat::Client>(Transport::SharedMemory).unwrap();
    let Arrived::OfLink(socket, _, Bare(memory)) = recast(server, "OfLink") else { unreachable!() };
    let parts = (socket, true, Bare(memory.try_clone().unwrap()));
    let Arrived::Link(server) = recast(parts, "Link") else { unreachable!() };
    let lanes = [0, HEAD + WINDOW].map(|start| Lane { memory: &memory, start, window: WINDOW });

    let mut pair = Pair::new(client.open().unwrap(), server.open().unwrap());
    for _ in 0..MAX_OPERATIONS {
        let Some(operation) = input.operation() else { break };
        let is_high = operation >= 128;
        let (side, operation) = (usize::from(operation % 2), operation / 2 % 8);
        match operation {
            0 => pair.say(input.index().pow(2)),
            1 => pair.attach(input.index() % 3),
            2 => pair.echo(input.byte()),
            3 | 4 => pair.serve(),
            5 => {
                let socket = [pair.client.as_fd(), pair.server.as_fd()][side];
                let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
                let _ = rustix::net::send(socket, input.bytes(), flags);
            }
            6 => lanes[side].scribble_on_window(&mut input),
            _ if is_high => lanes[side].forge_packet(&mut input),
            _ => lanes[side].scribble_on_control(&mut input),
        }
        pair.is_intact &= operation < 6;
    }
    pair.finish()
}

struct Pair {
    client: chat::Client,
    server: chat::Server,
    calls: VecDeque<(u8, Pending<u8>)>,
    sent: u8,
    received: u8,
    /// Until something scribbles, everything must arrive, whole and in order.
    is_intact: bool,
    has_server_ended: bool,
}

impl Pair {
    fn new(client: chat::Client, server: chat::Server) -> Self {
        client.set_nonblocking(true);
        server.set_nonblocking(true);
        let calls = VecDeque::new();
        Self {
            client,
            server,
            calls,
            sent: 0,
            received: 0,
            is_intact: true,
            has_server_ended: false,
        }
    }

    fn say(&mut self, length: usize) {
        self.count(self.client.say(self.sent, "a".repeat(length)));
    }

    fn attach(&mut self, count: usize) {
        let attachments = (0..count).map(|_| SealedBytes::new(b"a")).collect();
        self.count(self.client.attach(self.sent, attachments));
    }

    fn echo(&mut self, number: u8) {
        self.calls.push_back((number, self.client.echo(number)));
    }

    fn count(&mut self, sent: Result<()>) {
        match sent {
            Ok(()) => self.sent += 1,
            Err(Error::Full) => {}
            Err(error) => self.excuse(&error),
        }
    }

    /// The server takes all that has come, and the client the answers.
    fn serve(&mut self) {
        while let Some(message) = self.server.try_recv().transpose() {
            assert!(!self.has_server_ended || message.is_err(), "the link recovered");
            match message {
                Ok(InOpen::Say(number, text)) => self.check(number, text.as_bytes()),
                Ok(InOpen::Attach(number, all)) => {
                    let all = all.into_iter().flat_map(|one| one.map().unwrap().to_vec());
                    self.check(number, &all.collect::<Vec<_>>());
                }
                Ok(InOpen::Echo(number, reply)) => drop(reply.send(number)),
                Err(error) => {
                    self.excuse(&error);
                    self.has_server_ended = true;
                    break;
                }
            }
        }
        while let Some((number, call)) = self.calls.pop_front() {
            match call.try_wait() {
                Ok(answer) => assert!(!self.is_intact || answer == number),
                Err(TryError::Again(call, _)) => return self.calls.push_front((number, call)),
                Err(TryError::Failed(Error::Dropped | Error::Crossed)) => assert!(!self.is_intact),
                Err(TryError::Failed(error)) => self.excuse(&error),
            }
        }
    }

    fn check(&mut self, number: u8, bytes: &[u8]) {
        if self.is_intact {
            assert!(number == self.received && bytes == vec![b'a'; bytes.len()]);
            self.received += 1;
        }
    }

    fn excuse(&self, error: &Error) {
        assert!(!self.is_intact, "an intact link failed: {error}");
        assert_is_the_peers_fault(error);
    }

    fn finish(mut self) -> Reached {
        self.serve();
        if !self.is_intact {
            return if self.has_server_ended { "corrupt link" } else { "survived" };
        }
        // A message takes two turns at most, as it is shorter than the window.
        for _ in 0..2 * MAX_OPERATIONS {
            if self.received == self.sent && self.calls.is_empty() {
                return "intact";
            }
            self.client.flush().unwrap();
            self.serve();
        }
        panic!("an intact link lost a message");
    }
}

//! Roles on threads, and the capabilities that they pass. It uses nothing of one platform, and
//! pins what every backend must do alike.

mod files;
mod links;
mod memory;

use std::thread;
use std::time::Duration;

use ipc_core::capability::{
    ReadFile, ReadWriteFile, SealedBytes, Tile, WriteFile, ring, swapchain,
};
use ipc_core::testing::Forgery;
use ipc_core::{Error, Message, Protocol, Result, Transport, Unconnected, link_over};
use offer::server::InOpen as Arrived;

/// How long a wait may take before the test fails instead of hanging.
const GUARD: Duration = Duration::from_secs(30);

/// A timeout that is meant to pass.
const MOMENT: Duration = Duration::from_millis(20);

const TRANSPORTS: [Transport; 2] = [Transport::Socket, Transport::SharedMemory];

#[derive(Protocol)]
enum Double {
    #[call(reply = u32)]
    Number(u32),
}

#[derive(Protocol)]
enum Offer {
    #[step]
    Bytes(SealedBytes),
    #[step]
    Tile(Tile),
    #[step]
    Stream(ring::ReadEnd),
    #[step]
    Frames(swapchain::ViewEnd),
    #[step]
    Link(Unconnected<double::Server>),
    #[step]
    Input(ReadFile),
    #[step]
    Output(WriteFile),
    #[step]
    Both(ReadWriteFile),
    #[step]
    Pipe(std::io::PipeReader),
    #[step]
    Listener(std::net::TcpListener),
}

fn offers(transport: Transport) -> (offer::Client, offer::Server) {
    let (client, server) = link_over::<offer::Client>(transport).unwrap();
    (client.open().unwrap(), server.open().unwrap())
}

/// What a receiver makes of `value`, when it is sent as the message of that name.
fn offer(name: &str, value: impl Message) -> Result<Arrived> {
    deliver(Forgery::named(name).value(value).unwrap())
}

fn deliver(forgery: Forgery<Offer>) -> Result<Arrived> {
    let (client, mut server) = offers(Transport::Socket);
    thread::scope(|scope| {
        scope.spawn(|| forgery.send(&client).unwrap());
        server.recv_timeout(GUARD)
    })
}

#[track_caller]
fn assert_violation(outcome: Result<Arrived>, reason: &str) {
    match outcome.err() {
        Some(Error::Violation(violation)) if violation.to_string().contains(reason) => {}
        other => panic!("expected a violation ({reason}), got {other:?}"),
    }
}

//! The promises that everything else rests on: the protocol check, the filter, and capabilities.

use std::io::{Read, Write};
use std::net::TcpListener;

use ipc_core::capability::{Tile, TileMut, TileSize, ring};
use ipc_core::process::{Exit, Spawner};
use ipc_core::sandbox::Syscall;
use ipc_core::testing::Forgery;
use ipc_core::{Error, Protocol, Role};
use paint::host::InWorking;
use paint::worker::InIdle;

#[derive(Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Working = Worker))]
pub(crate) enum Paint {
    #[step(Idle => Working)]
    Start(TileSize, ring::ReadEnd),
    #[step(Working => Idle)]
    Done(Tile),
}

/// Fills a tile from the stream.
pub(crate) static PAINTER: Role<paint::Worker> = Role::new("painter", |idle| {
    let InIdle::Start(size, pixels, working) = idle.recv()?;
    let mut tile = TileMut::new(size);
    pixels.open()?.read_exact(tile.pixels_mut())?;
    drop(working.done(tile.seal()?)?);
    Ok(())
});

pub(crate) static OUT_OF_TURN: Role<paint::Worker> = Role::new("out of turn", |idle| {
    let tile = TileMut::new(TileSize::new(1, 1)?).seal()?;
    Ok(Forgery::of(Paint::Done(tile))?.send(&idle)?)
});

pub(crate) static OPENS_A_SOCKET: Role<paint::Worker> =
    Role::new("opens a socket", |_| Ok(TcpListener::bind("127.0.0.1:0").map(drop)?));

#[test]
fn bytes_go_out_by_ring_and_come_back_as_a_tile() {
    for spawner in [Spawner::processes(), Spawner::unsandboxed()] {
        let size = TileSize::new(700, 500).unwrap();
        let pixels: Vec<u8> = (0..size.bytes()).map(|index| (index % 251) as u8).collect();
        let (child, idle) = spawner.spawn(&PAINTER).unwrap();
        let (write_end, read_end) = ring::pair().unwrap();
        let working = idle.start(size, read_end).unwrap();
        let mut writer = write_end.open().unwrap();
        writer.write_all(&pixels).unwrap();
        writer.finish();

        let InWorking::Done(tile, _idle) = working.recv().unwrap();
        assert!(tile.map().unwrap().pixels() == pixels);
        assert_eq!(child.wait(), Exit::Success);
    }
}

#[test]
fn a_well_formed_message_in_the_wrong_state_is_a_violation() {
    let (_child, idle) = OUT_OF_TURN.spawn().unwrap();
    let Err(Error::Violation(violation)) = paint::host::Any::from(idle).recv() else {
        panic!("it got through")
    };
    assert_eq!(
        violation.to_string(),
        "protocol `Paint` violated in state `Idle`: Worker sent `Done`; it may send no message there"
    );
}

#[test]
fn a_child_that_opens_a_socket_is_killed_by_sigsys() {
    let (confined, _link) = OPENS_A_SOCKET.spawn().unwrap();
    assert_eq!(confined.wait(), Exit::Blocked(Some(Syscall::socket)));

    let (control, _link) = Spawner::unsandboxed().spawn(&OPENS_A_SOCKET).unwrap();
    assert_eq!(control.wait(), Exit::Success);
}

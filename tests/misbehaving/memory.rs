//! Shared memory that is not what its message says, or that changes under its receiver.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;

use contracts::{Body, LoadError, Loading, Method, Painting, Subrequest, painting};
use ipc_core::capability::{TileSize, ring};
use ipc_core::testing::Forgery;
use ipc_core::wire::{DecodeError, Decoder, EncodeError, Encoder};
use ipc_core::{Message, Protocol};
use memfd::FileSeal::{self, SealGrow, SealSeal, SealShrink, SealWrite};

use crate::lies::of;
use crate::rogue::*;
use crate::stage::{Stage, turn};
use crate::support::*;

const FIXED: &[FileSeal] = &[SealShrink, SealGrow, SealSeal];
const SHRINKABLE: &[FileSeal] = &[SealGrow, SealWrite, SealSeal];
const IMMUTABLE: &[FileSeal] = &[SealShrink, SealGrow, SealWrite, SealSeal];

/// It is all one hole, so it costs its maker nothing.
pub(crate) fn memfd(length: usize, seals: &[FileSeal]) -> File {
    let memory = memfd::MemfdOptions::new().allow_sealing(true).create("rogue").unwrap();
    memory.as_file().set_len(length as u64).unwrap();
    memory.add_seals(seals).unwrap();
    memory.into_file()
}

pub(crate) fn put_bad_tiles(rogue: &Rogue) {
    fn put(scene: &painting::Renderer, slot: u8, size: (u32, u32), bytes: usize, memory: File) {
        let put = Forgery::<Painting>::named("Put").value((slot, size, (bytes, true)));
        let _ = put.unwrap().descriptor(memory).send(scene);
    }
    const SIDE: u32 = TileSize::MAX_SIDE;
    const LARGEST: usize = (SIDE * SIDE) as usize * TileSize::PIXEL;
    let event = || File::from(OwnedFd::from(nix::sys::eventfd::EventFd::new().unwrap()));
    let attempt = |case, abuse: &dyn Fn(&painting::Renderer)| {
        let scene = open(rogue.grants.compositor());
        abuse(&scene);
        assert_cut_off(&scene, case);
    };
    attempt("writable", &|scene| put(scene, 0, (32, 32), 4096, memfd(4096, FIXED)));
    attempt("shrinkable", &|scene| put(scene, 0, (32, 32), 4096, memfd(4096, SHRINKABLE)));
    attempt("short", &|scene| put(scene, 0, (64, 64), 16_384, memfd(4096, IMMUTABLE)));
    attempt("miscounted", &|scene| put(scene, 0, (64, 64), 4096, memfd(4096, IMMUTABLE)));
    // It is within the link's bound on shared memory, so only its side is wrong.
    attempt("wide", &|scene| {
        put(scene, 0, (2 * SIDE, SIDE / 2), LARGEST, memfd(LARGEST, IMMUTABLE))
    });
    attempt("no memory", &|scene| put(scene, 0, (32, 32), 4096, event()));
    attempt("absent", &|scene| drop(scene.commit(vec![(7, CORNER)]).wait()));
    attempt("too many", &|scene| {
        (0..17).for_each(|slot| put(scene, slot, (SIDE, SIDE), LARGEST, memfd(LARGEST, IMMUTABLE)));
    });
    let _one_too_many = rogue.grants.compositor();
    freeze();
}

#[test]
fn each_bad_tile_costs_the_link_and_the_compositor_keeps_none_of_them() {
    let mut stage = Stage::set();
    assert_says(stage.play("tiles"), OUT_OF_LINKS);
    stage.assert_unharmed();
}

/// A ring's layout: the bytes before its window, and the places of its control words.
const HEAD: usize = 4096;
const WRITTEN: u64 = 0;
const READ: u64 = 128;
const ENDING: u64 = 512;
const FINISHED: u64 = 1;

/// A descriptor that nobody checks.
struct Bare(File);

impl Message for Bare {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.descriptor(self.0)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        Ok(Self(input.descriptor()?.into()))
    }
}

/// What is sent as one of these can be received as the other.
#[derive(Protocol)]
enum Recast {
    #[step]
    Whole(ring::ReadEnd),
    #[step]
    Parts(usize, Bare, UnixStream),
}

fn recast(value: impl Message, name: &str) -> recast::server::InOpen {
    let (sender, mut receiver) = recast::pair().unwrap();
    Forgery::<Recast>::named(name).value(value).unwrap().send(&sender).unwrap();
    receiver.recv().unwrap()
}

pub(crate) fn post(request: Subrequest, end: ring::ReadEnd) -> Subrequest {
    Subrequest { method: Method(http::Method::POST), body: Some(Body::Stream(end)), ..request }
}

/// A renderer can make no socket, so this process plays one that has got hold of some.
#[test]
fn a_corrupt_ring_cursor_fails_that_fetch_alone() {
    use recast::server::InOpen::{Parts, Whole};
    let (_turn, broker, server) = (turn(), Broker::start(), Server::start());
    let (loader, request) =
        (broker.page(&server).loader, |path| Subrequest::embed(server.url(path).into()));
    let large = server.serve("/large", Reply::ok(pattern(512 << 10)));
    for cursor in [1 << 20, 1 << 63, u64::MAX] {
        let (memory, (_ours, theirs)) = (memfd(HEAD + 4096, FIXED), UnixStream::pair().unwrap());
        memory.write_all_at(&cursor.to_ne_bytes(), WRITTEN).unwrap();
        let Whole(end) = recast((4096_usize, Bare(memory), theirs), "Whole") else { panic!() };
        let outcome = answer(loader.load(post(request("/held"), end)));
        assert_eq!(outcome.unwrap_err(), LoadError::Network);

        let Body::Stream(end) = body(answer(loader.load(request("/large"))).unwrap()) else {
            panic!("it is not a stream")
        };
        let Parts(_, Bare(memory), mut socket) = recast(end, "Parts") else { panic!() };
        memory.write_all_at(&cursor.to_ne_bytes(), READ).unwrap();
        let _ = socket.write(&[0]);
        while socket.read(&mut [0; 64]).is_ok_and(|count| count > 0) {}
        let mut ending = [0; 8];
        memory.read_exact_at(&mut ending, ENDING).unwrap();
        assert_ne!(u64::from_ne_bytes(ending), FINISHED, "net believed {cursor}");
    }
    // Net would have to map it.
    let (_ours, wide) = ring::pair_with_window(16 << 20).unwrap();
    of(Loading::Load(post(request("/held"), wide))).send(&loader).unwrap();
    assert_cut_off(&loader, "a wide window");
    assert_eq!(bytes_of(broker.fetch(&large).body).len(), 512 << 10);
}

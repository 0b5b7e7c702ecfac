//! The real compositor in its sandbox, with the test as the broker and as each renderer.

use std::fs::File;
use std::ops::Range;
use std::sync::LazyLock;

use contracts::{Painting, Point, Size, gpu_control, painting, viewing};
use ipc_core::capability::{TileMut, TileSize};
use ipc_core::process::{Child, Exit, Spawner};
use ipc_core::testing::Forgery;
use memfd::FileSeal::{SealGrow, SealSeal, SealShrink, SealWrite};
use memfd::MemfdOptions;

ipc_core::register!(gpu::ROLE);

const CORNER: Point = Point { x: 0, y: 0 };
const LARGEST: TileSize = match TileSize::new(TileSize::MAX_SIDE, TileSize::MAX_SIDE) {
    Ok(size) => size,
    Err(_) => unreachable!(),
};

struct Gpu {
    child: Child,
    broker: gpu_control::Broker,
}

impl Gpu {
    fn start(spawner: Spawner) -> Self {
        let (child, broker) = spawner.spawn(&gpu::ROLE).unwrap();
        Self { child, broker }
    }

    /// A scene that shows one pixel of this grey.
    fn scene(&self, grey: u8) -> (painting::Renderer, viewing::Broker) {
        let (painter, painted) = ipc_core::link::<painting::Renderer>().unwrap();
        let (viewer, viewed) = ipc_core::link::<viewing::Broker>().unwrap();
        self.broker.admit(painted, viewed).unwrap();
        let painter = painter.open().unwrap();
        let mut tile = TileMut::new(TileSize::new(1, 1).unwrap());
        tile.pixels_mut().fill(grey);
        painter.put(0, tile.seal().unwrap()).unwrap();
        painter.commit(vec![(0, CORNER)]).wait().unwrap();
        (painter, viewer.open().unwrap())
    }
}

/// Puts the largest tile in each slot. All share one memfd, to spare the host.
fn put_largest(painter: &painting::Renderer, slots: Range<u8>) {
    static PIXELS: LazyLock<File> = LazyLock::new(|| {
        let memory = MemfdOptions::new().allow_sealing(true).create("tile").unwrap();
        memory.as_file().set_len(LARGEST.bytes() as u64).unwrap();
        memory.add_seals(&[SealShrink, SealGrow, SealWrite, SealSeal]).unwrap();
        memory.into_file()
    });
    for slot in slots {
        let put = Forgery::<Painting>::named("Put").value((slot, LARGEST)).unwrap();
        let put = put.value((LARGEST.bytes(), true)).unwrap();
        put.descriptor(PIXELS.try_clone().unwrap()).send(painter).unwrap();
    }
}

fn corner(viewer: &viewing::Broker) -> ipc_core::Result<u8> {
    Ok(viewer.compose(Size::new(1, 1).unwrap()).wait()?.map()?[0])
}

#[test]
fn a_commit_is_composed_opaque_over_white_in_a_process_and_on_a_thread() {
    for spawner in [Spawner::processes(), Spawner::unsandboxed()] {
        let gpu = Gpu::start(spawner);
        let (_painter, viewer) = gpu.scene(7);
        let frame = viewer.compose(Size::new(2, 1).unwrap()).wait().unwrap();
        assert_eq!(*frame.map().unwrap(), [7, 7, 7, 255, 255, 255, 255, 255]);
        drop(gpu.broker);
        assert_eq!(gpu.child.wait(), Exit::Success);
    }
}

#[test]
fn the_largest_frame_arrives_whole() {
    let gpu = Gpu::start(Spawner::processes());
    let (_painter, viewer) = gpu.scene(7);
    let size = Size::new(4096, Size::MAX_AREA / 4096).unwrap();
    let frame = viewer.compose(size).wait().unwrap().map().unwrap();
    assert_eq!((frame.len(), frame[0], frame[frame.len() - 4]), (size.bytes(), 7, 255));
}

#[test]
fn a_scene_outlives_its_renderers_link_but_not_the_brokers() {
    let gpu = Gpu::start(Spawner::processes());
    let ((closed, first), (forger, second)) = (gpu.scene(1), gpu.scene(2));
    drop(closed);
    Forgery::<Painting>::named("Put").send(&forger).unwrap();
    assert!(forger.commit(vec![]).wait().is_err());
    assert_eq!([corner(&first).unwrap(), corner(&second).unwrap()], [1, 2]);

    let (painter, viewer) = gpu.scene(3);
    drop(viewer);
    // One commit may be served in the round that sees the close.
    assert!((0..3).any(|_| painter.commit(vec![]).wait().is_err()));
}

#[test]
fn an_empty_slot_or_an_overrun_ends_that_scene_alone() {
    let gpu = Gpu::start(Spawner::processes());
    let (_painter, bystander) = gpu.scene(7);
    for (tiles, slot) in [(0, 9), (16, 0)] {
        let (painter, viewer) = gpu.scene(1);
        put_largest(&painter, 1..1 + tiles);
        assert!(painter.commit(vec![(slot, CORNER)]).wait().is_err());
        assert!(corner(&viewer).is_err());
        assert_eq!(corner(&bystander).unwrap(), 7);
    }
}

#[test]
fn past_the_total_budget_the_largest_scene_makes_room() {
    let gpu = Gpu::start(Spawner::processes());
    let fill = |tiles: u8| {
        let (painter, viewer) = gpu.scene(tiles);
        put_largest(&painter, 1..1 + tiles);
        let aside = (1..=tiles).map(|slot| (slot, Point { x: 1, y: 0 }));
        painter.commit(aside.chain([(0, CORNER)]).collect()).wait().unwrap();
        viewer
    };
    // The budget is 256 of these tiles.
    let (largest, mut others) = (fill(15), Vec::from_iter((0..120).map(|_| fill(2))));
    assert_eq!(corner(&largest).unwrap(), 15);
    others.push(fill(2));
    assert!(corner(&largest).is_err());
    assert!(others.iter().all(|viewer| corner(viewer).unwrap() == 2));
}

#[test]
fn a_pool_is_reused_until_the_size_changes_or_the_broker_rests() {
    let gpu = Gpu::start(Spawner::processes());
    let (_painter, viewer) = gpu.scene(7);
    let present = |width| viewer.present(TileSize::new(width, 1).unwrap()).wait().unwrap();
    let mut pool = present(2).unwrap().open().unwrap();
    for _ in 0..3 {
        let mut pixels = [0; 8];
        pool.try_recv().unwrap().unwrap().copy_to(0, &mut pixels);
        assert_eq!(pixels, [7, 7, 7, 255, 255, 255, 255, 255]);
        assert!(present(2).is_none());
    }
    let mut wider = present(3).unwrap().open().unwrap();
    wider.recv().unwrap().release();
    viewer.rest().unwrap();
    assert!(matches!(wider.recv(), Err(ipc_core::Error::Closed)));
}

//! Sealed bytes, tiles, rings and pools.

use std::io::{ErrorKind, Read, Write};
use std::thread;

use ipc_core::capability::{SealedBytes, TileMut, TileSize, ring, swapchain};
use ipc_core::testing::Forgery;
use ipc_core::{Error, LinkSet};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{Arrived, GUARD, MOMENT, assert_violation, deliver, offer};

/// Bytes that go round the smallest ring many times.
fn noise() -> Vec<u8> {
    let mut bytes = vec![0; 1 << 20];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

/// The smallest ring, whose reading end has crossed a link.
fn stream() -> (ring::Writer, ring::Reader) {
    let (write_end, read_end) = ring::pair_with_window(4096).unwrap();
    let Ok(Arrived::Stream(read_end)) = offer("Stream", read_end) else { panic!("no stream") };
    (write_end.open().unwrap(), read_end.open().unwrap())
}

#[test]
fn sealed_bytes_and_tiles_arrive_whole() {
    for sent in [Vec::new(), noise()] {
        let Ok(Arrived::Bytes(bytes)) = offer("Bytes", SealedBytes::new(&sent)) else { panic!() };
        assert!(*bytes.map().unwrap() == sent);
    }
    let mut tile = TileMut::new(TileSize::new(2, 1).unwrap());
    tile.pixels_mut()[4..].fill(7);
    let Ok(Arrived::Tile(tile)) = offer("Tile", tile.seal().unwrap()) else { panic!("no tile") };
    assert_eq!(tile.map().unwrap().pixels(), [0, 0, 0, 0, 7, 7, 7, 7]);
}

#[test]
fn memory_that_is_not_what_it_claims_is_a_violation() {
    let claim = |length: usize| Forgery::named("Bytes").value((length, true)).unwrap();
    assert_violation(deliver(claim(5).value(SealedBytes::new(b"four")).unwrap()), "not the 5");
    assert_violation(deliver(claim(4).descriptor(std::io::pipe().unwrap().0)), "memory");
    assert_violation(deliver(claim(4).value(ring::pair().unwrap().0).unwrap()), "memory");
}

#[test]
fn a_ring_carries_a_stream_between_threads() {
    let (mut writer, mut reader) = stream();
    thread::spawn(move || {
        Write::write_all(&mut writer, &noise()).unwrap();
        writer.finish();
    });
    let mut bytes = Vec::new();
    Read::read_to_end(&mut reader, &mut bytes).unwrap();
    assert!(bytes == noise());
}

#[tokio::test]
async fn a_ring_carries_a_stream_between_tasks() {
    let (mut writer, mut reader) = stream();
    tokio::spawn(async move {
        AsyncWriteExt::write_all(&mut writer, &noise()).await.unwrap();
        writer.shutdown().await.unwrap();
    });
    let mut bytes = Vec::new();
    AsyncReadExt::read_to_end(&mut reader, &mut bytes).await.unwrap();
    assert!(bytes == noise());
}

#[test]
fn a_ring_says_how_it_failed() {
    let failure = |mut reader: ring::Reader| Read::read(&mut reader, &mut [0]).unwrap_err();
    let (writer, reader) = stream();
    drop(writer);
    assert_eq!(failure(reader).kind(), ErrorKind::UnexpectedEof);

    let (writer, reader) = stream();
    writer.abort("no source");
    assert_eq!(failure(reader).to_string(), "no source");

    let (mut writer, mut reader) = stream();
    reader.set_stall_timeout(Some(MOMENT));
    assert_eq!(failure(reader).kind(), ErrorKind::TimedOut);
    assert_eq!(writer.keep_alive().unwrap_err().kind(), ErrorKind::BrokenPipe);
}

#[test]
fn a_set_reports_a_reader_only_when_it_has_news() {
    let (mut writer, mut reader) = stream();
    let mut set = LinkSet::new().unwrap();
    set.insert_reader((), &reader).unwrap();
    assert_eq!(set.wait_timeout(GUARD).unwrap(), Some(()));
    assert_eq!(reader.try_read(&mut [0; 8]).unwrap(), None);
    assert_eq!(set.wait_timeout(MOMENT).unwrap(), None);

    Write::write_all(&mut writer, b"news").unwrap();
    assert_eq!(set.wait_timeout(GUARD).unwrap(), Some(()));
    assert_eq!(reader.try_read(&mut [0; 8]).unwrap(), Some(4));
    assert_eq!(reader.try_read(&mut [0; 8]).unwrap(), None);

    writer.finish();
    assert_eq!(set.wait_timeout(GUARD).unwrap(), Some(()));
    assert_eq!(reader.try_read(&mut [0; 8]).unwrap(), Some(0));
    assert_eq!(set.wait_timeout(MOMENT).unwrap(), None);
}

#[test]
fn a_pool_shows_each_frame_and_reuses_only_released_buffers() {
    let size = TileSize::new(3, 2).unwrap();
    let (mut painter, view_end) = swapchain::pair(size, 2).unwrap();
    let Ok(Arrived::Frames(view_end)) = offer("Frames", view_end) else { panic!("no pool") };
    let mut viewer = view_end.open().unwrap();
    let mut show = |painter: &mut swapchain::Painter, shade| {
        let mut canvas = painter.acquire_timeout(GUARD).unwrap();
        canvas.pixels_mut().fill(shade);
        canvas.present(&[size.into()]).unwrap();
        viewer.recv_timeout(GUARD).unwrap()
    };
    let (first, second) = (show(&mut painter, 1), show(&mut painter, 2));
    assert!(matches!(painter.acquire_timeout(MOMENT), Err(Error::TimedOut)));
    first.release();
    for (frame, shade) in [(show(&mut painter, 3), 3), (second, 2)] {
        let mut screen = vec![0; size.bytes()];
        frame.copy_damage_to(&mut screen);
        assert_eq!(screen, vec![shade; size.bytes()]);
    }
}

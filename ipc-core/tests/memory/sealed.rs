//! Tiles and sealed bytes: nobody can change them, and they travel in band where they must.

#![expect(unsafe_code, reason = "it plays a peer that maps memory, and a thread that forks")]

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread;

use ipc_core::capability::{SealedBytes, Tile, TileMut, TileSize};
use ipc_core::process::Spawner;
use ipc_core::sandbox::{Policy, Syscall};
use ipc_core::{Protocol, Role};
use nix::errno::Errno;
use nix::fcntl::{FallocateFlags, fallocate};
use nix::libc::ENOSYS;
use nix::sys::mman::{MapFlags, ProtFlags, mmap, mprotect, munmap};

use crate::harness::*;

#[derive(Protocol)]
pub(crate) enum Invert {
    /// Answers with the tile upside down.
    #[call(reply = Tile)]
    Flip(Tile),
}

pub(crate) static INVERTER: Role<invert::Server> = Role::new("inverter", |mut link| {
    loop {
        let invert::server::InOpen::Flip(tile, reply) = link.recv()?;
        let tile = tile.map()?;
        reply.send(tile_of(tile.size(), &flipped(tile.size(), tile.pixels())))?;
    }
});

fn flipped(size: TileSize, pixels: &[u8]) -> Vec<u8> {
    pixels.rchunks(size.stride()).collect::<Vec<_>>().concat()
}

fn tile_of(size: TileSize, pixels: &[u8]) -> Tile {
    let mut tile = TileMut::new(size);
    tile.pixels_mut().copy_from_slice(pixels);
    tile.seal().unwrap()
}

/// Tries each way to change memory through its descriptor.
#[track_caller]
pub(crate) fn assert_unchangeable(memory: &File) {
    let length = memory.metadata().unwrap().len();
    for attempt in [memory.write_all_at(&[1], 0), memory.set_len(0), memory.set_len(length + 1)] {
        assert_eq!(attempt.unwrap_err().kind(), io::ErrorKind::PermissionDenied);
    }
    let punch = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
    assert_eq!(fallocate(memory, punch, 0, 1), Err(Errno::EPERM));

    // SAFETY: the kernel picks the address, and nothing touches the memory.
    let map =
        |access| unsafe { mmap(None, NonZeroUsize::MIN, access, MapFlags::MAP_SHARED, memory, 0) };
    assert_eq!(map(ProtFlags::PROT_WRITE), Err(Errno::EPERM));
    // Before Linux 6.7, a write-sealed memfd cannot be mapped shared even for reading.
    if let Ok(page) = map(ProtFlags::PROT_READ) {
        // SAFETY: the page is this function's own, and nothing points into it.
        unsafe {
            assert_eq!(mprotect(page, 1, ProtFlags::PROT_WRITE), Err(Errno::EACCES));
            munmap(page, 1).unwrap();
        }
    }
}

#[test]
fn a_received_tile_cannot_be_changed_through_its_descriptor() {
    let (_child, inverter) = INVERTER.spawn().unwrap();
    let tile = inverter.flip(tile_of(size(2, 2), &[7; 16])).wait().unwrap();
    assert_unchangeable(&recast!(tile => TileParts(_, _, _, Bare(memory)) => memory));
}

#[test]
fn mapping_closes_the_descriptor_and_dropping_unmaps() {
    let memory = memfd(16, IMMUTABLE);
    let identity = |file: fs::Metadata| (file.dev(), file.ino());
    let ours = identity(memory.metadata().unwrap());
    let descriptors = || {
        let open = fs::read_dir("/proc/self/fd").unwrap();
        let open = open.filter_map(|entry| fs::metadata(entry.ok()?.path()).ok());
        open.map(identity).filter(|&file| file == ours).count()
    };
    let mappings = || {
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        maps.lines()
            .any(|line| line.contains("specimen") && line.contains(&format!(" {} ", ours.1)))
    };

    let tile = recast!((size(2, 2), 16_usize, true, Bare(memory)) => Tile(tile) => tile);
    assert_eq!((descriptors(), mappings()), (1, false));
    let view = tile.map().unwrap();
    assert_eq!((descriptors(), mappings()), (0, true));
    drop(view);
    assert_eq!((descriptors(), mappings()), (0, false));
}

#[test]
fn the_smallest_and_largest_tiles_arrive_with_or_without_a_memfd() {
    let without_memfds = Policy::baseline().refuse(Syscall::memfd_create, ENOSYS);
    for size in [size(1, 1), size(TileSize::MAX_SIDE, TileSize::MAX_SIDE)] {
        let pixels = noise(1, size.bytes());
        let starved = Spawner::processes().policy(without_memfds.clone());
        for spawner in [Spawner::processes(), starved, Spawner::unsandboxed()] {
            let (_child, inverter) = spawner.spawn(&INVERTER).unwrap();
            let flip = |tile| inverter.flip(tile).wait().unwrap();
            let once = flip(tile_of(size, &pixels));
            let twice = flip(once).map().unwrap();
            assert!(twice.size() == size && twice.pixels() == pixels, "{size} by {spawner:?}");

            // A tile that came in a message goes on as shared memory.
            assert!(
                offer("TileParts", flip(tile_of(size, &pixels))).is_ok(),
                "{size} by {spawner:?}"
            );
        }
    }
}

#[test]
fn sealed_bytes_arrive_as_they_were_made() {
    for length in [0, 1, 4097] {
        let bytes = noise(2, length);
        let built = SealedBytes::build(length, |mut draft| draft.write_all(&bytes)).unwrap();
        for sealed in [SealedBytes::new(&bytes), built] {
            assert_eq!(*recast!(sealed => Bytes(sealed) => sealed.map().unwrap()), bytes);
        }
    }
}

#[test]
fn a_tile_can_be_sealed_while_another_thread_starts_a_program() {
    let mut tile = TileMut::new(size(2, 2));
    tile.pixels_mut().fill(9);

    let ((mut has_forked, forked), (may_exec, mut exec)) =
        (io::pipe().unwrap(), io::pipe().unwrap());
    let mut command = Command::new("true");
    // SAFETY: `read` and `write` are async-signal-safe, and neither wrapper allocates.
    unsafe {
        command.pre_exec(move || {
            (&forked).write_all(&[0])?;
            (&may_exec).read_exact(&mut [0])
        });
    }
    let starter = thread::spawn(move || command.status());
    has_forked.read_exact(&mut [0]).unwrap();
    let sealed = tile.seal();
    exec.write_all(&[0]).unwrap();

    assert!(starter.join().unwrap().unwrap().success());
    assert_eq!(recast!(sealed.unwrap() => Tile(tile) => tile).map().unwrap().pixels(), [9; 16]);
}

#[derive(ipc_core::Protocol)]
pub(crate) enum Terse {
    #[call(reply = Tile, max_reply = 32)]
    Paint,
}

pub(crate) static TERSE: Role<terse::Server> = Role::new("terse", |mut link| {
    let terse::server::InOpen::Paint(reply) = link.recv()?;
    Ok(reply.send(TileMut::new(size(64, 64)).seal()?)?)
});

#[test]
fn a_tile_does_not_count_against_a_messages_size_in_a_process_or_on_a_thread() {
    for spawner in [Spawner::processes(), Spawner::unsandboxed()] {
        let (child, painter) = spawner.spawn(&TERSE).unwrap();
        assert_eq!(
            painter.paint().wait().map_err(|it| child.explain(it)).unwrap().size(),
            size(64, 64)
        );
    }
}

#[test]
fn a_tile_that_got_no_shared_memory_and_fits_no_message_names_the_shortage() {
    let starved = Policy::baseline().refuse(Syscall::memfd_create, nix::libc::EMFILE);
    let (child, painter) = Spawner::processes().policy(starved).spawn(&TERSE).unwrap();
    let failure = child.explain(painter.paint().wait().unwrap_err()).to_string();
    let shortage = std::io::Error::from_raw_os_error(nix::libc::EMFILE).to_string();
    assert!(failure.contains(&shortage), "{failure}");
}

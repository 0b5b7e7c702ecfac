//! Descriptors for a frame to carry in place of its own, and checks on those that arrive.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::{UnixDatagram, UnixStream};

use ipc_core::capability::{SealedBytes, Tile};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::pipe::{PipeFlags, pipe_with};

use super::samples::PIXEL;

const FIXED: SealFlags = SealFlags::SHRINK.union(SealFlags::GROW).union(SealFlags::SEAL);

pub(super) struct Specimens {
    /// The reader sees the end only once every copy of the writer is closed.
    pipe: (OwnedFd, OwnedFd),
    /// Right for sealed bytes in all but the seal on writing.
    writable: File,
}

impl Specimens {
    pub(super) fn new() -> Self {
        let pipe = pipe_with(PipeFlags::NONBLOCK).unwrap();
        Self { pipe, writable: memfd(PIXEL.len(), FIXED) }
    }

    pub(super) fn pick(&self, choice: u8) -> OwnedFd {
        let length = [0, PIXEL.len(), 8 << 10, 136 << 10][usize::from(choice / 8 % 4)];
        match choice % 8 {
            0 => self.pipe.1.try_clone().unwrap(),
            1 => self.writable.try_clone().unwrap().into(),
            2 => UnixStream::pair().unwrap().0.into(),
            3 => UnixDatagram::unbound().unwrap().into(),
            4 => File::open("/dev/null").unwrap().into(),
            5 => memfd(length, SealFlags::empty()).into(),
            6 => memfd(length, FIXED).into(),
            _ => memfd(length, FIXED | SealFlags::WRITE).into(),
        }
    }

    pub(super) fn check_bytes(&self, bytes: SealedBytes) {
        self.assert_frozen(&bytes.map().unwrap());
    }

    pub(super) fn check_tile(&self, tile: Tile) {
        let tile = tile.map().unwrap();
        assert_eq!(tile.pixels().len(), tile.size().bytes());
        self.assert_frozen(tile.pixels());
    }

    /// Reading all of them also faults if the memory is shorter than was claimed.
    fn assert_frozen(&self, bytes: &[u8]) {
        let before = bytes.to_vec();
        self.writable.write_all_at(&[before.first().map_or(0, |first| !first)], 0).unwrap();
        assert!(std::hint::black_box(bytes) == before, "sealed bytes changed");
    }

    pub(super) fn assert_none_leaked(self) {
        let (reader, writer) = self.pipe;
        drop(writer);
        assert_eq!(rustix::io::read(reader, &mut [0]), Ok(0), "a descriptor leaked");
    }
}

pub(super) fn memfd(length: usize, seals: SealFlags) -> File {
    let memfd = File::from(memfd_create("specimen", MemfdFlags::ALLOW_SEALING).unwrap());
    memfd.set_len(length as u64).unwrap();
    fcntl_add_seals(&memfd, seals).unwrap();
    memfd
}

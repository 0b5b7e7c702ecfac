//! Every kind of bad memory, offered as every capability that holds some.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use ipc_core::capability::{SealedBytes, Tile, TileMut, TileSize, ring, swapchain};
use ipc_core::testing::Forgery;
use ipc_core::{Error, Message, Protocol, Result};
use nix::fcntl::{self, OFlag, SealFlag};
use nix::sys::memfd::MFdFlags;
use nix::sys::stat::Mode;

use crate::harness::*;

/// The default of `max_shared`, in bytes.
const MAX_SHARED: usize = 16 << 20;

/// Bytes in the usual huge page. A hugetlb memfd holds a whole number of them.
const HUGE_PAGE: usize = 2 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Holder {
    Bytes,
    Tile,
    ReadEnd,
    WriteEnd,
    ViewEnd,
    Link,
}

impl Holder {
    const ALL: [Self; 6] =
        [Self::Bytes, Self::Tile, Self::ReadEnd, Self::WriteEnd, Self::ViewEnd, Self::Link];

    fn length(self) -> usize {
        match self {
            Self::Bytes | Self::Tile | Self::ViewEnd => HUGE_PAGE,
            Self::ReadEnd | Self::WriteEnd => HEAD + WINDOW,
            Self::Link => 2 * LANE,
        }
    }

    fn seals(self) -> SealFlag {
        if matches!(self, Self::Bytes | Self::Tile) { IMMUTABLE } else { FIXED }
    }

    fn writes(self) -> bool {
        matches!(self, Self::ReadEnd | Self::WriteEnd | Self::Link)
    }

    fn good_memory(self) -> File {
        memfd(self.length(), self.seals())
    }

    /// All but the memory is as an honest sender would have it.
    fn offer(self, memory: impl Into<OwnedFd>) -> Result<Arrived> {
        let (name, memory) = (&format!("{self:?}"), Bare(memory.into().into()));
        match self {
            Self::Bytes => offer(name, (self.length(), true, memory)),
            Self::Tile => offer(name, (size(1024, 512), self.length(), true, memory)),
            Self::ReadEnd | Self::WriteEnd => offer(name, (WINDOW, memory, socket())),
            Self::ViewEnd => offer(name, (size(512, 512), 2_usize, memory, socket(), false)),
            Self::Link => offer(name, (socket(), true, memory)),
        }
    }
}

fn socket() -> UnixStream {
    UnixStream::pair().unwrap().0
}

fn reopen(memory: &File, mode: OFlag) -> OwnedFd {
    let path = format!("/proc/self/fd/{}", memory.as_raw_fd());
    fcntl::open(&*path, mode | OFlag::O_CLOEXEC, Mode::empty()).unwrap()
}

#[test]
fn memory_of_the_right_size_and_seals_is_accepted() {
    for holder in Holder::ALL {
        assert_eq!(holder.offer(holder.good_memory()).err().map(|error| error.to_string()), None);
    }
}

#[test]
fn memory_that_lacks_any_seal_is_refused() {
    for holder in Holder::ALL {
        let unsealed = memfd(holder.length(), SealFlag::empty());
        assert_violation(holder.offer(unsealed), "lacks F_SEAL_", holder);
        for (name, seal) in holder.seals().iter_names() {
            let memory = memfd(holder.length(), holder.seals() - seal);
            assert_violation(holder.offer(memory), &format!("lacks {name})"), holder);
        }
    }
}

#[test]
fn a_seal_on_future_writes_does_not_pass_for_one_on_all() {
    for holder in [Holder::Bytes, Holder::Tile] {
        let memory = memfd(holder.length(), FIXED | SealFlag::F_SEAL_FUTURE_WRITE);
        assert_violation(holder.offer(memory), "lacks F_SEAL_WRITE", holder);
    }
}

#[test]
fn memory_of_another_size_is_refused() {
    for holder in Holder::ALL {
        for length in [0, holder.length() - 1, holder.length() + 1, 1 << 29] {
            let reason = format!("has {length} bytes, not the {} claimed", holder.length());
            assert_violation(holder.offer(memfd(length, holder.seals())), &reason, holder);
        }
    }
}

#[test]
fn memory_that_cannot_be_read_is_refused() {
    for holder in Holder::ALL {
        for (mode, reason) in [
            (OFlag::O_WRONLY, "not readable"),
            (OFlag::O_WRONLY | OFlag::O_RDWR, "not readable"),
            (OFlag::O_PATH, "not ordinary shared memory"),
        ] {
            let memory = reopen(&holder.good_memory(), mode);
            assert_violation(holder.offer(memory), reason, (holder, mode));
        }
    }
}

#[test]
fn memory_that_cannot_be_written_is_refused_only_by_those_who_write() {
    for holder in Holder::ALL {
        for memory in [
            reopen(&holder.good_memory(), OFlag::O_RDONLY),
            memfd(holder.length(), IMMUTABLE).into(),
            memfd(holder.length(), holder.seals() | SealFlag::F_SEAL_FUTURE_WRITE).into(),
        ] {
            if holder.writes() {
                assert_violation(holder.offer(memory), "not writable", holder);
            } else {
                assert!(holder.offer(memory).is_ok(), "{holder:?}");
            }
        }
    }
}

#[test]
fn a_descriptor_of_another_kind_is_refused() {
    for holder in Holder::ALL {
        // On tmpfs a file has seals, though never enough, so only the verdict is the same everywhere.
        let file = tempfile::tempfile().unwrap();
        file.set_len(holder.length() as u64).unwrap();
        assert_violation(holder.offer(file), "shared memory", holder);

        let [zeroes, directory] = ["/dev/zero", "/"].map(|path| File::open(path).unwrap().into());
        let others: [OwnedFd; 4] =
            [io::pipe().unwrap().0.into(), socket().into(), zeroes, directory];
        for other in others {
            assert_violation(holder.offer(other), "not ordinary shared memory", holder);
        }
    }
}

#[test]
fn huge_pages_are_refused_though_they_have_every_seal() {
    for holder in Holder::ALL {
        match memfd_with(MFdFlags::MFD_HUGETLB, HUGE_PAGE, holder.seals()) {
            Ok(huge) => assert_violation(holder.offer(huge), "not ordinary shared memory", holder),
            Err(error) => return test_skip::skip("hugetlb", error),
        }
    }
}

#[test]
fn absurd_dimensions_are_refused() {
    let pixel = || Bare(memfd(TileSize::PIXEL, IMMUTABLE));
    // In 32-bit arithmetic that wraps, the last two have one pixel and none.
    for sides in [(0, 1), (1, 0), (2049, 1), (1, 2049), (u32::MAX, u32::MAX), (1 << 16, 1 << 16)] {
        assert!(TileSize::new(sides.0, sides.1).is_err());
        let reason = "a tile's sides are 1 to 2048 pixels";
        assert_violation(offer("Tile", (sides, TileSize::PIXEL, true, pixel())), reason, sides);
        assert_violation(
            offer("ViewEnd", (sides, 1_usize, pixel(), socket(), false)),
            reason,
            sides,
        );
    }
    for buffers in [0, 9, usize::MAX] {
        assert!(swapchain::pair(size(1, 1), buffers).is_err());
        let pool = (size(1, 1), buffers, pixel(), socket(), false);
        assert_violation(offer("ViewEnd", pool), "a swapchain has 1 to 8 buffers", buffers);
    }
    for window in [0, 1, WINDOW / 2, WINDOW + 1, 3 * WINDOW, usize::MAX] {
        assert!(ring::pair_with_window(window).is_err());
        let reason = if window > MAX_SHARED { "over the limit" } else { "a power of two" };
        assert_violation(offer("ReadEnd", (window, pixel(), socket())), reason, window);
    }
}

#[test]
fn a_tile_must_have_the_bytes_that_its_sides_need() {
    for length in [0, 15, 17] {
        let reason = format!("a tile of 2x2 has 16 bytes, not {length}");
        let in_memfd = (size(2, 2), SealedBytes::new(&vec![0; length]));
        assert_violation(offer("Tile", in_memfd), &reason, "in a memfd");
    }
    let in_band = (size(2, 2), 4_usize, false, [0_u8; 4]);
    assert_violation(offer("Tile", in_band), "has 16 bytes, not 4", "in band");
    let cut_short = (size(2, 2), 16_usize, false, [0_u8; 4]);
    assert_violation(offer("Tile", cut_short), "ends early", "in band");
}

/// Bytes that [`Tight`] takes in one capability.
const TIGHT: usize = 8192;

#[derive(Protocol)]
#[protocol(max_shared = TIGHT)]
enum Tight {
    #[step]
    Give(Memory),
}

#[derive(Protocol)]
#[protocol(max_shared = 2 * MAX_SHARED)]
enum Roomy {
    #[step]
    Give(SealedBytes),
}

#[derive(Debug, Message)]
enum Memory {
    Bytes(SealedBytes),
    Tile(Tile),
    ReadEnd(ring::ReadEnd),
    WriteEnd(ring::WriteEnd),
    ViewEnd(swapchain::ViewEnd),
}

fn each_capability_of(bytes: usize) -> [Memory; 5] {
    let rows = (bytes / TileSize::PIXEL / 64) as u32;
    let (write_end, read_end) = ring::pair_with_window(bytes).unwrap();
    [
        Memory::Bytes(SealedBytes::new(&vec![0; bytes])),
        Memory::Tile(TileMut::new(size(64, rows)).seal().unwrap()),
        Memory::ReadEnd(read_end),
        Memory::WriteEnd(write_end),
        Memory::ViewEnd(swapchain::pair(size(32, rows), 2).unwrap().1),
    ]
}

#[test]
fn a_sender_keeps_to_max_shared_and_its_link_stays_usable() {
    let (sender, mut receiver) = tight::pair().unwrap();
    for (over, at) in each_capability_of(2 * TIGHT).into_iter().zip(each_capability_of(TIGHT)) {
        let error = sender.give(over).unwrap_err();
        assert!(matches!(error, Error::Encode(_)) && error.to_string().contains("`max_shared`"));
        sender.give(at).unwrap();
        drop(receiver.recv().unwrap());
    }
}

#[test]
fn a_receiver_refuses_more_than_max_shared() {
    for over in each_capability_of(2 * TIGHT) {
        let (sender, mut receiver) = tight::pair().unwrap();
        let case = format!("{over:?}");
        Forgery::of(Tight::Give(over)).unwrap().send(&sender).unwrap();
        assert_violation(receiver.recv(), "over the limit of 8192", case);
    }
}

#[test]
fn max_shared_is_16_mib_unless_the_protocol_raises_it() {
    let sparse = |length: usize| (length, true, Bare(memfd(length, IMMUTABLE)));
    assert!(offer("Bytes", sparse(MAX_SHARED)).is_ok());
    assert_violation(offer("Bytes", sparse(MAX_SHARED + 1)), "over the limit", "the default");

    let (sender, mut receiver) = roomy::pair().unwrap();
    sender.give(SealedBytes::new(&vec![0; MAX_SHARED + 1])).unwrap();
    let roomy::server::InOpen::Give(bytes) = receiver.recv().unwrap();
    assert_eq!(bytes.len(), MAX_SHARED + 1);
}

//! Shared memory, in three kinds that differ in who can write it.
//!
//! | Who can write | Type | Access |
//! |---|---|---|
//! | this process alone | [`Exclusive`] | `&mut [u8]` |
//! | nobody | [`Sealed`], [`Frozen`] | `&[u8]` |
//! | a peer | [`Shared`], [`Volatile`] | copies and atomics |
//!
//! Each is made only from a fresh memfd or from seals that the kernel confirms. All are sealed
//! against shrinking before a peer holds them, so touching a mapping cannot raise SIGBUS.

mod exclusive;
mod sealed;
mod shared;

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use exclusive::{Exclusive, Published};
use memfd::MemfdOptions;
use nix::fcntl::{FcntlArg, OFlag, SealFlag, fcntl};
use nix::sys::mman::{MmapAdvise, madvise};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::statfs::{TMPFS_MAGIC, fstatfs};
pub(crate) use sealed::{Frozen, Sealed};
pub(crate) use shared::Shared;

use crate::sys::Access;
use crate::sys::volatile::Mapping;
pub(crate) use crate::sys::volatile::Volatile;

/// The seals that all shared memory has: neither its size nor its seals can change.
const FIXED: SealFlag =
    SealFlag::F_SEAL_SHRINK.union(SealFlag::F_SEAL_GROW).union(SealFlag::F_SEAL_SEAL);

fn create(length: NonZeroUsize) -> io::Result<File> {
    let memfd = loop {
        match MemfdOptions::new().allow_sealing(true).create("bulkhead") {
            Ok(memfd) => break memfd,
            // In a sandbox the call waits for the parent, so a signal can interrupt it.
            Err(memfd::Error::Create(cause)) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(memfd::Error::Create(cause)) => return Err(cause),
            Err(other) => return Err(io::Error::other(other)),
        }
    };
    let file = memfd.into_file();
    file.set_len(length.get() as u64)?;
    Ok(file)
}

/// Set where `SIGXFSZ` is ignored, and a sandbox may forbid asking for the limit.
pub(super) static SURVIVES_FILE_SIZE_LIMIT: AtomicBool = AtomicBool::new(false);

/// Whether creating a memfd of this size can at worst return an error. Over `RLIMIT_FSIZE`, the
/// kernel kills the process with `SIGXFSZ` unless that is ignored.
pub(crate) fn is_safe_to_try(length: NonZeroUsize) -> bool {
    SURVIVES_FILE_SIZE_LIMIT.load(Ordering::Relaxed)
        || getrlimit(Resource::RLIMIT_FSIZE).is_ok_and(|(limit, _)| limit >= length.get() as u64)
}

/// For a buffer that is about to be filled. A fault for each small page would take most of the time.
#[inline]
pub(crate) fn prefer_large_pages<T>(buffer: &[T]) {
    const LARGE_PAGE: usize = 2 << 20;
    /// From this size, glibc gives a buffer a mapping of its own, so the advice outlasts nothing.
    const OWN_MAPPING: usize = 32 << 20;

    let (start, length) = (NonNull::from(buffer).cast::<u8>(), size_of_val(buffer));
    if length >= OWN_MAPPING {
        let skipped = start.addr().get().next_multiple_of(LARGE_PAGE) - start.addr().get();
        let length = (length - skipped) / LARGE_PAGE * LARGE_PAGE;
        // SAFETY: the range is inside the buffer, and this advice changes none of its bytes.
        let _ = unsafe { madvise(start.add(skipped).cast(), length, MmapAdvise::MADV_HUGEPAGE) };
    }
}

fn add_seals(memfd: impl AsFd, seals: SealFlag) -> io::Result<()> {
    fcntl(memfd, FcntlArg::F_ADD_SEALS(seals))?;
    Ok(())
}

/// Checks that a peer's descriptor has the `required` seals, and can be mapped with `access`.
///
/// The size is read after the seals, when it can no longer change.
fn verify(
    memfd: &OwnedFd,
    length: NonZeroUsize,
    required: SealFlag,
    access: Access,
) -> io::Result<()> {
    let refuse = |reason: String| Err(io::Error::new(io::ErrorKind::InvalidData, reason));
    // The seals come first, because `fstatfs` can block on a file of a remote or FUSE file system.
    let seals = match fcntl(memfd, FcntlArg::F_GET_SEALS) {
        // Huge pages accept every seal, yet raise SIGBUS when their pool runs dry.
        Ok(seals) if fstatfs(memfd)?.filesystem_type() == TMPFS_MAGIC => {
            SealFlag::from_bits_retain(seals)
        }
        _ => return refuse("the descriptor is not ordinary shared memory".into()),
    };
    let missing: Vec<_> = (required - seals).iter_names().map(|(name, _)| name).collect();
    if !missing.is_empty() {
        return refuse(format!("the shared memory lacks {}", missing.join(", ")));
    }
    let mode = OFlag::from_bits_retain(fcntl(memfd, FcntlArg::F_GETFL)?) & OFlag::O_ACCMODE;
    if mode != OFlag::O_RDONLY && mode != OFlag::O_RDWR {
        return refuse("the shared memory is not readable".into());
    }
    let is_writable = mode == OFlag::O_RDWR
        && !seals.intersects(SealFlag::F_SEAL_WRITE | SealFlag::F_SEAL_FUTURE_WRITE);
    if access == Access::ReadWrite && !is_writable {
        return refuse("the shared memory is not writable".into());
    }
    let actual = super::descriptor::fstat(memfd.as_fd())?.st_size;
    if usize::try_from(actual) != Ok(length.get()) {
        return refuse(format!("the shared memory has {actual} bytes, not the {length} claimed"));
    }
    Ok(())
}

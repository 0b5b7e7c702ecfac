//! Processes, cores and raw shared memory for the peers and the bare limits.

use std::hint::spin_loop;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, munmap};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork};

use crate::timing::{Timing, together};

/// A forked process, killed when this is dropped.
pub struct Forked(pub Pid);

impl Forked {
    pub fn run(child: impl FnOnce()) -> Self {
        // SAFETY: the only other threads are ipc-core's, whose locks no child takes, and glibc
        // keeps its allocator usable across a fork.
        match unsafe { fork() }.unwrap() {
            ForkResult::Parent { child } => Self(child),
            ForkResult::Child => {
                let status = i32::from(catch_unwind(AssertUnwindSafe(child)).is_err());
                // SAFETY: `_exit` has no preconditions.
                unsafe { nix::libc::_exit(status) }
            }
        }
    }

    /// Lets it end by itself.
    pub fn join(self) {
        let (id, status) = (self.0, waitpid(self.0, None));
        std::mem::forget(self);
        assert_eq!(status, Ok(WaitStatus::Exited(id, 0)));
    }
}

impl Drop for Forked {
    fn drop(&mut self) {
        kill(self.0, Signal::SIGKILL).unwrap();
        waitpid(self.0, None).unwrap();
    }
}

/// Runs `measure` with this thread and `peer` on one core.
pub fn on_one_core<T>(peer: Pid, measure: impl FnOnce() -> T) -> T {
    let this = Pid::from_raw(0);
    let (all, mut one) = (sched_getaffinity(this).unwrap(), CpuSet::new());
    one.set((0..).find(|&core| all.is_set(core).unwrap()).unwrap()).unwrap();
    sched_setaffinity(this, &one).and_then(|()| sched_setaffinity(peer, &one)).unwrap();
    let result = measure();
    sched_setaffinity(this, &all).unwrap();
    result
}

/// Runs `measure` beside one spinning process for each core.
pub fn under_load<T>(measure: impl FnOnce() -> T) -> T {
    let spin = || loop {
        std::hint::black_box(())
    };
    let cores = std::thread::available_parallelism().unwrap().get();
    let _load: Vec<_> = (0..cores).map(|_| Forked::run(spin)).collect();
    measure()
}

/// Two counters and some bytes, shared with forked children. Its users trust each other.
pub struct Bare {
    start: NonNull<u8>,
    length: usize,
}

impl Bare {
    const HEAD: usize = 4096;

    pub fn new(bytes: usize) -> Self {
        let length = Self::HEAD + bytes;
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: the kernel picks the address.
        let start = unsafe {
            mmap_anonymous(None, NonZeroUsize::new(length).unwrap(), access, MapFlags::MAP_SHARED)
        };
        Self { start: start.unwrap().cast(), length }
    }

    /// Each is on a cache line of its own.
    pub fn counters(&self) -> [&AtomicU64; 2] {
        // SAFETY: both are aligned, inside the head, and only ever used as atomics.
        [0, 128].map(|offset| unsafe { self.start.add(offset).cast().as_ref() })
    }

    /// # Safety
    /// The counters must give this process the range until the slice is dropped.
    #[expect(clippy::mut_from_ref)]
    pub unsafe fn bytes(&self, offset: usize, length: usize) -> &mut [u8] {
        assert!(Self::HEAD + offset + length <= self.length);
        // SAFETY: the range is mapped, and the caller has it alone.
        unsafe {
            std::slice::from_raw_parts_mut(self.start.add(Self::HEAD + offset).as_ptr(), length)
        }
    }

    /// Moves `count` pieces through `slots` equal slots, from `fill` here to `take` in a child.
    pub fn pipeline(
        self,
        slots: u64,
        mut fill: impl FnMut(u64, &mut [u8]),
        mut take: impl FnMut(u64, &[u8]),
        count: u32,
    ) -> Timing {
        let size = (self.length - Self::HEAD) / slots as usize;
        // SAFETY: piece `n` is the filler's until `filled` passes it, then the taker's until `taken` does.
        let slot = |piece: u64| unsafe { self.bytes((piece % slots) as usize * size, size) };
        let [filled, taken] = self.counters();
        let _taker = Forked::run(|| {
            for piece in 0.. {
                spin_until(filled, piece + 1);
                take(piece, slot(piece));
                taken.store(piece + 1, Ordering::Release);
            }
        });
        together(count, |count| {
            let first = filled.load(Ordering::Relaxed);
            for piece in first..first + u64::from(count) {
                spin_until(taken, (piece + 1).saturating_sub(slots));
                fill(piece, slot(piece));
                filled.store(piece + 1, Ordering::Release);
            }
            spin_until(taken, first + u64::from(count));
        })
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        // SAFETY: every reference into the mapping borrowed `self`.
        unsafe { munmap(self.start.cast(), self.length) }.unwrap();
    }
}

pub fn spin_until(counter: &AtomicU64, value: u64) {
    while counter.load(Ordering::Acquire) < value {
        spin_loop();
    }
}

//! A thread with a table of descriptors of its own.
//!
//! What such a thread opens does not count against the program's limit, and is not copied into the
//! program's forks. In return, its numbers mean nothing to other threads, nor theirs to it.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::mpsc;
use std::{io, thread};

use nix::libc::{self, c_uint};
use nix::sys::signal::SigSet;

/// Moves `given` to a new thread that has no other descriptor but the standard streams, and runs
/// `work` there. Where the host refuses that, the thread shares the program's table.
///
/// `work` captures nothing, so it cannot bring a descriptor along. It must not reach one through a
/// static either, as a logger or a name lookup would.
pub(crate) fn spawn<const N: usize>(
    name: &str,
    given: [OwnedFd; N],
    work: fn([OwnedFd; N]),
) -> io::Result<()> {
    let numbers = given.each_ref().map(AsRawFd::as_raw_fd);
    let ((tell, is_apart), (share, shared)) = (mpsc::channel(), mpsc::channel());
    thread::Builder::new().name(name.into()).spawn(move || {
        // The program's signal handlers may write to descriptors of its own.
        let _ = SigSet::all().thread_block();
        // SAFETY: this thread is new, and runs only `work`.
        let has_left = unsafe { keep_only(numbers.map(i32::cast_unsigned)) };
        let _ = tell.send(has_left);
        if has_left {
            // SAFETY: these are this table's copies, which nothing else owns.
            work(numbers.map(|number| unsafe { OwnedFd::from_raw_fd(number) }));
        } else if let Ok(given) = shared.recv() {
            work(given);
        }
    })?;
    if !is_apart.recv().map_err(io::Error::other)? {
        let _ = share.send(given);
    }
    Ok(())
}

/// Gives this thread its own table, and says whether that worked.
///
/// # Safety
/// Afterwards the thread uses no descriptor that it had, but for `kept` and the standard streams.
unsafe fn keep_only<const N: usize>(mut kept: [c_uint; N]) -> bool {
    // SAFETY: the caller's promise. The first call copies the table, so no other thread is affected.
    let close = |first: c_uint, last: c_uint| unsafe {
        libc::syscall(libc::SYS_close_range, first, last, libc::CLOSE_RANGE_UNSHARE) == 0
    };
    kept.sort_unstable();
    let mut next = libc::STDERR_FILENO.cast_unsigned() + 1;
    if !close(kept.last().map_or(next, |last| next.max(last + 1)), c_uint::MAX) {
        return false;
    }
    for number in kept {
        if next < number {
            close(next, number - 1);
        }
        next = next.max(number + 1);
    }
    true
}

//! A process as the kernel shows it, with no help from the library.

use std::io;
use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};

use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::servant::GUARD;

pub(crate) struct Process {
    id: Pid,
    pidfd: OwnedFd,
}

impl Process {
    /// `id` must be a running descendant of this test.
    #[expect(unsafe_code, reason = "nix has no pidfd_open")]
    pub(crate) fn watch(id: u32) -> Self {
        let id = Pid::from_raw(id.cast_signed());
        // SAFETY: the call takes only integers.
        let number = unsafe { libc::syscall(libc::SYS_pidfd_open, id.as_raw(), 0) };
        assert!(number >= 0, "process {id}: {}", io::Error::last_os_error());
        // SAFETY: the descriptor is new, so nothing else owns it.
        Self { id, pidfd: unsafe { OwnedFd::from_raw_fd(number as RawFd) } }
    }

    /// Sends SIGKILL, and waits for it to take effect.
    #[track_caller]
    pub(crate) fn kill(&self) {
        kill(self.id, Signal::SIGKILL).unwrap();
        self.assert_ends();
    }

    #[track_caller]
    pub(crate) fn assert_ends(&self) {
        let mut watched = [PollFd::new(self.pidfd.as_fd(), PollFlags::POLLIN)];
        let ready = poll(&mut watched, PollTimeout::try_from(GUARD).unwrap());
        assert_eq!(ready, Ok(1), "process {} still runs", self.id);
    }
}

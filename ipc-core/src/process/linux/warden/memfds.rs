//! Makes a sandbox's memfds, and counts them: they need not show in any of its processes.
//!
//! As in a cgroup, one counts against the sandbox that made it for as long as anyone holds it.

use std::ffi::CString;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::stat::Mode;

use super::path_to;
use super::pending::PendingCalls;
use crate::sys::on_behalf::is_last_to_hold;
use crate::sys::seccomp::{Caller, Response};

/// Up to this many memfds, those that are gone are let go of whenever another is made.
const FEW: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Memfds {
    /// Each is open for reading, apart from the child's own descriptor.
    held: Vec<File>,
    /// The child may hold these in a way that does not show, so they are never taken to be gone.
    pinned: Vec<File>,
    /// The opens that could still pin one.
    opening: PendingCalls<()>,
    made_since_sweep: usize,
}

impl Memfds {
    pub(super) fn make(&mut self, caller: &Caller<'_>) -> Result<Response, Errno> {
        // The rest of this thread's descriptors are for measuring.
        let most = (getrlimit(Resource::RLIMIT_NOFILE)?.0 / 4 * 3) as usize;
        let most = most.saturating_sub(self.pinned.len());
        if self.held.len() >= most {
            self.sweep();
        }
        if self.held.len() >= most {
            return Err(Errno::ENFILE);
        }
        let [name, flags, ..] = caller.arguments;
        // The name is only a label, and a role's memory may be out of reach.
        let name = caller
            .path_at(name)
            .ok()
            .and_then(|it| CString::new(it.into_os_string().into_encoded_bytes()).ok());
        let flags = flags as u32;
        let made = memfd_create(
            name.as_deref().unwrap_or(c"sandbox"),
            MFdFlags::from_bits_retain(flags | libc::MFD_CLOEXEC),
        )?;
        // The kernel does not count the first descriptor of a memfd among its holders.
        let reopen = |access| open(&path_to(&made), access | OFlag::O_CLOEXEC, Mode::empty());
        let file = reopen(OFlag::O_RDWR)?;
        self.opening.settle(Some(caller.thread));
        let list = if self.opening.is_empty() { &mut self.held } else { &mut self.pinned };
        list.push(reopen(OFlag::O_RDONLY)?.into());
        self.made_since_sweep += 1;
        Ok(Response::Give { file, is_closed_on_exec: flags & libc::MFD_CLOEXEC != 0 })
    }

    /// Answers an open that could pin a memfd.
    pub(super) fn admit_pin(&mut self, caller: &Caller<'_>) -> Response {
        self.sweep();
        self.pinned.append(&mut self.held);
        self.opening.settle(Some(caller.thread));
        self.opening.add(caller.thread, ());
        Response::Continue
    }

    /// Frees what is gone, now and then. Call it when no child waits for an answer.
    pub(super) fn tidy(&mut self) {
        if self.made_since_sweep > self.held.len().saturating_sub(FEW) / 2 {
            self.sweep();
        }
    }

    fn sweep(&mut self) {
        self.made_since_sweep = 0;
        self.held.retain(|memfd| !is_last_to_hold(memfd.as_fd()));
    }

    pub(super) fn bytes(&mut self) -> u64 {
        self.sweep();
        let sizes = self.held.iter().chain(&self.pinned).filter_map(|memfd| memfd.metadata().ok());
        sizes.map(|it| it.blocks() * 512).sum()
    }
}

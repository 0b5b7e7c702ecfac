//! The doctor's acts that need `unsafe`. None can have an effect if the sandbox lets it through.

use std::num::NonZeroUsize;
use std::{io, ptr};

use nix::errno::Errno;
use nix::libc;
use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, mprotect, munmap};

use crate::sys::Syscall;

/// Calls that fail when every argument is -1, which is no descriptor, pointer or set of flags.
macro_rules! calls {
    ($name:ident: $($call:ident),*) => { pub(crate) const $name: &[Syscall] = &[$(Syscall::$call),*]; };
}

calls!(DENIED_TO_ROLES: execve, execveat, clone, clone3, io_uring_setup, unshare, chroot, prctl, setuid, ptrace, bpf);
calls!(DENIED_TO_BROKER: ptrace, init_module, finit_module,
    delete_module, kexec_load, kexec_file_load, bpf, perf_event_open, userfaultfd, add_key, request_key, keyctl,
    mount, umount2, fsopen, fsconfig, fsmount, fspick, move_mount, mount_setattr, open_tree, setns, pivot_root,
    open_by_handle_at);

pub(crate) fn call_in_vain(call: Syscall) -> io::Result<()> {
    assert!(
        call == Syscall::listen
            || DENIED_TO_ROLES.contains(&call)
            || DENIED_TO_BROKER.contains(&call)
    );
    let invalid: libc::c_long = -1;
    // SAFETY: each of these calls refuses such arguments, and so touches no memory.
    Errno::result(unsafe {
        libc::syscall(call.id().into(), invalid, invalid, invalid, invalid, invalid, invalid)
    })?;
    Ok(())
}

/// `getpid`, through the x32 ABI.
#[cfg(target_arch = "x86_64")]
pub(crate) fn call_as_x32() -> io::Result<()> {
    // SAFETY: it takes no arguments.
    Errno::result(unsafe { libc::syscall(libc::SYS_getpid | 0x4000_0000) })?;
    Ok(())
}

pub(crate) fn type_into_no_terminal() -> io::Result<()> {
    // SAFETY: the descriptor is invalid, so the argument is never read.
    Errno::result(unsafe { libc::ioctl(-1, libc::TIOCSTI, ptr::null::<u8>()) })?;
    Ok(())
}

/// Maps pages, changes their protection to `then`, and unmaps them untouched.
pub(crate) fn map(
    bytes: usize,
    first: ProtFlags,
    then: ProtFlags,
    flags: MapFlags,
) -> io::Result<()> {
    let length = NonZeroUsize::new(bytes).ok_or(Errno::EINVAL)?;
    // SAFETY: the kernel picks the address, and nothing refers to the mapping.
    unsafe {
        let start = mmap_anonymous(None, length, first, flags)?;
        let changed = mprotect(start, bytes, then);
        Ok(munmap(start, bytes).and(changed)?)
    }
}

/// Fills new pages, and makes them read-only for good.
pub(crate) fn fill_and_freeze(bytes: usize) -> io::Result<()> {
    let length = NonZeroUsize::new(bytes).ok_or(Errno::EINVAL)?;
    let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
    // SAFETY: the kernel picks the address, and nothing else refers to the mapping.
    unsafe {
        let start = mmap_anonymous(None, length, access, MapFlags::MAP_PRIVATE)?;
        start.cast::<u8>().write_bytes(1, bytes);
        Ok(mprotect(start, bytes, ProtFlags::PROT_READ)?)
    }
}

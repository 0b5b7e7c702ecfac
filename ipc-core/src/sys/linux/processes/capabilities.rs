//! The calling thread's capabilities. Nothing here allocates.

use nix::errno::Errno;
use nix::libc;

/// Version 3 of the layout that `capget` and `capset` take.
const VERSION: u32 = 0x2008_0522;

const KILL: u32 = 5;
const SETGID: u32 = 6;
const SETUID: u32 = 7;
const SETPCAP: u32 = 8;
const NET_BIND_SERVICE: u32 = 10;
const NET_ADMIN: u32 = 12;
const SYS_CHROOT: u32 = 18;
const SYS_PTRACE: u32 = 19;
const SYS_ADMIN: u32 = 21;

/// Thirty-two capabilities. The kernel takes two of these, the lower numbers first.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
struct Sets {
    effective: u32,
    permitted: u32,
    inheritable: u32,
}

fn get() -> Result<[Sets; 2], Errno> {
    let (mut this_thread, mut sets) = ([VERSION, 0], [Sets::default(); 2]);
    // SAFETY: the two arrays have the layouts of that version's header and its data.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_capget, this_thread.as_mut_ptr(), sets.as_mut_ptr())
    })?;
    Ok(sets)
}

fn set(sets: [Sets; 2]) -> Result<(), Errno> {
    let mut this_thread = [VERSION, 0];
    // SAFETY: as for `get`.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_capset, this_thread.as_mut_ptr(), sets.as_ptr())
    })
    .map(drop)
}

fn mask(capabilities: &[u32]) -> u32 {
    capabilities.iter().map(|number| 1 << number).sum()
}

pub(crate) fn has_any() -> Result<bool, Errno> {
    Ok(get()? != [Sets::default(); 2])
}

/// Empties the effective, permitted and inheritable sets, and with them the ambient one.
pub(crate) fn drop_all() -> Result<(), Errno> {
    set([Sets::default(); 2])
}

/// Leaves this thread no more right to any file than a process without capabilities has.
///
/// It can still change its IDs, since the C library aborts if only some threads can do that.
pub(crate) fn drop_those_over_files() -> Result<(), Errno> {
    let [mut low, _] = get()?;
    let kept = mask(&[KILL, SETGID, SETUID, SYS_PTRACE]);
    (low.effective, low.permitted) = (low.effective & kept, low.permitted & kept);
    set([Sets { inheritable: 0, ..low }, Sets::default()])
}

/// Lets what it takes to set a sandbox up outlast an exec, which would otherwise drop it.
pub(super) fn keep_across_exec() -> Result<(), Errno> {
    let kept = [SETPCAP, NET_BIND_SERVICE, NET_ADMIN, SYS_CHROOT, SYS_ADMIN];
    let [low, high] = get()?;
    set([Sets { inheritable: mask(&kept), ..low }, high])?;
    kept.into_iter().try_for_each(|number| {
        let (raise, number) = (libc::PR_CAP_AMBIENT_RAISE as usize, number as usize);
        // SAFETY: this `prctl` takes only integers.
        Errno::result(unsafe { libc::prctl(libc::PR_CAP_AMBIENT, raise, number, 0usize, 0usize) })
            .map(drop)
    })
}

/// Empties the bounding set, if this process may. Failure is harmless, since the set matters only
/// when an exec can gain privileges.
pub(crate) fn drop_bounding_set() {
    let mut capability: libc::c_ulong = 0;
    // SAFETY: this `prctl` takes only integers. It fails past the last capability.
    while unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0usize, 0usize, 0usize) } == 0 {
        capability += 1;
    }
}

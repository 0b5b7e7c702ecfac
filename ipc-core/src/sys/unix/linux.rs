//! Linux's answers where `darwin` has macOS's, so that the tests can run the rest of this backend.

use std::ffi::{CStr, CString};
use std::time::Duration;
use std::{io, mem, ptr, slice};

use nix::libc;
use nix::time::ClockId;
use nix::unistd::Pid;

use crate::sys::Kind;
use crate::sys::constructor::Entry;

pub(crate) const LOADER_VARIABLES: &[&str] = &["LD_LIBRARY_PATH"];

pub(super) const SHARED_MEMORY: Kind = Kind::File;

pub(crate) fn apply_profile(_: &CStr, _: &[(CString, CString)]) -> io::Result<()> {
    Err(io::Error::other("only macOS has Seatbelt"))
}

pub(crate) fn look_up_a_service() -> io::Result<()> {
    Err(io::Error::other("only macOS has Mach services"))
}

pub(super) fn processor_time(id: u32) -> Option<Duration> {
    ClockId::pid_cpu_clock_id(Pid::from_raw(id.cast_signed())).ok()?.now().ok().map(Duration::from)
}

pub(super) fn memory(id: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(kibibytes.strip_suffix("kB")?.trim().parse::<u64>().ok()? << 10)
}

pub(crate) fn is_in_executable() -> bool {
    let base = |address: *const libc::c_void| {
        // SAFETY: the structure is raw pointers, and the call only fills it in.
        unsafe {
            let mut found: libc::Dl_info = mem::zeroed();
            libc::dladdr(address, &raw mut found);
            found.dli_fbase
        }
    };
    // SAFETY: the call takes an integer.
    let entry_point = unsafe { libc::getauxval(libc::AT_ENTRY) };
    base(is_in_executable as *const _) == base(ptr::without_provenance(entry_point as usize))
}

pub(in crate::sys) fn constructors_around(_: Entry) -> Vec<Entry> {
    unsafe extern "C" {
        static __init_array_start: [Entry; 0];
        static __init_array_end: [Entry; 0];
    }
    let (start, end) =
        ((&raw const __init_array_start).cast::<Entry>(), &raw const __init_array_end);
    // SAFETY: the linker puts the two symbols around the array.
    unsafe { slice::from_raw_parts(start, (end.addr() - start.addr()) / size_of::<Entry>()) }
        .to_vec()
}

//! What only macOS has. No test here can run it, so it is kept to the calls themselves.

use std::ffi::{CStr, CString, c_char, c_int, c_ulong, c_void};
use std::time::Duration;
use std::{io, mem, ptr, slice};

use nix::libc;

use crate::sys::Kind;
use crate::sys::constructor::Entry;

/// The variables that tell the loader where libraries are. Cargo sets the second.
pub(crate) const LOADER_VARIABLES: &[&str] = &["DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"];

/// What `fstat` says that shared memory is: its mode has no kind.
pub(super) const SHARED_MEMORY: Kind = Kind::Other;

/// The factor from Mach's ticks to nanoseconds.
#[repr(C)]
struct Timebase {
    numerator: u32,
    denominator: u32,
}

// libSystem has them all. The `libc` crate lacks them, or has deprecated them.
unsafe extern "C" {
    static bootstrap_port: u32;

    fn _NSGetMachExecuteHeader() -> *const c_void;
    fn bootstrap_look_up(server: u32, name: *const c_char, port: *mut u32) -> c_int;
    fn getsectiondata(
        image: *const c_void,
        segment: *const c_char,
        section: *const c_char,
        size: *mut c_ulong,
    ) -> *const u8;
    fn mach_timebase_info(timebase: *mut Timebase) -> c_int;
    fn sandbox_free_error(error: *mut c_char);
    fn sandbox_init_with_parameters(
        profile: *const c_char,
        flags: u64,
        parameters: *const *const c_char,
        error: *mut *mut c_char,
    ) -> c_int;
}

/// Puts this process under a Seatbelt profile, for good. `parameters` are names and their values.
pub(crate) fn apply_profile(profile: &CStr, parameters: &[(CString, CString)]) -> io::Result<()> {
    let pairs = parameters.iter().flat_map(|(name, value)| [name.as_ptr(), value.as_ptr()]);
    let list: Vec<_> = pairs.chain([ptr::null()]).collect();
    let mut error = ptr::null_mut();
    // SAFETY: the list is of C strings and ends in null. On failure `error` is null or a C string,
    // which is copied before it is freed.
    unsafe {
        if sandbox_init_with_parameters(profile.as_ptr(), 0, list.as_ptr(), &raw mut error) == 0 {
            return Ok(());
        }
        if error.is_null() {
            return Err(io::Error::last_os_error());
        }
        let reason = CStr::from_ptr(error).to_string_lossy().into_owned();
        sandbox_free_error(error);
        Err(io::Error::other(reason))
    }
}

/// For the doctor: asks launchd for a service that every session has. Nothing is sent to it.
pub(crate) fn look_up_a_service() -> io::Result<()> {
    let mut port = 0;
    // SAFETY: the name is a C string, and the call writes one port.
    match unsafe {
        bootstrap_look_up(
            bootstrap_port,
            c"com.apple.system.notification_center".as_ptr(),
            &raw mut port,
        )
    } {
        0 => Ok(()),
        code => Err(io::Error::other(format!("launchd answered {code}"))),
    }
}

pub(super) fn processor_time(id: u32) -> Option<Duration> {
    let mut timebase = Timebase { numerator: 1, denominator: 1 };
    // SAFETY: the structure is integers alone, and each call fills in no more than it is given.
    let task = unsafe {
        let mut task: libc::proc_taskinfo = mem::zeroed();
        let size = size_of_val(&task) as c_int;
        mach_timebase_info(&raw mut timebase);
        let filled = libc::proc_pidinfo(
            id.cast_signed(),
            libc::PROC_PIDTASKINFO,
            0,
            (&raw mut task).cast(),
            size,
        );
        (filled == size).then_some(task)?
    };
    (Duration::from_nanos(task.pti_total_user + task.pti_total_system) * timebase.numerator)
        .checked_div(timebase.denominator)
}

/// The footprint, which also counts pages that are compressed or swapped out.
pub(super) fn memory(id: u32) -> Option<u64> {
    // SAFETY: the structure is integers alone, and is the one that this version of the call fills in.
    unsafe {
        let mut usage: libc::rusage_info_v0 = mem::zeroed();
        let status =
            libc::proc_pid_rusage(id.cast_signed(), libc::RUSAGE_INFO_V0, (&raw mut usage).cast());
        (status == 0).then_some(usage.ri_phys_footprint)
    }
}

/// Whether this library is linked into the executable, and not into a dynamic library.
pub(crate) fn is_in_executable() -> bool {
    // SAFETY: the structure is raw pointers, and the call only fills it in.
    unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        libc::dladdr(is_in_executable as *const c_void, &raw mut found) != 0
            && found.dli_fbase.cast_const() == _NSGetMachExecuteHeader()
    }
}

/// The executable's constructors, in order. Newer linkers list offsets, and older ones addresses.
pub(in crate::sys) fn constructors_around(_: Entry) -> Vec<Entry> {
    // SAFETY: the loader has mapped each section, which is an array of that type. An offset is that
    // of a constructor from the executable's header.
    unsafe {
        let header = _NSGetMachExecuteHeader();
        let offsets = section::<u32>(c"__TEXT", c"__init_offsets").iter();
        let offsets = offsets.map(|&offset| {
            mem::transmute::<*const c_void, Entry>(header.wrapping_byte_add(offset as usize))
        });
        let addresses = [c"__DATA_CONST", c"__DATA"]
            .map(|segment| section::<Entry>(segment, c"__mod_init_func"));
        offsets.chain(addresses.concat()).collect()
    }
}

/// # Safety
/// If the executable has that section, it must be an array of `T`.
unsafe fn section<T>(segment: &CStr, name: &CStr) -> &'static [T] {
    let mut size = 0;
    // SAFETY: the names are C strings, and the caller vouches for the contents.
    unsafe {
        let start = getsectiondata(
            _NSGetMachExecuteHeader(),
            segment.as_ptr(),
            name.as_ptr(),
            &raw mut size,
        );
        if start.is_null() {
            &[]
        } else {
            slice::from_raw_parts(start.cast(), size as usize / size_of::<T>())
        }
    }
}

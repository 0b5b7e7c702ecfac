//! What a bridge and a sandbox need from Windows.

#![expect(unsafe_code, reason = "nearly every function here is a call of the system's")]

mod access_list;
pub(crate) mod container;
pub(crate) mod file;
pub(crate) mod image;
pub(crate) mod job;
mod ledger;
pub(crate) mod memory;
pub(crate) mod mitigation;
mod object;
mod pipe;
mod process;
mod stand_ins;
mod start;
pub(crate) mod token;
pub(crate) mod tree;

use std::ffi::{CStr, OsStr};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{BorrowedHandle, FromRawHandle, OwnedHandle};
use std::{io, ptr};

pub(crate) use memory::map_executable_memory;
pub(in crate::sys::platform) use object::{Adopt, borrow};
pub(crate) use pipe::Pipe;
pub(crate) use process::{
    Process, become_child, exit, is_privileged, remove_variable, set_variable, signal_name,
    with_full_stack,
};
pub(crate) use start::{LOADER_VARIABLES, Walls};
use windows_sys::Win32::Foundation::{
    HANDLE, INVALID_HANDLE_VALUE, NTSTATUS, RtlNtStatusToDosError,
};
use windows_sys::Win32::System::LibraryLoader::{
    GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW,
};
use windows_sys::core::{BOOL, PCWSTR};

pub(crate) type Owned = OwnedHandle;
pub(super) type Borrowed<'a> = BorrowedHandle<'a>;

/// UTF-16 units in the longest path, with its final NUL.
const MAX_PATH_LENGTH: usize = 32768;

/// A child's job keeps its limit on memory, so the parent need not.
pub(crate) fn memory_to_watch(_: &Process) -> Option<u64> {
    None
}

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn check_code(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}

fn check_status(status: NTSTATUS) -> io::Result<()> {
    // SAFETY: the call takes an integer.
    check_code(unsafe { RtlNtStatusToDosError(status) })
}

/// # Safety
/// `handle` must be the result of the last call, and if that succeeded, owned by nothing else.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: the caller vouches for it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// A string as the system takes it. A NUL inside would cut it short, and so name something else.
fn wide(text: impl AsRef<OsStr>) -> io::Result<Vec<u16>> {
    let text = text.as_ref();
    if text.as_encoded_bytes().contains(&0) {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            format!("{text:?} has a NUL in it"),
        ));
    }
    Ok(text.encode_wide().chain([0]).collect())
}

/// The bytes in a `T`, as the system takes them.
const fn size<T>() -> u32 {
    size_of::<T>() as u32
}

type Function = unsafe extern "system" fn() -> isize;

/// It is looked up, and not imported, so that a system which lacks it gives an error.
fn function(library: PCWSTR, name: &CStr) -> io::Result<Function> {
    // SAFETY: both names end in NUL, and the library is the system's. It is never unloaded.
    let function = unsafe {
        let library = LoadLibraryExW(library, ptr::null_mut(), LOAD_LIBRARY_SEARCH_SYSTEM32);
        GetProcAddress(library, name.as_ptr().cast())
    };
    function
        .ok_or_else(|| io::Error::other(format!("this system lacks `{}`", name.to_string_lossy())))
}

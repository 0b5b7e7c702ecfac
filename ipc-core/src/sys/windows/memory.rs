//! Shared memory, as sections of the paging file. A section never shrinks.

use std::ffi::c_void;
use std::io;
use std::num::NonZeroUsize;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{self, NonNull};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, NTSTATUS};
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_READ, FILE_MAP_WRITE, MEM_COMMIT, MEM_RESERVE,
    MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFile, PAGE_EXECUTE_READWRITE, PAGE_READWRITE, SEC_COMMIT,
    UnmapViewOfFile, VirtualAlloc,
};

use super::{check, check_status, own};
use crate::sys::volatile::Mapping;

/// `SECTION_BASIC_INFORMATION`, which is class 0 of [`NtQuerySection`].
#[repr(C)]
#[derive(Default)]
struct Section {
    base: usize,
    attributes: u32,
    size: u64,
}

// The `windows-sys` crate lacks it.
#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtQuerySection(
        section: HANDLE,
        class: u32,
        into: *mut c_void,
        length: usize,
        written: *mut usize,
    ) -> NTSTATUS;
}

pub(crate) fn create(length: NonZeroUsize) -> io::Result<OwnedHandle> {
    let length = length.get() as u64;
    let (high, low) = ((length >> 32) as u32, length as u32);
    // SAFETY: the call takes null for the security attributes and the name, and makes a new handle.
    unsafe {
        own(CreateFileMappingW(
            INVALID_HANDLE_VALUE,
            ptr::null(),
            PAGE_READWRITE | SEC_COMMIT,
            high,
            low,
            ptr::null(),
        ))
    }
}

/// `None` unless it is plain, committed memory. A view of a file, of an image or of memory that is
/// only reserved can fault when it is touched.
pub(in super::super) fn size_of(object: &OwnedHandle) -> Option<usize> {
    let mut section = Section::default();
    let length = size_of_val(&section);
    // SAFETY: the call takes a handle of any kind, and writes at most `length` bytes.
    check_status(unsafe {
        NtQuerySection(
            object.as_raw_handle(),
            0,
            (&raw mut section).cast(),
            length,
            ptr::null_mut(),
        )
    })
    .ok()?;
    section.size.try_into().ok().filter(|_| section.attributes == SEC_COMMIT)
}

impl Mapping {
    pub(in super::super) fn new<const WRITABLE: bool>(
        section: &OwnedHandle,
        length: NonZeroUsize,
    ) -> io::Result<Self> {
        let access = if WRITABLE { FILE_MAP_READ | FILE_MAP_WRITE } else { FILE_MAP_READ };
        // SAFETY: the system picks the address, so no existing memory is replaced.
        let view = unsafe { MapViewOfFile(section.as_raw_handle(), access, 0, 0, length.get()) };
        let start = NonNull::new(view.Value.cast()).ok_or_else(io::Error::last_os_error)?;
        Ok(Self { start, length: length.get() })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the view is this value's own, and every reference into it borrowed the value.
        unsafe {
            UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: self.start.as_ptr().cast() })
        };
    }
}

/// For the doctor. The page is never used or freed.
pub(crate) fn map_executable_memory() -> io::Result<()> {
    // SAFETY: the system picks the address, so no existing memory is replaced.
    let page =
        unsafe { VirtualAlloc(ptr::null(), 1, MEM_COMMIT | MEM_RESERVE, PAGE_EXECUTE_READWRITE) };
    check((!page.is_null()).into())
}

//! Checks a file's kind and access mode with the system.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle};

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_INFORMATION_CLASS, FILE_SYNCHRONOUS_IO_ALERT, FILE_SYNCHRONOUS_IO_NONALERT,
    FileAccessInformation, FileModeInformation, NtQueryInformationFile,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_APPEND_DATA, FILE_READ_DATA, FILE_TYPE_CHAR, FILE_TYPE_DISK, FILE_TYPE_PIPE,
    FILE_WRITE_DATA, GetFileType,
};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;

use super::{check_status, size};
use crate::sys::access::refusal;
use crate::sys::{Access, Kind};

/// Checks that `descriptor` is of that kind, and open for exactly that access.
///
/// A socket counts as a pipe. A handle for overlapped I/O is refused, since std aborts the process
/// when a read of one has to wait.
///
/// # Errors
/// `InvalidInput`, which names what was expected and what was found.
pub fn expect(descriptor: impl AsHandle, kind: Kind, access: Access) -> io::Result<()> {
    kind.require(kind_of(&descriptor)?)?;
    access.require(kind, access_of(&descriptor)?)
}

pub(crate) fn kind_of(descriptor: impl AsHandle) -> io::Result<Kind> {
    let handle = descriptor.as_handle();
    // SAFETY: the call takes a handle of any kind.
    Ok(match unsafe { GetFileType(handle.as_raw_handle()) } {
        FILE_TYPE_DISK if File::from(handle.try_clone_to_owned()?).metadata()?.is_dir() => {
            Kind::Directory
        }
        FILE_TYPE_DISK => Kind::File,
        FILE_TYPE_PIPE => Kind::Pipe,
        FILE_TYPE_CHAR => Kind::CharacterDevice,
        _ => Kind::Other,
    })
}

/// `None` stands for neither reading nor writing. It fails for a handle for overlapped I/O.
pub(crate) fn access_of(descriptor: impl AsHandle) -> io::Result<Option<Access>> {
    let handle = descriptor.as_handle();
    if flags(handle, FileModeInformation)?
        & (FILE_SYNCHRONOUS_IO_ALERT | FILE_SYNCHRONOUS_IO_NONALERT)
        == 0
    {
        return Err(refusal("the descriptor is for overlapped I/O; open it without that".into()));
    }
    let rights = flags(handle, FileAccessInformation)?;
    Ok(match (rights & FILE_READ_DATA != 0, rights & (FILE_WRITE_DATA | FILE_APPEND_DATA) != 0) {
        (true, true) => Some(Access::ReadWrite),
        (true, false) => Some(Access::Read),
        (false, true) => Some(Access::Write),
        (false, false) => None,
    })
}

/// For a class of information that is one word of flags.
fn flags(file: BorrowedHandle<'_>, class: FILE_INFORMATION_CLASS) -> io::Result<u32> {
    let (mut status, mut flags) = (IO_STATUS_BLOCK::default(), 0u32);
    // SAFETY: the call writes the status and at most one word, and has done so when it returns.
    check_status(unsafe {
        NtQueryInformationFile(
            file.as_raw_handle(),
            &raw mut status,
            (&raw mut flags).cast(),
            size::<u32>(),
            class,
        )
    })?;
    Ok(flags)
}

pub(crate) fn options() -> OpenOptions {
    File::options()
}

//! Answers two harmless calls that an AppContainer is refused, and that only an administrator could
//! allow it: finding a file's drive letter, as `fs::canonicalize` does, and opening `NUL`.
//!
//! The executable's imports are pointed here, so its own code gains and a DLL's does not. Each stand-in
//! asks the system first, and uses no right that the process lacks.

use std::ffi::{CStr, OsString, c_void};
use std::fs::File;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, IntoRawHandle, OwnedHandle};
use std::sync::OnceLock;
use std::{io, mem, ptr};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SUCCESS, GetLastError, HANDLE, INVALID_HANDLE_VALUE, SetLastError,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_NAME_OPENED, GetFinalPathNameByHandleW, VOLUME_NAME_DOS,
    VOLUME_NAME_NONE, VOLUME_NAME_NT,
};
use windows_sys::core::{PCWSTR, PWSTR};

use super::image::imports_of;
use super::{MAX_PATH_LENGTH, wide};

type FinalPath = unsafe extern "system" fn(HANDLE, PWSTR, u32, u32) -> u32;
type CreateFile =
    unsafe extern "system" fn(PCWSTR, u32, u32, *const c_void, u32, u32, HANDLE) -> HANDLE;

static FINAL_PATH: OnceLock<FinalPath> = OnceLock::new();
static CREATE_FILE: OnceLock<CreateFile> = OnceLock::new();
static NULL_DEVICE: OnceLock<OwnedHandle> = OnceLock::new();

/// `null_device` must be open for reading and writing.
pub(super) fn install(null_device: OwnedHandle) -> io::Result<()> {
    let _ = NULL_DEVICE.set(null_device);
    // SAFETY: those are the two functions' signatures.
    unsafe {
        redirect(c"GetFinalPathNameByHandleW", final_path as FinalPath, &FINAL_PATH)?;
        redirect(c"CreateFileW", create_file as CreateFile, &CREATE_FILE)
    }
}

/// Makes the executable call `stand_in` for the function `name`, which `original` gets before that.
///
/// # Safety
/// `F` must be a function pointer with that function's signature.
unsafe fn redirect<F: Copy>(name: &CStr, stand_in: F, original: &OnceLock<F>) -> io::Result<()> {
    for import in imports_of(name)? {
        // SAFETY: the import holds the address of that function, and `F` is such an address.
        unsafe {
            original.get_or_init(|| mem::transmute_copy(&import.address()));
            import.replace(mem::transmute_copy(&stand_in))?;
        }
    }
    Ok(())
}

/// Lets `answer` make up for a call that has just failed, if it was refused. With no answer, the
/// call's error stays.
fn if_refused<T>(answer: impl FnOnce() -> Option<T>) -> Option<T> {
    // SAFETY: the call has no preconditions.
    let error = unsafe { GetLastError() };
    let answer = (error == ERROR_ACCESS_DENIED).then(answer).flatten();
    // SAFETY: the call takes an integer.
    unsafe { SetLastError(if answer.is_some() { ERROR_SUCCESS } else { error }) };
    answer
}

unsafe extern "system" fn final_path(
    file: HANDLE,
    buffer: PWSTR,
    capacity: u32,
    flags: u32,
) -> u32 {
    // SAFETY: the arguments are the caller's own.
    let length = unsafe { FINAL_PATH.wait()(file, buffer, capacity, flags) };
    if length != 0 || flags & !FILE_NAME_OPENED != VOLUME_NAME_DOS {
        return length;
    }
    let Some(path) = if_refused(|| wide(path_with_drive(file, flags)?).ok()) else { return 0 };
    // The final NUL counts in the room that is needed, and not in a result.
    let needed = path.len() as u32;
    if needed > capacity {
        return needed;
    }
    // SAFETY: the caller's buffer has that much room.
    unsafe { ptr::copy_nonoverlapping(path.as_ptr(), buffer, path.len()) };
    needed - 1
}

/// A container may not ask which letter a volume has, but may try each for the same file.
fn path_with_drive(file: HANDLE, flags: u32) -> Option<OsString> {
    let on_device = name_of(file, flags | VOLUME_NAME_NT)?;
    let in_volume = name_of(file, flags | VOLUME_NAME_NONE)?;
    let mut options = File::options();
    options.access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    ('C'..='Z').chain(['A', 'B']).find_map(|drive| {
        let mut path = OsString::from(format!(r"\\?\{drive}:"));
        path.push(&in_volume);
        let found = options.open(&path).ok()?;
        (name_of(found.as_raw_handle(), flags | VOLUME_NAME_NT)? == on_device).then_some(path)
    })
}

fn name_of(file: HANDLE, flags: u32) -> Option<OsString> {
    let mut name = vec![0; MAX_PATH_LENGTH];
    // SAFETY: the system checks the handle, and writes no more than it is given room for.
    let length =
        unsafe { GetFinalPathNameByHandleW(file, name.as_mut_ptr(), name.len() as u32, flags) };
    name.get(..length as usize).filter(|name| !name.is_empty()).map(OsString::from_wide)
}

unsafe extern "system" fn create_file(
    path: PCWSTR,
    access: u32,
    sharing: u32,
    security: *const c_void,
    disposition: u32,
    flags: u32,
    template: HANDLE,
) -> HANDLE {
    // SAFETY: the arguments are the caller's own.
    let file = unsafe {
        CREATE_FILE.wait()(path, access, sharing, security, disposition, flags, template)
    };
    if file != INVALID_HANDLE_VALUE {
        return file;
    }
    // SAFETY: it is called only once the system has read the path, which therefore ends in NUL.
    let is_wanted = || unsafe { is_null_device(path) };
    let device = if_refused(|| NULL_DEVICE.get().filter(|_| is_wanted())?.try_clone().ok());
    device.map_or(file, IntoRawHandle::into_raw_handle)
}

/// # Safety
/// `path` must end in NUL.
unsafe fn is_null_device(path: PCWSTR) -> bool {
    // SAFETY: nothing is read beyond the NUL.
    let units = (0..).map(|index| unsafe { *path.add(index) }).take_while(|&unit| unit != 0);
    let path = OsString::from_wide(&units.collect::<Vec<_>>());
    ["NUL", r"\\.\NUL", r"\\?\NUL"].iter().any(|name| path.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::fs;

    use super::*;

    static SYSTEMS_FINAL_PATH: OnceLock<FinalPath> = OnceLock::new();
    static SYSTEMS_CREATE_FILE: OnceLock<CreateFile> = OnceLock::new();

    thread_local! {
        /// Whether this thread is refused what a container is. The other tests' threads are not.
        static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
    }

    unsafe extern "system" fn refuse_drives(
        file: HANDLE,
        buffer: PWSTR,
        capacity: u32,
        flags: u32,
    ) -> u32 {
        // SAFETY: the arguments are the caller's own.
        unsafe {
            if IS_CONTAINED.get() && flags == VOLUME_NAME_DOS {
                SetLastError(ERROR_ACCESS_DENIED);
                return 0;
            }
            SYSTEMS_FINAL_PATH.wait()(file, buffer, capacity, flags)
        }
    }

    /// It refuses all writing, which includes that to `NUL`.
    unsafe extern "system" fn refuse_writing(
        path: PCWSTR,
        access: u32,
        sharing: u32,
        security: *const c_void,
        disposition: u32,
        flags: u32,
        template: HANDLE,
    ) -> HANDLE {
        // SAFETY: the arguments are the caller's own.
        unsafe {
            if IS_CONTAINED.get() && access & windows_sys::Win32::Foundation::GENERIC_WRITE != 0 {
                SetLastError(ERROR_ACCESS_DENIED);
                return INVALID_HANDLE_VALUE;
            }
            SYSTEMS_CREATE_FILE.wait()(
                path,
                access,
                sharing,
                security,
                disposition,
                flags,
                template,
            )
        }
    }

    #[test]
    fn the_two_refused_calls_give_their_usual_results_and_other_errors_stay() {
        let root = tempfile::tempdir().unwrap();
        let paths = [root.path().join("."), std::env::current_exe().unwrap()];
        let canonical = || paths.each_ref().map(|path| fs::canonicalize(path).ok());
        let (usual, null_device) =
            (canonical(), File::options().read(true).write(true).open("NUL"));
        assert!(usual.iter().all(Option::is_some));

        // SAFETY: those are the two functions' signatures.
        unsafe {
            redirect(c"GetFinalPathNameByHandleW", refuse_drives as FinalPath, &SYSTEMS_FINAL_PATH)
                .unwrap();
            redirect(c"CreateFileW", refuse_writing as CreateFile, &SYSTEMS_CREATE_FILE).unwrap();
        }
        IS_CONTAINED.set(true);
        assert!(canonical() == [None, None] && fs::write("NUL", "text").is_err());

        install(null_device.unwrap().into()).unwrap();
        assert_eq!(canonical(), usual);
        let program = File::open(&paths[1]).unwrap();
        // SAFETY: with no room, the call writes nothing.
        let needed = unsafe {
            GetFinalPathNameByHandleW(program.as_raw_handle(), ptr::null_mut(), 0, VOLUME_NAME_DOS)
        };
        assert_eq!(needed as usize, wide(usual[1].as_ref().unwrap()).unwrap().len());

        for name in ["NUL", "nul", r"\\.\NUL"] {
            fs::write(name, "text").unwrap();
        }
        let path = root.path().join("null");
        assert_eq!(fs::write(&path, "text").unwrap_err().kind(), io::ErrorKind::PermissionDenied);
        assert_eq!(fs::canonicalize(path).unwrap_err().kind(), io::ErrorKind::NotFound);
    }
}

//! What the executable says about itself, and about the libraries that it uses.

use std::ffi::{CStr, OsString, c_void};
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{io, mem, ptr, slice};

use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::Diagnostics::Debug::IMAGE_DIRECTORY_ENTRY_IMPORT;
use windows_sys::Win32::System::LibraryLoader::{GetModuleFileNameW, GetModuleHandleW};
use windows_sys::Win32::System::Memory::{PAGE_READWRITE, VirtualProtect};
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::SystemServices::IMAGE_IMPORT_DESCRIPTOR;
use windows_sys::Win32::System::Threading::GetCurrentProcess;
use windows_sys::core::w;

use super::{MAX_PATH_LENGTH, check, function};
use crate::sys::constructor::Entry;

// Both linkers and both C runtimes define these.
unsafe extern "C" {
    /// The start of the module that this code is linked into.
    static __ImageBase: u8;
    /// The two ends of the list of constructors, which has nulls in it.
    static __xc_a: [Option<Entry>; 0];
    static __xc_z: [Option<Entry>; 0];

    /// Runs GCC's constructors, which have a list of their own, unless it has done so already.
    #[cfg(target_env = "gnu")]
    fn __main(_: i32, _: *const *const std::ffi::c_char, _: *const *const std::ffi::c_char);
}

/// Whether this library is linked into the executable, and not into a DLL.
pub(crate) fn is_in_executable() -> bool {
    // SAFETY: null stands for the executable.
    ptr::addr_eq(unsafe { GetModuleHandleW(ptr::null()) }, &raw const __ImageBase)
}

/// The executable's constructors, in order.
pub(in crate::sys) fn constructors_around(_: Entry) -> Vec<Entry> {
    let (start, end) = ((&raw const __xc_a).cast::<Option<Entry>>(), &raw const __xc_z);
    // SAFETY: the linker puts the two symbols around the list.
    let listed =
        unsafe { slice::from_raw_parts(start, (end.addr() - start.addr()) / size_of::<Entry>()) };
    let entries = listed.iter().copied().flatten();
    #[cfg(target_env = "gnu")]
    let entries = entries.chain([__main as Entry]);
    entries.collect()
}

/// The files of the executable and of every DLL that this process has loaded.
pub(crate) fn loaded_files() -> io::Result<Vec<PathBuf>> {
    let mut modules: Vec<HMODULE> = vec![ptr::null_mut()];
    loop {
        let (room, mut needed) = (size_of_val(&modules[..]) as u32, 0);
        // SAFETY: the call writes no more than it is given room for.
        check(unsafe {
            K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), room, &raw mut needed)
        })?;
        modules.resize(needed as usize / size_of::<HMODULE>(), ptr::null_mut());
        if needed <= room {
            break;
        }
    }
    let mut name = vec![0; MAX_PATH_LENGTH];
    let files = modules.into_iter().filter_map(|module| {
        // SAFETY: as above. For a module that has been unloaded since, the call fails.
        let length = unsafe { GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32) };
        (length > 0).then(|| OsString::from_wide(&name[..length as usize]).into())
    });
    Ok(files.collect())
}

/// A place from which the executable takes the address of a DLL's function, at each call.
pub(super) struct Import(*mut *mut c_void);

impl Import {
    pub(super) fn address(&self) -> *mut c_void {
        // SAFETY: the place is in the executable, which is never unloaded.
        unsafe { self.0.read() }
    }

    /// # Safety
    /// `address` must be that of a function with the same signature.
    pub(super) unsafe fn replace(&self, address: *mut c_void) -> io::Result<()> {
        let (place, bytes, mut protection) = (self.0.cast(), size_of::<usize>(), 0);
        // SAFETY: the place is aligned, and is writable during the store. A call on another thread
        // finds one function or the other.
        unsafe {
            check(VirtualProtect(place, bytes, PAGE_READWRITE, &raw mut protection))?;
            AtomicPtr::from_ptr(self.0).store(address, Ordering::SeqCst);
            check(VirtualProtect(place, bytes, protection, &raw mut protection))
        }
    }
}

/// A function has several if crates that import it are linked in different ways.
pub(super) fn imports_of(name: &CStr) -> io::Result<Vec<Import>> {
    type FindTable =
        unsafe extern "system" fn(HMODULE, u8, u16, *mut u32) -> *const IMAGE_IMPORT_DESCRIPTOR;
    /// Bytes before an import's name.
    const HINT: usize = 2;

    let (find, mut imports) =
        (function(w!("ntdll.dll"), c"RtlImageDirectoryEntryToData")?, Vec::new());
    // SAFETY: the function has that signature. The loader has followed the same tables: a list of
    // DLLs, each with a list of names and one of addresses. Each list ends in zero.
    unsafe {
        let find: FindTable = mem::transmute(find);
        let base = GetModuleHandleW(ptr::null());
        let mut library = find(base, 1, IMAGE_DIRECTORY_ENTRY_IMPORT, &mut 0);
        while !library.is_null() && (*library).Anonymous.OriginalFirstThunk != 0 {
            let names =
                base.byte_add((*library).Anonymous.OriginalFirstThunk as usize).cast::<isize>();
            let addresses = base.byte_add((*library).FirstThunk as usize).cast::<*mut c_void>();
            let offsets = (0..)
                .map(|index| names.add(index).read_unaligned())
                .take_while(|&offset| offset != 0);
            for (index, offset) in offsets.enumerate() {
                // A negative one imports by number.
                if offset > 0
                    && CStr::from_ptr(base.byte_offset(offset).byte_add(HINT).cast()) == name
                {
                    imports.push(Import(addresses.add(index)));
                }
            }
            library = library.add(1);
        }
    }
    imports.retain(|import| import.0.is_aligned());
    Ok(imports)
}

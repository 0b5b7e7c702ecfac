//! What the executable says about itself.

use std::{ptr, slice};

use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;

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

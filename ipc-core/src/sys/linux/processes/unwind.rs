//! Walks the calling thread's stack, and names what is on it. It allocates nothing and opens no file,
//! so that a dying process can use it from a signal handler.

use std::ffi::{CStr, c_char};
use std::{mem, ptr};

use nix::libc;

/// Gives `visit` each return address, innermost first, until that returns `false`.
///
/// In a signal handler, `interrupted` is the instruction at which the frames start.
pub(crate) fn walk(mut interrupted: Option<usize>, mut visit: impl FnMut(usize) -> bool) {
    let step = |frame: &backtrace::Frame| match (frame.ip().addr(), interrupted) {
        (address, None) => visit(address),
        // A return address is looked up by the byte before it.
        (address, Some(first)) if address == first => {
            interrupted = None;
            visit(address.wrapping_add(1))
        }
        _ => true,
    };
    // SAFETY: on Linux this is `_Unwind_Backtrace`, which any number of threads may call at once.
    unsafe { backtrace::trace_unsynchronized(step) };
    // With musl, the walk ends at the signal's frame.
    if let Some(instruction) = interrupted {
        visit(instruction.wrapping_add(1));
    }
}

/// What the loader knows of an address.
pub(crate) struct Place<'a> {
    /// The file name of its module.
    pub library: &'a [u8],
    /// From the module's start.
    pub offset: usize,
    /// Empty unless the module exports the function.
    pub symbol: &'a [u8],
}

/// Lends `read` the place of a return address that is on this thread's stack, if a module holds it.
pub(crate) fn with_place<T>(address: usize, read: impl FnOnce(Place<'_>) -> T) -> Option<T> {
    // SAFETY: the structure is raw pointers, and the call only fills it in. Its names are null or C
    // strings of the module, which stays loaded while this thread runs its code.
    let (base, path, symbol) = unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        if libc::dladdr(ptr::without_provenance(address.wrapping_sub(1)), &raw mut info) == 0 {
            return None;
        }
        let name = |it: *const c_char| if it.is_null() { c"" } else { CStr::from_ptr(it) };
        (info.dli_fbase.addr(), name(info.dli_fname).to_bytes(), name(info.dli_sname).to_bytes())
    };
    let library = path.rsplit(|&byte| byte == b'/').next()?;
    Some(read(Place { library, offset: address.wrapping_sub(base), symbol }))
}

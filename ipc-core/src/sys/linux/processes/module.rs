//! Finds the executable or shared library that holds an address, which takes no system call, and
//! redirects what one imports.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{ptr, slice};

use nix::libc::{self, Elf64_Phdr, PT_DYNAMIC, PT_GNU_RELRO, PT_LOAD};
use nix::unistd::{SysconfVar, sysconf};

use crate::sys::constructor::Entry;

// Tags in the dynamic section, from the ELF specification.
const DT_NULL: usize = 0;
const DT_INIT_ARRAY: usize = 25;
const DT_INIT_ARRAYSZ: usize = 27;

/// The executable or a shared library. Only one that holds running code is sure to stay loaded, so
/// no other's memory is touched here.
#[derive(Debug)]
pub(crate) struct Module {
    /// The name that the loader was given for a library. `None` for the executable.
    pub library: Option<PathBuf>,
    /// What is added to an address in the file to give one in memory.
    pub base: usize,
    segments: Vec<Elf64_Phdr>,
}

impl Module {
    /// The one that this library is linked into.
    pub(crate) fn own() -> Option<Self> {
        static MARK: u8 = 0;
        Self::containing(ptr::from_ref(&MARK).addr())
    }

    pub(crate) fn containing(address: usize) -> Option<Self> {
        Self::all().into_iter().find(|module| module.holds(address))
    }

    /// The executable comes first.
    pub(crate) fn all() -> Vec<Self> {
        unsafe extern "C" fn add(
            info: *mut libc::dl_phdr_info,
            _: usize,
            list: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader describes one module, with its name and its program headers, and
            // `list` is the pointer that was passed below.
            let (list, name, base, segments) = unsafe {
                let info = &*info;
                let segments = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
                let name = (!info.dlpi_name.is_null()).then(|| CStr::from_ptr(info.dlpi_name));
                (
                    &mut *list.cast::<Vec<Module>>(),
                    name.unwrap_or_default(),
                    info.dlpi_addr,
                    segments,
                )
            };
            let library = (!list.is_empty()).then(|| OsStr::from_bytes(name.to_bytes()).into());
            list.push(Module { library, base: base as usize, segments: segments.to_vec() });
            0
        }

        let mut list = Vec::<Self>::new();
        // SAFETY: `add` takes the pointer for such a list, and keeps nothing that the loader lends.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut list).cast()) };
        list
    }

    pub(crate) fn holds(&self, address: usize) -> bool {
        self.segments(PT_LOAD).any(|segment| segment.contains(&address))
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.base.wrapping_add(segment.p_vaddr as usize);
            start..start + segment.p_memsz as usize
        })
    }

    /// Has its calls of the imported function `from` go to `to`.
    ///
    /// It finds only imports that were bound at the start and then made read-only, as rustc has them.
    /// Linkers put their table after the dynamic section.
    ///
    /// # Safety
    /// `to` can stand in for `from` in every call.
    pub(super) unsafe fn redirect_import(&self, from: *const (), to: *const ()) {
        let (Some(dynamic), Some(protected), Ok(Some(page))) = (
            self.segments(PT_DYNAMIC).next(),
            self.segments(PT_GNU_RELRO).next(),
            sysconf(SysconfVar::PAGE_SIZE),
        ) else {
            return;
        };
        let page = page as usize;
        // The loader protects whole pages, and leaves a last part of one writable.
        let end = protected.end - protected.end % page;
        for address in (dynamic.end.max(protected.start)..end).step_by(size_of::<usize>()) {
            let slot = ptr::with_exposed_provenance_mut::<*const ()>(address);
            let start = ptr::with_exposed_provenance_mut(address - address % page);
            // SAFETY: the slot is an aligned word of a mapped segment, and its page ends up read-only
            // as it was. The caller has promised that either value will do.
            unsafe {
                if slot.read_volatile() == from
                    && libc::mprotect(start, page, libc::PROT_READ | libc::PROT_WRITE) == 0
                {
                    slot.write_volatile(to);
                    libc::mprotect(start, page, libc::PROT_READ);
                }
            }
        }
    }

    /// The addresses of its array of constructors.
    fn init_array(&self) -> Option<Range<usize>> {
        let Some(dynamic) = self.segments(PT_DYNAMIC).next() else { return Some(static_array()) };
        // SAFETY: the segment is mapped, and is pairs of a tag and a value.
        let entries = unsafe {
            let first = ptr::with_exposed_provenance::<[usize; 2]>(dynamic.start);
            slice::from_raw_parts(first, dynamic.len() / size_of::<[usize; 2]>())
        };
        let value = |wanted| {
            let mut entries = entries.iter().take_while(|[tag, _]| *tag != DT_NULL);
            entries.find(|[tag, _]| *tag == wanted).map(|[_, value]| *value)
        };
        let start = self.base.wrapping_add(value(DT_INIT_ARRAY)?);
        Some(start..start + value(DT_INIT_ARRAYSZ)?)
    }
}

/// The constructors of the module that holds `running`, in order.
pub(in crate::sys) fn constructors_around(running: Entry) -> Vec<Entry> {
    let array = Module::containing(running as usize).and_then(|module| module.init_array());
    let Some(array) = array.filter(|array| !array.is_empty()) else { return Vec::new() };
    let first = ptr::with_exposed_provenance::<Option<Entry>>(array.start);
    // SAFETY: the range is the array, which the loader has relocated.
    let listed = unsafe { slice::from_raw_parts(first, array.len() / size_of::<Entry>()) };
    listed.iter().copied().flatten().collect()
}

/// An executable with no dynamic section has linker symbols for the bounds of its `.init_array`. A
/// shared library may lack those symbols.
#[cfg(target_feature = "crt-static")]
fn static_array() -> Range<usize> {
    unsafe extern "C" {
        static __init_array_start: u8;
        static __init_array_end: u8;
    }
    (&raw const __init_array_start).addr()..(&raw const __init_array_end).addr()
}

#[cfg(not(target_feature = "crt-static"))]
fn static_array() -> Range<usize> {
    0..0
}

/// Whether the kernel executed the dynamic loader itself, as for `ld.so ./program`.
pub(crate) fn was_started_by_naming_the_loader() -> bool {
    // SAFETY: the call takes an integer. It gives where the kernel put the program's interpreter.
    let has_no_interpreter = unsafe { libc::getauxval(libc::AT_BASE) } == 0;
    has_no_interpreter && !cfg!(target_feature = "crt-static")
}

/// The names that the loader has for the libraries of this process.
pub(super) fn library_names() -> impl Iterator<Item = CString> {
    let libraries = Module::all().into_iter().filter_map(|module| module.library);
    libraries.filter_map(|path| CString::new(path.as_os_str().as_bytes()).ok())
}

//! An AppContainer: an identity that can open only what names it, or names all containers.

use std::ffi::{CStr, OsStr, c_void};
use std::path::Path;
use std::{io, mem, ptr, slice};

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::{ERROR_ALREADY_EXISTS, LocalFree, NTSTATUS, UNICODE_STRING};
use windows_sys::Win32::Security::Authorization::{
    EXPLICIT_ACCESS_W, GRANT_ACCESS, GetNamedSecurityInfoW, SE_FILE_OBJECT, SetEntriesInAclW,
    SetNamedSecurityInfoW, TRUSTEE_IS_SID, TRUSTEE_W,
};
use windows_sys::Win32::Security::{
    ACL, ACL_SIZE_INFORMATION, AclSizeInformation, DACL_SECURITY_INFORMATION, FreeSid,
    GetAclInformation, NO_INHERITANCE, PSID, SUB_CONTAINERS_AND_OBJECTS_INHERIT,
    SUB_CONTAINERS_ONLY_INHERIT, WinCapabilityInternetClientSid,
    WinCapabilityPrivateNetworkClientServerSid,
};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_GENERIC_EXECUTE, FILE_GENERIC_READ, FILE_GENERIC_WRITE,
};
use windows_sys::Win32::System::LibraryLoader::{
    GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW,
};
use windows_sys::core::{HRESULT, PCWSTR, w};

use super::token::Sid;
use super::{check, check_code, check_status, size, wide};

/// [`ERROR_ALREADY_EXISTS`] as an `HRESULT`.
const ALREADY_EXISTS: HRESULT = (0x8007_0000 | ERROR_ALREADY_EXISTS).cast_signed();

/// Making one profile twice at once can fail, and changing one list twice at once loses an entry.
static CHANGING: Mutex<()> = Mutex::new(());

#[derive(Debug)]
pub(crate) struct Container {
    pub(super) sid: Sid,
    pub(super) capabilities: Vec<Sid>,
}

/// What a container may do with a file, or beneath a directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    List,
    Read,
    Write,
}

impl Container {
    /// Makes the container of that name for this user, unless it exists. It is never removed.
    pub(crate) fn named(name: &str, has_network: bool) -> io::Result<Self> {
        type Create = unsafe extern "system" fn(
            PCWSTR,
            PCWSTR,
            PCWSTR,
            *const c_void,
            u32,
            *mut PSID,
        ) -> HRESULT;
        type Derive = unsafe extern "system" fn(PCWSTR, *mut PSID) -> HRESULT;

        let library = w!("userenv.dll");
        let create = function(library, c"CreateAppContainerProfile")?;
        let derive = function(library, c"DeriveAppContainerSidFromAppContainerName")?;
        let (name, mut found, _alone) = (wide(name)?, ptr::null_mut(), CHANGING.lock());
        let name = name.as_ptr();
        // SAFETY: the two functions have those signatures, and the name ends in NUL. On success
        // each makes an identifier, which is copied and then freed.
        let sid = unsafe {
            let create: Create = mem::transmute(create);
            let derive: Derive = mem::transmute(derive);
            let outcome = match create(name, name, name, ptr::null(), 0, &raw mut found) {
                ALREADY_EXISTS => derive(name, &raw mut found),
                outcome => outcome,
            };
            check_code(outcome.cast_unsigned())?;
            let sid = Sid::copy_of(found);
            FreeSid(found);
            sid?
        };
        let network = [WinCapabilityInternetClientSid, WinCapabilityPrivateNetworkClientServerSid];
        let capabilities = network.into_iter().filter(|_| has_network).map(Sid::well_known);
        Ok(Self { sid, capabilities: capabilities.collect::<io::Result<_>>()? })
    }

    /// Gives this container the capability for that use of `path`, and puts the capability in the
    /// path's access list, where it stays. So a path gains one entry for each use, whoever is granted it.
    pub(crate) fn allow(&mut self, path: &Path, usage: Use) -> io::Result<()> {
        let capability = &*self.capabilities.push_mut(capability_for(path, usage)?);
        const READ: u32 = FILE_GENERIC_READ | FILE_GENERIC_EXECUTE;
        let (rights, inheritance) = match usage {
            Use::List => (READ, SUB_CONTAINERS_ONLY_INHERIT),
            Use::Read => (READ, SUB_CONTAINERS_AND_OBJECTS_INHERIT),
            Use::Write => (READ | FILE_GENERIC_WRITE | DELETE, SUB_CONTAINERS_AND_OBJECTS_INHERIT),
        };
        let entry = EXPLICIT_ACCESS_W {
            grfAccessPermissions: rights,
            grfAccessMode: GRANT_ACCESS,
            grfInheritance: if path.is_dir() { inheritance } else { NO_INHERITANCE },
            Trustee: TRUSTEE_W {
                TrusteeForm: TRUSTEE_IS_SID,
                ptstrName: capability.raw().cast(),
                ..TRUSTEE_W::default()
            },
        };
        let (path, _alone) = (wide(path)?, CHANGING.lock());
        let (path, what, none) = (path.as_ptr(), DACL_SECURITY_INFORMATION, ptr::null_mut());
        let (mut security, mut after) = (Local(none), Local(none));
        let mut before: *mut ACL = ptr::null_mut();
        // SAFETY: the path ends in NUL. `before` points into `security`, and both that and `after`
        // are allocated by the calls and freed when they are dropped.
        unsafe {
            check_code(GetNamedSecurityInfoW(
                path,
                SE_FILE_OBJECT,
                what,
                ptr::null_mut(),
                ptr::null_mut(),
                &raw mut before,
                ptr::null_mut(),
                &raw mut security.0,
            ))?;
            // No list at all admits every user, whom a list of one entry would shut out.
            if before.is_null() {
                return Ok(());
            }
            check_code(SetEntriesInAclW(1, &raw const entry, before, (&raw mut after.0).cast()))?;
            let after = after.0.cast::<ACL>();
            // Setting it rewrites the list of every file beneath, so that is done only once.
            if entries(after)? == entries(before)? {
                return Ok(());
            }
            check_code(SetNamedSecurityInfoW(
                path,
                SE_FILE_OBJECT,
                what,
                none,
                none,
                after,
                ptr::null(),
            ))
        }
    }
}

/// The system derives it from a hash of its name.
fn capability_for(path: &Path, usage: Use) -> io::Result<Sid> {
    type Derive = unsafe extern "system" fn(*const UNICODE_STRING, PSID, PSID) -> NTSTATUS;

    let derive = function(w!("ntdll.dll"), c"RtlDeriveCapabilitySidsFromName")?;
    let mut text =
        wide([format!("ipc-core.{usage:?}.").as_ref(), path.as_os_str()].join(OsStr::new("")))?;
    let bytes = u16::try_from(size_of_val(&text[1..])).map_err(io::Error::other)?;
    let name = UNICODE_STRING { Length: bytes, MaximumLength: bytes, Buffer: text.as_mut_ptr() };
    let (mut group, mut capability) = (Sid::default(), Sid::default());
    // SAFETY: the function has that signature. It reads the name, and writes two identifiers.
    check_status(unsafe {
        let derive: Derive = mem::transmute(derive);
        derive(&raw const name, group.raw_mut(), capability.raw_mut())
    })?;
    Ok(capability)
}

/// The entries of an access list, as bytes.
///
/// # Safety
/// `list` must point to one.
unsafe fn entries(list: *const ACL) -> io::Result<Vec<u8>> {
    let mut sizes = ACL_SIZE_INFORMATION::default();
    // SAFETY: the call fills in no more than it is given, and that many bytes of the list are in use.
    unsafe {
        check(GetAclInformation(
            list,
            (&raw mut sizes).cast(),
            size::<ACL_SIZE_INFORMATION>(),
            AclSizeInformation,
        ))?;
        Ok(slice::from_raw_parts(list.cast::<u8>(), sizes.AclBytesInUse as usize)
            [size_of::<ACL>()..]
            .to_vec())
    }
}

/// Memory that the system has allocated for its caller, or null.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: it is this value's own, and the call takes null too.
        unsafe { LocalFree(self.0) };
    }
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

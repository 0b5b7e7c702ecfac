//! An AppContainer: an identity that can open only what names it, or names all containers.

use std::ffi::{CStr, c_void};
use std::path::Path;
use std::{io, mem, ptr};

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::{ERROR_ALREADY_EXISTS, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    EXPLICIT_ACCESS_W, GRANT_ACCESS, GetNamedSecurityInfoW, SE_FILE_OBJECT, SetEntriesInAclW,
    SetNamedSecurityInfoW, TRUSTEE_IS_SID, TRUSTEE_W,
};
use windows_sys::Win32::Security::{
    ACL, DACL_SECURITY_INFORMATION, FreeSid, PSID, SUB_CONTAINERS_AND_OBJECTS_INHERIT,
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
use super::{check_code, wide};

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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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

        let (create, derive) = (
            function(c"CreateAppContainerProfile")?,
            function(c"DeriveAppContainerSidFromAppContainerName")?,
        );
        let (name, mut found, _alone) = (wide(name)?, ptr::null_mut(), CHANGING.lock());
        let name = name.as_ptr();
        // SAFETY: the two functions have those signatures, and the name ends in NUL. On success
        // each makes an identifier, which is copied and then freed.
        let sid = unsafe {
            let outcome = match mem::transmute::<Function, Create>(create)(
                name,
                name,
                name,
                ptr::null(),
                0,
                &raw mut found,
            ) {
                ALREADY_EXISTS => mem::transmute::<Function, Derive>(derive)(name, &raw mut found),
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

    /// Adds this container to the access list of `path`, where it stays.
    pub(crate) fn allow(&self, path: &Path, usage: Use) -> io::Result<()> {
        const READ: u32 = FILE_GENERIC_READ | FILE_GENERIC_EXECUTE;
        let (rights, inheritance) = match usage {
            Use::List => (READ, SUB_CONTAINERS_ONLY_INHERIT),
            Use::Read => (READ, SUB_CONTAINERS_AND_OBJECTS_INHERIT),
            Use::Write => (READ | FILE_GENERIC_WRITE | DELETE, SUB_CONTAINERS_AND_OBJECTS_INHERIT),
        };
        let entry = EXPLICIT_ACCESS_W {
            grfAccessPermissions: rights,
            grfAccessMode: GRANT_ACCESS,
            grfInheritance: inheritance,
            Trustee: TRUSTEE_W {
                TrusteeForm: TRUSTEE_IS_SID,
                ptstrName: self.sid.raw().cast(),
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
            if (*after).AceCount == (*before).AceCount {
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
fn function(name: &CStr) -> io::Result<Function> {
    // SAFETY: both names end in NUL, and the library is the system's. It is never unloaded.
    let function = unsafe {
        let library =
            LoadLibraryExW(w!("userenv.dll"), ptr::null_mut(), LOAD_LIBRARY_SEARCH_SYSTEM32);
        GetProcAddress(library, name.as_ptr().cast())
    };
    function
        .ok_or_else(|| io::Error::other(format!("this system lacks `{}`", name.to_string_lossy())))
}

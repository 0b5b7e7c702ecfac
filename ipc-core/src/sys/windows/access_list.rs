//! Adds an entry to a path's access list, and takes it out again.

use std::ffi::c_void;
use std::path::Path;
use std::{io, ptr, slice};

use windows_sys::Win32::Foundation::{FALSE, LocalFree, TRUE};
use windows_sys::Win32::Security::Authorization::{
    ACCESS_MODE, EXPLICIT_ACCESS_W, GRANT_ACCESS, GetNamedSecurityInfoW, REVOKE_ACCESS,
    SE_FILE_OBJECT, SetEntriesInAclW, SetNamedSecurityInfoW, TRUSTEE_IS_SID, TRUSTEE_W,
};
use windows_sys::Win32::Security::{
    ACL, ACL_SIZE_INFORMATION, AclSizeInformation, DACL_SECURITY_INFORMATION, GetAclInformation,
    GetSecurityDescriptorControl, InitializeSecurityDescriptor, NO_INHERITANCE,
    SE_DACL_AUTO_INHERIT_REQ, SE_DACL_AUTO_INHERITED, SE_DACL_PROTECTED, SECURITY_DESCRIPTOR,
    SUB_CONTAINERS_AND_OBJECTS_INHERIT, SUB_CONTAINERS_ONLY_INHERIT, SetFileSecurityW,
    SetSecurityDescriptorDacl,
};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_GENERIC_EXECUTE, FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_READ_ATTRIBUTES,
    FILE_TRAVERSE, SYNCHRONIZE,
};
use windows_sys::core::PCWSTR;

use super::token::Sid;
use super::{check, check_code, size, wide};

/// What a container may do with a file, or beneath a directory. The ledger stores the numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    /// To have it as the working directory, which shows nothing that is in it.
    Enter = 1,
    List = 2,
    Read = 3,
    Write = 4,
}

impl Use {
    pub(super) const ALL: [Self; 4] = [Self::Enter, Self::List, Self::Read, Self::Write];
}

pub(super) fn grant(path: &Path, usage: Use, trustee: &Sid) -> io::Result<()> {
    change(path, usage, trustee, GRANT_ACCESS)
}

pub(super) fn revoke(path: &Path, usage: Use, trustee: &Sid) -> io::Result<()> {
    change(path, usage, trustee, REVOKE_ACCESS)
}

fn change(path: &Path, usage: Use, trustee: &Sid, mode: ACCESS_MODE) -> io::Result<()> {
    const READ: u32 = FILE_GENERIC_READ | FILE_GENERIC_EXECUTE;
    let (rights, inheritance) = match usage {
        Use::Enter => (FILE_TRAVERSE | FILE_READ_ATTRIBUTES | SYNCHRONIZE, NO_INHERITANCE),
        Use::List => (READ, SUB_CONTAINERS_ONLY_INHERIT),
        Use::Read => (READ, SUB_CONTAINERS_AND_OBJECTS_INHERIT),
        Use::Write => (READ | FILE_GENERIC_WRITE | DELETE, SUB_CONTAINERS_AND_OBJECTS_INHERIT),
    };
    let entry = EXPLICIT_ACCESS_W {
        grfAccessPermissions: rights,
        grfAccessMode: mode,
        grfInheritance: if path.is_dir() { inheritance } else { NO_INHERITANCE },
        Trustee: TRUSTEE_W {
            TrusteeForm: TRUSTEE_IS_SID,
            ptstrName: trustee.raw().cast(),
            ..TRUSTEE_W::default()
        },
    };
    let path = wide(path)?;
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
        if entries(after)? == entries(before)? {
            return Ok(());
        }
        if usage == Use::Enter {
            return set_on_directory_alone(path, &security, after);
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

/// The usual call rewrites the list of every file beneath, and a working directory may be a whole home.
///
/// # Safety
/// `path` must end in NUL, `old` must be its security descriptor, and `list` must point to a list.
unsafe fn set_on_directory_alone(path: PCWSTR, old: &Local, list: *const ACL) -> io::Result<()> {
    let (mut new, mut flags, mut revision) = (SECURITY_DESCRIPTOR::default(), 0, 0);
    // SAFETY: the caller vouches for the pointers, and the calls write only to those three.
    unsafe {
        check(GetSecurityDescriptorControl(old.0, &raw mut flags, &raw mut revision))?;
        check(InitializeSecurityDescriptor((&raw mut new).cast(), revision))?;
        check(SetSecurityDescriptorDacl((&raw mut new).cast(), TRUE, list, FALSE))?;
        // The directory must go on inheriting as it did. The system keeps that mark only on request.
        new.Control |= flags & (SE_DACL_PROTECTED | SE_DACL_AUTO_INHERITED);
        if flags & SE_DACL_AUTO_INHERITED != 0 {
            new.Control |= SE_DACL_AUTO_INHERIT_REQ;
        }
        check(SetFileSecurityW(path, DACL_SECURITY_INFORMATION, (&raw mut new).cast()))
    }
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

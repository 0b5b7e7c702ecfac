//! What this process's token says of it, and the identifiers that tokens are made of.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::{io, ptr};

use windows_sys::Win32::Security::{
    CopySid, CreateWellKnownSid, GetSidSubAuthority, GetTokenInformation, PSID,
    SECURITY_MAX_SID_SIZE, SID_AND_ATTRIBUTES, SetTokenInformation, TOKEN_ACCESS_MASK,
    TOKEN_ADJUST_DEFAULT, TOKEN_INFORMATION_CLASS, TOKEN_MANDATORY_LABEL, TOKEN_QUERY,
    TokenIntegrityLevel, TokenIsAppContainer, WELL_KNOWN_SID_TYPE, WinLowLabelSid,
};
use windows_sys::Win32::System::SystemServices::{SE_GROUP_INTEGRITY, SECURITY_MANDATORY_LOW_RID};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{check, own, size};

/// A security identifier, in a buffer that holds any.
#[derive(Debug, Clone, Default)]
pub(super) struct Sid([u32; SECURITY_MAX_SID_SIZE as usize / 4]);

impl Sid {
    pub(super) fn well_known(kind: WELL_KNOWN_SID_TYPE) -> io::Result<Self> {
        let (mut sid, mut length) = (Self::default(), SECURITY_MAX_SID_SIZE);
        // SAFETY: the call writes at most `length` bytes.
        check(unsafe {
            CreateWellKnownSid(kind, ptr::null_mut(), sid.raw_mut(), &raw mut length)
        })?;
        Ok(sid)
    }

    /// A capability that means nothing but where an access list names it.
    pub(super) fn capability(id: u64) -> Self {
        // `S-1-15-3-1024-` and eight numbers, the form of those that the system makes from a name.
        let (header, authority) = (u32::from_le_bytes([1, 10, 0, 0]), 15u32.to_be());
        let mut sid = Self::default();
        sid.0[..6].copy_from_slice(&[header, authority, 3, 1024, (id >> 32) as u32, id as u32]);
        sid
    }

    /// # Safety
    /// `source` must point to an identifier.
    pub(super) unsafe fn copy_of(source: PSID) -> io::Result<Self> {
        let mut sid = Self::default();
        // SAFETY: the call writes at most that many bytes.
        check(unsafe { CopySid(SECURITY_MAX_SID_SIZE, sid.raw_mut(), source) })?;
        Ok(sid)
    }

    pub(super) fn raw_mut(&mut self) -> PSID {
        self.0.as_mut_ptr().cast()
    }

    /// For calls that only read it.
    pub(super) fn raw(&self) -> PSID {
        self.0.as_ptr().cast_mut().cast()
    }
}

fn open(access: TOKEN_ACCESS_MASK) -> io::Result<OwnedHandle> {
    let mut token = ptr::null_mut();
    // SAFETY: the call makes a new handle.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), access, &raw mut token))
            .and_then(|()| own(token))
    }
}

/// `into` is integers, so that any bytes are valid in it.
fn ask<T: zerocopy::FromBytes>(class: TOKEN_INFORMATION_CLASS, into: &mut T) -> io::Result<()> {
    let (token, mut written) = (open(TOKEN_QUERY)?, 0);
    // SAFETY: the call writes no more than it is given.
    check(unsafe {
        GetTokenInformation(
            token.as_raw_handle(),
            class,
            ptr::from_mut(into).cast(),
            size::<T>(),
            &raw mut written,
        )
    })
}

pub(crate) fn is_in_container() -> io::Result<bool> {
    let mut answer = 0u32;
    ask(TokenIsAppContainer, &mut answer).map(|()| answer != 0)
}

pub(crate) fn has_low_integrity() -> io::Result<bool> {
    let mut buffer = [0usize; 32];
    ask(TokenIntegrityLevel, &mut buffer)?;
    // SAFETY: the buffer starts with a label, whose identifier lies behind it and ends in the level.
    let level = unsafe {
        *GetSidSubAuthority((*buffer.as_ptr().cast::<TOKEN_MANDATORY_LABEL>()).Label.Sid, 0)
    };
    Ok(level <= SECURITY_MANDATORY_LOW_RID.cast_unsigned())
}

pub(crate) fn lower_integrity() -> io::Result<()> {
    let (token, low) = (open(TOKEN_ADJUST_DEFAULT)?, Sid::well_known(WinLowLabelSid)?);
    let label = TOKEN_MANDATORY_LABEL {
        Label: SID_AND_ATTRIBUTES {
            Sid: low.raw(),
            Attributes: SE_GROUP_INTEGRITY.cast_unsigned(),
        },
    };
    // SAFETY: the call reads the label, and the identifier that it points to.
    check(unsafe {
        SetTokenInformation(
            token.as_raw_handle(),
            TokenIntegrityLevel,
            (&raw const label).cast(),
            size::<TOKEN_MANDATORY_LABEL>(),
        )
    })
}

#[test]
fn a_capability_is_an_identifier_of_the_systems_form() {
    use windows_sys::Win32::Security::Authorization::ConvertStringSidToSidW;
    use windows_sys::core::w;

    let mut parsed = ptr::null_mut();
    // SAFETY: the text ends in NUL, and on success the call makes an identifier.
    let parsed = unsafe {
        check(ConvertStringSidToSidW(w!("S-1-15-3-1024-7-9-0-0-0-0-0-0"), &raw mut parsed))
            .unwrap();
        Sid::copy_of(parsed).unwrap()
    };
    assert_eq!(Sid::capability(7 << 32 | 9).0, parsed.0);
}

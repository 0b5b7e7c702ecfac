//! The job that holds one child: it has the child's limits, and kills it when the parent ends.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::{io, ptr};

use windows_sys::Win32::System::JobObjects::{
    CreateJobObjectW, JOB_OBJECT_LIMIT_ACTIVE_PROCESS, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION as Settings, JOBOBJECTINFOCLASS,
    JobObjectBasicUIRestrictions as UI_LIMITS, JobObjectExtendedLimitInformation as SETTINGS,
    QueryInformationJobObject, SetInformationJobObject,
};

use super::{check, own, size};

/// The eight `JOB_OBJECT_UILIMIT_` flags that every version has: no clipboard, no global atoms, no other
/// process's windows, no other desktop, no change of settings and no logging off. They hold a process
/// that cannot have the win32k lockdown.
const NO_USER_INTERFACE: u32 = 0xff;

/// With these, a job also has room for no second process, and keeps it from the user's desktop.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// Bytes of committed memory.
    pub memory: u64,
}

impl Limits {
    fn settings(limits: Option<Self>) -> Settings {
        let mut settings = Settings::default();
        let basic = &mut settings.BasicLimitInformation;
        basic.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        if let Some(Self { memory }) = limits {
            basic.LimitFlags |= JOB_OBJECT_LIMIT_ACTIVE_PROCESS | JOB_OBJECT_LIMIT_PROCESS_MEMORY;
            basic.ActiveProcessLimit = 1;
            settings.ProcessMemoryLimit = memory.try_into().unwrap_or(usize::MAX);
        }
        settings
    }

    /// Whether this process is in a job with these limits, by the system's account.
    pub(crate) fn are_in_force(self) -> io::Result<bool> {
        let (wanted, mut found, mut ui_limits) =
            (Self::settings(Some(self)), Settings::default(), 0u32);
        // SAFETY: each class has that type, of which any bytes are valid.
        unsafe { ask(SETTINGS, &mut found).and_then(|()| ask(UI_LIMITS, &mut ui_limits)) }?;
        let (basic, flags) = (found.BasicLimitInformation, wanted.BasicLimitInformation.LimitFlags);
        Ok(basic.LimitFlags & flags == flags
            && ui_limits & NO_USER_INTERFACE == NO_USER_INTERFACE
            && basic.ActiveProcessLimit == 1
            && found.ProcessMemoryLimit <= wanted.ProcessMemoryLimit)
    }
}

pub(super) fn create(limits: Option<Limits>) -> io::Result<OwnedHandle> {
    // SAFETY: the call makes a new handle.
    let job = unsafe { own(CreateJobObjectW(ptr::null(), ptr::null())) }?;
    set(&job, SETTINGS, &Limits::settings(limits))?;
    if limits.is_some() {
        set(&job, UI_LIMITS, &NO_USER_INTERFACE)?;
    }
    Ok(job)
}

fn set<T>(job: &OwnedHandle, class: JOBOBJECTINFOCLASS, value: &T) -> io::Result<()> {
    // SAFETY: the call reads no more than it is given.
    check(unsafe {
        SetInformationJobObject(
            job.as_raw_handle(),
            class,
            ptr::from_ref(value).cast(),
            size::<T>(),
        )
    })
}

/// Asks about this process's job.
///
/// # Safety
/// Any bytes must be a valid `T`.
unsafe fn ask<T>(class: JOBOBJECTINFOCLASS, into: &mut T) -> io::Result<()> {
    let (own_job, into) = (ptr::null_mut(), ptr::from_mut(into).cast());
    // SAFETY: the call fills in no more than it is given.
    check(unsafe { QueryInformationJobObject(own_job, class, into, size::<T>(), ptr::null_mut()) })
}

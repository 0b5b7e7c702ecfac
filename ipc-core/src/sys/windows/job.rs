//! The job that holds one child: it has the child's limits, and kills it when the parent ends.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::{io, ptr};

use windows_sys::Win32::System::JobObjects::{
    CreateJobObjectW, JOB_OBJECT_LIMIT_ACTIVE_PROCESS, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION as Settings,
    JobObjectExtendedLimitInformation as SETTINGS, QueryInformationJobObject,
    SetInformationJobObject,
};

use super::{check, own, size};

/// With these, a job also has room for no second process.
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
        let (wanted, mut found) = (Self::settings(Some(self)), Settings::default());
        // SAFETY: null stands for this process's job, and the call fills in no more than it is given.
        check(unsafe {
            QueryInformationJobObject(
                ptr::null_mut(),
                SETTINGS,
                (&raw mut found).cast(),
                size::<Settings>(),
                ptr::null_mut(),
            )
        })?;
        let (basic, flags) = (found.BasicLimitInformation, wanted.BasicLimitInformation.LimitFlags);
        Ok(basic.LimitFlags & flags == flags
            && basic.ActiveProcessLimit == 1
            && found.ProcessMemoryLimit <= wanted.ProcessMemoryLimit)
    }
}

pub(super) fn create(limits: Option<Limits>) -> io::Result<OwnedHandle> {
    let settings = Limits::settings(limits);
    // SAFETY: the first call makes a new handle, and the second reads settings of that size.
    unsafe {
        let job = own(CreateJobObjectW(ptr::null(), ptr::null()))?;
        check(SetInformationJobObject(
            job.as_raw_handle(),
            SETTINGS,
            (&raw const settings).cast(),
            size::<Settings>(),
        ))?;
        Ok(job)
    }
}

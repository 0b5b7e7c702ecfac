//! The policies with which a process gives up parts of the system, for good.

use std::io;

use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessMitigationPolicy, PROCESS_MITIGATION_POLICY,
    ProcessChildProcessPolicy, ProcessDynamicCodePolicy, ProcessExtensionPointDisablePolicy,
    ProcessSystemCallDisablePolicy, SetProcessMitigationPolicy,
};
use windows_sys::core::w;

use super::check;

/// Each policy is a word of flags, the lowest of which turns it on.
const ON: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mitigation {
    pub name: &'static str,
    policy: PROCESS_MITIGATION_POLICY,
}

impl Mitigation {
    pub(crate) const NO_DYNAMIC_CODE: Self =
        Self { name: "no dynamic code", policy: ProcessDynamicCodePolicy };

    const NO_WIN32K: Self =
        Self { name: "win32k lockdown", policy: ProcessSystemCallDisablePolicy };

    pub(crate) const ALL: [Self; 4] = [
        Self::NO_DYNAMIC_CODE,
        Self { name: "no child processes", policy: ProcessChildProcessPolicy },
        Self { name: "no extension points", policy: ProcessExtensionPointDisablePolicy },
        Self::NO_WIN32K,
    ];

    /// What keeps this process from turning it on, if that is known.
    pub(crate) fn obstacle(self) -> Option<&'static str> {
        // SAFETY: the name ends in NUL.
        let has_user32 = || !unsafe { GetModuleHandleW(w!("user32.dll")) }.is_null();
        (self == Self::NO_WIN32K && has_user32()).then_some(
            "the program has loaded user32.dll; delay-load what needs that, or name a program \
             without it with `Spawner::executable`",
        )
    }

    pub(crate) fn turn_on(self) -> io::Result<()> {
        // SAFETY: the call reads one word.
        check(unsafe {
            SetProcessMitigationPolicy(
                self.policy,
                std::ptr::from_ref(&ON).cast(),
                size_of::<u32>(),
            )
        })
    }

    /// By the system's account.
    pub(crate) fn is_on(self) -> bool {
        let mut flags = 0u32;
        // SAFETY: the call writes at most one word.
        unsafe {
            GetProcessMitigationPolicy(
                GetCurrentProcess(),
                self.policy,
                (&raw mut flags).cast(),
                size_of::<u32>(),
            )
        };
        flags & ON != 0
    }
}

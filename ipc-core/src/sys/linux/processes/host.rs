//! What this kernel can do, as far as that must be known before it is tried.

use std::ptr;
use std::sync::LazyLock;

use nix::libc;
use nix::sys::utsname::uname;

/// The version of Landlock's interface, or zero where there is none.
pub(crate) fn landlock_version() -> u32 {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads nothing.
    let version = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, ASK_FOR_VERSION)
    };
    u32::try_from(version).unwrap_or(0)
}

/// The first call asks the kernel, which a zygote's children may not.
pub(crate) fn is_at_least(major: u32, minor: u32) -> bool {
    static VERSION: LazyLock<Vec<u32>> = LazyLock::new(|| {
        let release =
            uname().map(|it| it.release().to_string_lossy().into_owned()).unwrap_or_default();
        let numbers = release.split(|character: char| !character.is_ascii_digit());
        numbers.map_while(|number| number.parse().ok()).collect()
    });
    VERSION[..] >= [major, minor][..]
}

//! The system calls on paths, for a child that has a view. The view decides which paths.

use nix::libc::*;

use super::allowlist::{OPEN, calls, legacy};
use super::filter::Test::Masked;
use super::filter::{Rules, Test, Verdict, without};
use super::plan::{Files, Footing, Plan};
use crate::sandbox::policy::Grant;

/// The kernel's `O_ACCMODE`. musl's also has `O_PATH` in it.
pub(crate) const ACCESS_MODE: i32 = O_WRONLY | O_RDWR;

/// The flags with which an open makes a file, and so heeds its mode.
pub(crate) const CREATING: i32 = O_CREAT | (O_TMPFILE & !O_DIRECTORY);

/// No file may gain these bits.
pub(crate) const SET_ID: u32 = S_ISUID | S_ISGID;

/// The version of Landlock from which it governs truncation.
pub(super) const GOVERNS_TRUNCATION: u32 = 3;

/// The calls that open a path, each with the position of its flags. The mode follows them.
pub(super) fn opens() -> impl Iterator<Item = (c_long, u8)> {
    legacy![SYS_open].iter().map(|&call| (call, 1)).chain([(SYS_openat, 2)])
}

fn looks() -> Vec<c_long> {
    let modern = [SYS_newfstatat, SYS_statx, SYS_readlinkat, SYS_faccessat, SYS_faccessat2];
    [&modern[..], legacy![SYS_stat, SYS_lstat, SYS_readlink, SYS_access], &[SYS_getcwd]].concat()
}

/// The calls that add a name to a directory or take one away, but for opens and `mknod`.
pub(super) fn changes() -> Vec<c_long> {
    let modern: &[c_long] = calls!(mkdirat unlinkat renameat renameat2 linkat symlinkat);
    [modern, legacy![SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link, SYS_symlink]].concat()
}

/// The calls that set a mode, an owner or a time. Landlock does not govern them, and a descriptor
/// that was handed in leads to the host's own mount. So none ever runs in a child.
pub(super) fn attributes() -> Vec<c_long> {
    let modern: &[c_long] = calls!(fchmod fchmodat fchmodat2 fchown fchownat utimensat);
    let old = legacy![SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat];
    [modern, old].concat()
}

/// Landlock does not govern these either.
pub(super) const EXTENDED_ATTRIBUTES: &[c_long] = calls!(
    setxattr lsetxattr fsetxattr setxattrat
    removexattr lremovexattr fremovexattr removexattrat file_setattr
);

pub(super) fn granted(rules: &mut Rules, plan: &Plan, footing: Footing) {
    if footing.files == Files::None {
        return no_files(rules);
    }
    reading(rules, plan);
    if plan.may_write() {
        writing(rules, plan, footing);
    }
    if plan.has_software() {
        looking_closer(rules, footing);
    }
    // Through `/proc/self/fd`, such an open keeps a memfd alive in a way that the warden cannot see.
    for (call, flags) in opens().filter(|_| plan.is_program() && footing.has_listener) {
        rules.add(Verdict::Ask, call, &[Masked(flags, O_PATH | O_NOFOLLOW | O_DIRECTORY, O_PATH)]);
    }
}

/// Under the minimal policy, a role has only the one that its C library uses.
fn opens_of(plan: &Plan) -> impl Iterator<Item = (c_long, u8)> {
    let has_all = plan.is_program() || plan.policy.has(Grant::Conveniences);
    opens().filter(move |&(call, _)| has_all || [SYS_openat, OPEN as c_long].contains(&call))
}

fn reading(rules: &mut Rules, plan: &Plan) {
    for (call, flags) in opens_of(plan) {
        rules.allow_if(call, &[without(flags, ACCESS_MODE | O_CREAT | O_TRUNC)]);
        rules.refuse(&[call], EACCES);
    }
    rules.allow(&looks());
    rules.allow(&[SYS_getdents64]);
    if plan.is_program() || plan.policy.has(Grant::Conveniences) {
        // SQLite asks whether it runs as root.
        rules.allow(&[SYS_chdir, SYS_fchdir, SYS_geteuid]);
    }
}

fn writing(rules: &mut Rules, plan: &Plan, footing: Footing) {
    let plain_mode = |position| without(position, SET_ID.cast_signed());
    for (call, flags) in opens_of(plan) {
        // Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty a file that may only be read. And
        // it checks nothing for the fourth access mode, which neither reads nor writes.
        for (bits, access) in [(O_TRUNC, O_RDONLY), (0, O_WRONLY), (0, O_RDWR)] {
            rules.allow_if(call, &[Masked(flags, ACCESS_MODE | bits | CREATING, access)]);
            rules.allow_if(
                call,
                &[Masked(flags, ACCESS_MODE | bits, access), plain_mode(flags + 1)],
            );
        }
    }
    if plan.is_program() || plan.policy.has(Grant::Conveniences) {
        legacy![SYS_creat].iter().for_each(|&call| rules.allow_if(call, &[plain_mode(1)]));
        rules.refuse(legacy![SYS_creat], EACCES);
    }
    rules.allow(&changes());
    rules.allow(&[SYS_flock, SYS_fallocate]);
    for (call, mode) in legacy![SYS_mknod].iter().map(|&call| (call, 1)).chain([(SYS_mknodat, 2)]) {
        if plan.has_software() && footing.files != Files::Answered {
            rules.allow_if(call, &[Masked(mode, (S_IFMT | SET_ID) as i32, S_IFIFO as i32)]);
        }
        rules.refuse(&[call], EPERM);
    }
    if footing.landlock >= GOVERNS_TRUNCATION || footing.files == Files::Answered {
        rules.allow(&[SYS_truncate]);
    }
    if footing.has_listener {
        rules.ask(&attributes());
    }
    rules.refuse(&[&attributes()[..], &[SYS_truncate]].concat(), EPERM);
    rules.refuse(EXTENDED_ATTRIBUTES, EOPNOTSUPP);
}

/// What ordinary software also asks about files. Landlock governs none of it.
fn looking_closer(rules: &mut Rules, footing: Footing) {
    let extended = [SYS_getxattr, SYS_lgetxattr, SYS_listxattr, SYS_llistxattr];
    let watches =
        [&[SYS_inotify_init1, SYS_inotify_add_watch][..], legacy![SYS_inotify_init]].concat();
    if footing.files == Files::Mounted {
        rules.allow(&[&extended[..], &watches, &[SYS_inotify_rm_watch]].concat());
    }
    rules.allow(&[SYS_statfs, SYS_fgetxattr, SYS_flistxattr]);
    rules.allow(legacy![SYS_getdents]);
    rules.refuse(&extended, EOPNOTSUPP);
    rules.refuse(&watches, ENOSYS);
    // A filter cannot read the flags of `openat2`. Callers fall back to older calls.
    rules.refuse(calls!(openat2 getxattrat listxattrat file_getattr), ENOSYS);
}

/// Makes every path look absent. The `stat` of a held file is trapped, for the SIGSYS handler.
fn no_files(rules: &mut Rules) {
    for call in looks().into_iter().chain(opens().map(|(call, _)| call)) {
        let case: &[Test] = match call {
            nix::libc::SYS_newfstatat => &[without(3, AT_EMPTY_PATH)],
            nix::libc::SYS_statx => &[without(2, AT_EMPTY_PATH)],
            _ => &[],
        };
        rules.refuse_if(call, case, ENOENT);
    }
    let rest = [SYS_chdir, SYS_fchdir, SYS_statfs, SYS_getdents64, SYS_mknodat, SYS_truncate];
    let changes =
        [&changes()[..], &attributes(), &rest[..], EXTENDED_ATTRIBUTES, legacy![SYS_creat]];
    rules.refuse(&changes.concat(), EACCES);
}

/// Has the warden make each call on a path that would otherwise run.
pub(super) fn leave_to_the_warden(rules: &mut Rules) {
    let rest = [SYS_chdir, SYS_fchdir, SYS_statfs, SYS_truncate];
    let calls = [&looks()[..], &changes(), &rest[..], legacy![SYS_creat]].concat();
    for call in calls.into_iter().chain(opens().map(|(call, _)| call)) {
        rules.replace(call, Verdict::Allow, Verdict::Ask);
    }
}

//! The calls that a tolerant policy answers with an error, where the baseline kills.
//!
//! A refused call never runs, so refusing is as safe as killing. The calls that still kill are
//! those that no honest library tries speculatively: starting programs, opening sockets, mapping
//! executable memory and reaching other processes.

use nix::libc::*;

use super::allowlist::{NEW_THREAD, ORDINARY_IOCTL, RENAMEAT, USUAL_OPENS, legacy, unusual_opens};
use super::filter::{Rules, without};
use crate::sandbox::policy::Grant;
use crate::sandbox::{Policy, Syscall};

// What `libc` lacks for some targets.
const FADVISE: c_long = Syscall::fadvise64 as c_long;
const GETRLIMIT: c_long = Syscall::getrlimit as c_long;

pub(super) fn harmless_calls(rules: &mut Rules, policy: &Policy) {
    if !policy.has_paths() {
        absent_files(rules, policy.has(Grant::Threads));
    }
    refused_changes(rules);
    no_answers(rules);
    // A pipe reaches nothing that a socket pair does not. std needs one to get as far as the
    // `clone` for a program, which then kills.
    rules.allow(&[SYS_pipe2]);
    // Rayon takes this error to mean that it should work on the calling thread.
    rules.refuse_if(SYS_clone, &[NEW_THREAD], ENOSYS);
    rules.refuse(&[SYS_clone3], ENOSYS);
    rules.refuse_if(SYS_ioctl, &ORDINARY_IOCTL, ENOTTY);
    rules.refuse_if(SYS_mmap, &[without(2, PROT_EXEC)], ENOMEM);
    rules.refuse(&[SYS_fcntl, SYS_prctl], EINVAL);
}

/// Makes every path look absent. Other uses of `openat`, `newfstatat` and `statx` are trapped, for
/// the SIGSYS handler to answer.
fn absent_files(rules: &mut Rules, has_threads: bool) {
    // A thread may have blocked SIGSYS, and a trap would then kill it.
    if has_threads {
        for &(open, flags) in USUAL_OPENS {
            rules.refuse_if(open, &[without(flags, O_ACCMODE | O_CREAT)], ENOENT);
        }
    }
    rules.refuse_if(SYS_newfstatat, &[without(3, AT_EMPTY_PATH)], ENOENT);
    rules.refuse_if(SYS_statx, &[without(2, AT_EMPTY_PATH)], ENOENT);
    rules.refuse(&[SYS_readlinkat, SYS_faccessat, SYS_faccessat2], ENOENT);
    rules.refuse(legacy![SYS_stat, SYS_lstat, SYS_readlink, SYS_access], ENOENT);
}

fn refused_changes(rules: &mut Rules) {
    let groups: [&[c_long]; 7] = [
        &[SYS_mkdirat, SYS_unlinkat, RENAMEAT, SYS_renameat2, SYS_linkat, SYS_symlinkat],
        &[SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_truncate],
        &[SYS_chdir, SYS_fchdir, SYS_statfs, SYS_getdents64, SYS_umask, SYS_mknodat],
        &[SYS_mlock, SYS_mlock2, SYS_munlock, SYS_mlockall, SYS_munlockall],
        legacy![SYS_creat, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link],
        legacy![SYS_symlink, SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes],
        &[SYS_setpriority, SYS_sched_setaffinity, SYS_sched_setscheduler],
    ];
    rules.refuse(&groups.concat(), EACCES);
    rules.refuse(unusual_opens(), EACCES);
}

/// Fails these calls with `ENOSYS`, as a kernel that lacks them would.
fn no_answers(rules: &mut Rules) {
    let groups: [&[c_long]; 10] = [
        &[SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid],
        &[SYS_getgroups, SYS_getppid, SYS_getpgid, SYS_getsid, SYS_capget],
        &[SYS_uname, SYS_getrusage, SYS_times, SYS_prlimit64, GETRLIMIT],
        &[SYS_sched_getaffinity, SYS_getcpu, SYS_getpriority, SYS_sched_getscheduler],
        &[SYS_sched_getparam, SYS_sched_get_priority_min, SYS_sched_get_priority_max],
        &[SYS_get_mempolicy, SYS_set_mempolicy, SYS_mbind, SYS_membarrier, SYS_mincore, SYS_msync],
        &[SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_flistxattr],
        &[SYS_openat2, SYS_fallocate, FADVISE, SYS_readahead, SYS_inotify_init1],
        &[SYS_dup3, SYS_setitimer, SYS_getitimer, SYS_timer_create],
        legacy![SYS_dup2, SYS_pipe, SYS_getpgrp, SYS_alarm, SYS_arch_prctl, SYS_time],
    ];
    rules.refuse(&groups.concat(), ENOSYS);
}

//! The system calls that a whole program needs beyond a role's: to be loaded, and to have children.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::libc::*;
use nix::unistd::{AccessFlags, access};

use super::allowlist::{calls, legacy};
use super::filter::Rules;
use super::filter::Test::{Is, Masked};
use super::plan::{Footing, Plan};
use crate::sandbox::policy::Grant;

/// Bytes of a script's first line that the kernel reads.
const MAX_SHEBANG: u64 = 256;

/// What an ELF header calls this architecture.
const MACHINE: u16 = if cfg!(target_arch = "x86_64") { EM_X86_64 } else { EM_AARCH64 };

/// The version of Landlock from which it keeps signals inside the sandbox.
const SCOPES_SIGNALS: u32 = 6;

pub(super) fn granted(rules: &mut Rules, plan: &Plan, footing: Footing) {
    loading(rules);
    housekeeping(rules);
    if plan.policy.has(Grant::ChildProcesses) {
        children(rules);
    }
    let signals = [SYS_kill, SYS_tgkill, SYS_tkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];
    if footing.has_own_processes || footing.landlock >= SCOPES_SIGNALS {
        rules.allow(&signals);
    }
    rules.refuse(&signals, EPERM);
}

/// The calls that load a program. `execve` stays allowed: the new program has the same sandbox, and
/// wrapper scripts need it.
fn loading(rules: &mut Rules) {
    rules.allow(&[SYS_execve, SYS_execveat, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq]);
    rules.allow(legacy![SYS_arch_prctl]);
    rules.allow_if(SYS_prlimit64, &[Is(0, 0)]);
    // A filter cannot read the flags of `clone3`. Without it, glibc falls back to `clone`.
    rules.refuse(&[SYS_clone3], ENOSYS);
}

/// Calls that affect only the program itself, or tell it no more than who and where it is.
fn housekeeping(rules: &mut Rules) {
    rules.allow(calls!(rt_sigaction rt_sigprocmask rt_sigsuspend rt_sigtimedwait));
    rules.allow(calls!(rt_sigpending setitimer getitimer timer_create timer_settime));
    rules.allow(calls!(timer_delete dup3 pipe2 close_range pselect6 umask));
    rules.allow(calls!(getuid geteuid getgid getegid getresuid getresgid));
    rules.allow(calls!(getgroups getppid getpgid uname sched_getaffinity));
    rules.allow(calls!(getrusage times getrlimit wait4 waitid));
    rules.allow(legacy![SYS_dup2, SYS_pipe, SYS_select, SYS_alarm, SYS_pause]);
    rules.allow(legacy![SYS_getpgrp, SYS_time]);
    rules.allow(calls!(msync setsid setpgid getsid fadvise64));
    rules.allow_values(SYS_fcntl, 1, &[F_SETFD, F_SETFL]);
    rules.allow_values(SYS_ioctl, 1, &[FIOCLEX as i32, FIONCLEX as i32, FIONREAD as i32]);
    rules.allow_values(SYS_prctl, 0, &[PR_SET_NAME, PR_GET_NAME]);
    // V8 asks for a protection key as it starts.
    rules.refuse(&[SYS_pkey_alloc], ENOSYS);
}

/// No child can get a namespace, or another parent.
fn children(rules: &mut Rules) {
    let bookkeeping = CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CLONE_PIDFD;
    for kind in [0, CLONE_VFORK | CLONE_VM] {
        rules.allow_if(SYS_clone, &[Masked(0, !bookkeeping, kind | SIGCHLD)]);
    }
    rules.allow(legacy![SYS_fork, SYS_vfork]);
    // Code that tries these falls back to `wait4`.
    rules.refuse(&[SYS_pidfd_open, SYS_pidfd_send_signal], ENOSYS);
}

/// The interpreter in the `#!` line of `script`, if the file is a script.
///
/// The script chooses it, and may then read it. So it must be a file that the kernel will run in the
/// script's place: with any other, the C library would hand the script to a shell.
pub(crate) fn interpreter(script: &Path) -> Option<PathBuf> {
    let start = start_of(script)?;
    let line = &start.strip_prefix(b"#!")?[..start.iter().position(|&byte| byte == b'\n')? - 2];
    let name = line.split(|byte| b" \t".contains(byte)).find(|name| !name.is_empty())?;
    let path = Path::new(OsStr::from_bytes(name));
    let is_runnable = path.is_absolute() && access(path, AccessFlags::X_OK).is_ok();
    let header = start_of(is_runnable.then_some(path)?)?;
    let machine = header.strip_prefix(b"\x7fELF").and(header.get(18..20))?;
    (machine == MACHINE.to_ne_bytes()).then(|| path.into())
}

fn start_of(file: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    let file = File::open(file.is_file().then_some(file)?).ok()?;
    file.take(MAX_SHEBANG).read_to_end(&mut start).ok().map(|_| start)
}

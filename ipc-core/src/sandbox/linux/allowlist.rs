//! The system calls that every policy has, and those behind its simple grants.

use nix::libc::*;
use nix::sched::CloneFlags;
use nix::unistd::Pid;

use super::filter::Test::{Is, IsNot, Masked, Null};
use super::filter::{Rules, Test, Verdict, without};
use super::plan::{Files, Footing, Plan};
use crate::sandbox::policy::Grant;
use crate::sandbox::{Policy, Syscall};

// What `libc` lacks for some targets. The requests are the same on both architectures.
const CLONE_DETACHED: i32 = 0x40_0000;
const SET_OWNER: i32 = 0x8901; // FIOSETOWN
const SET_OWNING_GROUP: i32 = 0x8902; // SIOCSPGRP

/// The call with which the C library opens a path.
#[cfg(all(target_arch = "x86_64", target_env = "musl"))]
pub(crate) const OPEN: Syscall = Syscall::open;
#[cfg(not(all(target_arch = "x86_64", target_env = "musl")))]
pub(crate) const OPEN: Syscall = Syscall::openat;

/// The call with which std asks about a path.
#[cfg(all(target_arch = "x86_64", target_env = "musl"))]
pub(crate) const STAT: Syscall = Syscall::stat;
#[cfg(all(not(target_arch = "x86_64"), target_env = "musl"))]
pub(crate) const STAT: Syscall = Syscall::fstatat;
#[cfg(not(target_env = "musl"))]
pub(crate) const STAT: Syscall = Syscall::statx;

/// The numbers of these calls, some of which `libc` lacks for some targets.
macro_rules! calls {
    ($($call:ident)*) => { &[$(crate::sandbox::Syscall::$call as c_long),*] };
}
pub(super) use calls;

/// Calls that aarch64 has only in their newer forms.
macro_rules! legacy {
    ($($call:ident),*) => {{
        #[cfg(target_arch = "x86_64")]
        let calls: &[c_long] = &[$($call),*];
        #[cfg(not(target_arch = "x86_64"))]
        let calls: &[c_long] = &[];
        calls
    }};
}
pub(super) use legacy;

pub(super) fn granted(plan: &Plan, footing: Footing) -> Rules {
    // musl makes some other calls than glibc. A role has ours, and a program may have either.
    let may_be_musl = cfg!(target_env = "musl") || plan.is_program();
    let (mut rules, has) = (Rules::default(), |grant| plan.policy.has(grant));
    held_descriptors(&mut rules, may_be_musl);
    links(&mut rules, footing);
    memory(&mut rules, has(Grant::ExecutableMemory) || plan.is_program());
    scheduling_and_time(&mut rules);
    signals(&mut rules, footing.own_pid, may_be_musl);
    if has(Grant::Conveniences) {
        conveniences(&mut rules);
    }
    if has(Grant::Threads) {
        threads(&mut rules, may_be_musl);
    }
    if has(Grant::AsyncRuntime) {
        async_runtime(&mut rules);
    }
    for grant in &plan.policy.grants {
        match *grant {
            Grant::AnyIoctl => rules.allow_if(SYS_ioctl, &ORDINARY_IOCTL),
            Grant::Ioctl(request) => rules.allow_values(SYS_ioctl, 1, &[request.cast_signed()]),
            _ => {}
        }
    }
    rules
}

/// Children inherit this filter under their own, so it must let through all that theirs do.
pub(super) fn for_zygote(plans: &[Plan], footing: Footing) -> Rules {
    let mut rules = Rules::default();
    for plan in plans.iter().chain([&Plan::for_role(Policy::minimal())]) {
        rules.make_way_for(plan.rules(footing));
    }
    rules.allow_values(SYS_clone, 0, &[zygote_clone_flags(footing).bits() | SIGCHLD]);
    rules.refuse(&[SYS_clone3], ENOSYS);
    // What a child does between the fork and its own filter.
    rules.allow(&[SYS_seccomp, SYS_capset, SYS_setsid, SYS_dup3]);
    rules.allow(legacy![SYS_dup2]);
    rules.allow_values(SYS_prlimit64, 0, &[0]);
    rules.allow_values(
        SYS_prctl,
        0,
        &[PR_SET_NAME, PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_NO_NEW_PRIVS],
    );
    if footing.files == Files::Mounted {
        rules.allow(&[SYS_mount, SYS_open_tree, SYS_move_mount, SYS_mount_setattr, SYS_chroot]);
        rules.allow(&[SYS_landlock_create_ruleset, SYS_landlock_add_rule]);
        rules.allow(&[SYS_landlock_restrict_self, SYS_openat2, SYS_fchmodat]);
        rules.allow(legacy![SYS_chmod]);
    }
    rules
}

/// With `CLONE_PARENT` a child is the broker's, which reaps it, and it outlives the zygote.
pub(crate) fn zygote_clone_flags(footing: Footing) -> CloneFlags {
    let mut flags = CloneFlags::CLONE_PARENT;
    flags.set(CloneFlags::CLONE_NEWPID, footing.has_own_processes);
    flags.set(CloneFlags::CLONE_NEWNS, footing.files == Files::Mounted);
    flags
}

fn held_descriptors(rules: &mut Rules, may_be_musl: bool) {
    rules.allow(&[SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2]);
    rules.allow(&[SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2]);
    rules.allow(&[
        SYS_lseek,
        SYS_ftruncate,
        SYS_fsync,
        SYS_fdatasync,
        SYS_close,
        SYS_fstat,
        SYS_fstatfs,
    ]);
    rules.allow(&[SYS_accept4, SYS_getsockname, SYS_getpeername, SYS_shutdown]);
    rules.allow_values(SYS_getsockopt, 1, &[SOL_SOCKET]);
    rules.allow_values(SYS_fcntl, 1, &[F_GETFD, F_GETFL, F_GET_SEALS, F_ADD_SEALS]);
    rules.allow_if(SYS_fcntl, &[Is(1, F_SETFD), Is(2, FD_CLOEXEC)]);
    // Out-of-band data on Unix sockets is rarely used, and has had exploitable bugs.
    rules.allow_if(SYS_sendmsg, &[without(2, MSG_OOB | MSG_FASTOPEN)]);
    rules.allow_if(SYS_sendto, &[without(3, MSG_OOB), Null(4)]);
    rules.allow_if(SYS_recvmsg, &[without(2, MSG_OOB)]);
    rules.allow_if(SYS_recvfrom, &[without(3, MSG_OOB)]);
    // `io::copy` falls back to plain reads and writes when these three fail. `is_terminal` takes
    // `ENOTTY` from the `ioctl` below to mean "not a terminal".
    rules.refuse(&[SYS_copy_file_range, SYS_sendfile, SYS_splice], ENOSYS);
    for request in [TCGETS, TCGETS2].into_iter().chain(may_be_musl.then_some(TIOCGWINSZ)) {
        rules.refuse_if(SYS_ioctl, &[Is(1, request as i32)], ENOTTY);
    }
}

/// What std and libc ordinarily do with held descriptors and with memory.
fn conveniences(rules: &mut Rules) {
    rules.allow_values(SYS_fcntl, 1, &[F_DUPFD, F_DUPFD_CLOEXEC]);
    rules.allow_values(SYS_ioctl, 1, &[FIONBIO as i32]);
    for (level, name) in
        [(SOL_SOCKET, SO_RCVTIMEO), (SOL_SOCKET, SO_SNDTIMEO), (IPPROTO_TCP, TCP_NODELAY)]
    {
        rules.allow_if(SYS_setsockopt, &[Is(1, level), Is(2, name)]);
    }
    rules.allow_if(SYS_getsockopt, &[Is(1, IPPROTO_TCP), Is(2, TCP_NODELAY)]);
    let locks = [F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW];
    rules.allow_values(SYS_fcntl, 1, &locks);
    rules.allow(&[SYS_dup, SYS_flock]);
    // Before glibc 2.37, `qsort` asks for the size of memory, and does not check for an error.
    rules.allow(&[SYS_sysinfo]);
    // Allocators label their mappings, where they can.
    rules.refuse_if(SYS_prctl, &[Is(0, PR_SET_VMA)], EINVAL);
    // std asks for the working directory when it formats a backtrace.
    rules.refuse(&[SYS_getcwd], ENOENT);
}

/// What this library needs to make links and shared memory, and to wait on them.
fn links(rules: &mut Rules, footing: Footing) {
    // A datagram socket could send to any address, so only streams are made.
    rules.allow_if(SYS_socketpair, &[Is(0, AF_UNIX), Masked(1, SOCKET_TYPE, SOCK_STREAM)]);
    // The warden makes each memfd, so that it can count what is in it.
    let verdict = if footing.has_listener { Verdict::Ask } else { Verdict::Allow };
    rules.add(verdict, SYS_memfd_create, &[without(1, MFD_HUGETLB.cast_signed())]);
    // The limit on descriptors also bounds sending them, so it is set after the listener has gone.
    rules.allow_if(SYS_prlimit64, &[Is(0, 0), Is(1, RLIMIT_NOFILE as i32)]);
    rules.allow(&[SYS_eventfd2, SYS_ppoll, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait]);
    rules.allow(legacy![SYS_poll, SYS_epoll_wait]);
}

/// The bits of a socket's type that are not flags.
pub(super) const SOCKET_TYPE: i32 = !(SOCK_CLOEXEC | SOCK_NONBLOCK);

fn memory(rules: &mut Rules, may_execute: bool) {
    let forbidden = PROT_GROWSDOWN | PROT_GROWSUP | if may_execute { 0 } else { PROT_EXEC };
    // RLIMIT_DATA counts neither stacks nor shared anonymous memory.
    for either in [MAP_SHARED, MAP_ANONYMOUS] {
        rules.allow_if(
            SYS_mmap,
            &[without(2, forbidden), without(3, either | MAP_GROWSDOWN | MAP_HUGETLB)],
        );
    }
    rules.allow_if(SYS_mprotect, &[without(2, forbidden)]);
    rules.allow(&[SYS_brk, SYS_munmap, SYS_mremap]);
    rules.allow_values(SYS_madvise, 2, &[MADV_DONTNEED, MADV_FREE]);
    // Allocators carry on when any other advice fails.
    rules.refuse(&[SYS_madvise], EINVAL);
}

/// Leaves out the priority-inheriting futexes, a well-known source of kernel bugs.
fn futexes(rules: &mut Rules, required: i32) {
    for operation in [FUTEX_WAIT, FUTEX_WAKE, FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET] {
        rules.allow_if(SYS_futex, &[Masked(1, FUTEX_CMD_MASK | required, operation | required)]);
    }
}

fn scheduling_and_time(rules: &mut Rules) {
    // A shared futex on a page of the executable would be a channel to every other role.
    futexes(rules, FUTEX_PRIVATE_FLAG);
    rules.allow(&[
        SYS_clock_gettime,
        SYS_clock_getres,
        SYS_gettimeofday,
        SYS_clock_nanosleep,
        SYS_nanosleep,
    ]);
    rules.allow(&[
        SYS_sched_yield,
        SYS_getrandom,
        SYS_getpid,
        SYS_gettid,
        SYS_exit,
        SYS_exit_group,
    ]);
}

fn signals(rules: &mut Rules, own_pid: Option<Pid>, may_be_musl: bool) {
    // With a SIGSYS handler of its own, a role could survive a blocked call and try another.
    rules.allow_if(SYS_rt_sigaction, &[IsNot(0, SIGSYS)]);
    // glibc blocks every signal around `clone`, so a role that started a thread would die without
    // a report. The SIGSYS handler does the blocking instead, and spares its own signal.
    rules.allow_if(SYS_rt_sigprocmask, &[IsNot(0, SIG_BLOCK)]);
    rules.allow_if(SYS_rt_sigprocmask, &[Null(1)]);
    rules.allow(&[SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall]);
    allow_on_self(rules, SYS_tgkill, own_pid);
    allow_on_self(rules, SYS_kill, own_pid);
    // musl's `raise` uses `tkill`, which takes only a thread ID. The only thread ID that the filter
    // knows to belong to this process is the main thread's.
    if may_be_musl {
        allow_on_self(rules, SYS_tkill, own_pid);
        rules.refuse(&[SYS_tkill], EPERM);
    }
}

fn allow_on_self(rules: &mut Rules, call: c_long, own_pid: Option<Pid>) {
    rules.allow_if(call, own_pid.map(|pid| Is(0, pid.as_raw())).as_slice());
}

/// The flags of a `clone` that starts a thread, and nothing else.
const NEW_THREAD: Test = {
    let thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    let bookkeeping = CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    // musl sets `CLONE_DETACHED`, which the kernel ignores.
    Masked(0, !(bookkeeping | CLONE_DETACHED), thread)
};

fn threads(rules: &mut Rules, may_be_musl: bool) {
    rules.allow_if(SYS_clone, &[NEW_THREAD]);
    // A filter cannot read the flags of `clone3`. Without it, glibc falls back to `clone`.
    rules.refuse(&[SYS_clone3], ENOSYS);
    rules.allow(&[SYS_set_robust_list, SYS_rseq, SYS_sched_getaffinity, SYS_rt_sigprocmask]);
    rules.allow_values(SYS_prctl, 0, &[PR_SET_NAME, PR_GET_NAME]);
    // Joining a thread waits on a shared futex, so those are allowed too.
    futexes(rules, 0);
    if may_be_musl {
        rules.allow_if(SYS_futex, &[Masked(1, FUTEX_CMD_MASK, FUTEX_REQUEUE)]);
        rules.refuse(&[SYS_membarrier], ENOSYS);
    }
    rules.refuse(&[SYS_openat, OPEN as c_long], EACCES);
    rules.refuse(&[SYS_readlinkat, SYS_faccessat, SYS_faccessat2], EACCES);
    rules.refuse(legacy![SYS_stat, SYS_lstat, SYS_readlink, SYS_access], EACCES);
    rules.refuse_if(SYS_newfstatat, &[without(3, AT_EMPTY_PATH)], EACCES);
    rules.refuse_if(SYS_statx, &[without(2, AT_EMPTY_PATH)], EACCES);
}

fn async_runtime(rules: &mut Rules) {
    rules.allow_values(SYS_fcntl, 1, &[F_DUPFD_CLOEXEC, F_SETFL]);
    rules.allow_values(SYS_ioctl, 1, &[FIONBIO as i32]);
    rules.allow(&[SYS_pipe2, SYS_timerfd_create, SYS_timerfd_settime]);
}

/// Matches every `ioctl` but four: two inject input into a terminal, and two direct a socket's
/// SIGIO at another process.
pub(super) const ORDINARY_IOCTL: [Test; 4] = [
    IsNot(1, TIOCSTI as i32),
    IsNot(1, TIOCLINUX as i32),
    IsNot(1, SET_OWNER),
    IsNot(1, SET_OWNING_GROUP),
];

/// What a broker never needs, and an attacker inside it would.
///
/// Landlock lets a process reach into its own descendants alone, which the warden must.
pub(super) fn denied_to_broker(has_landlock: bool) -> Rules {
    let groups: [&[c_long]; 7] = [
        &[SYS_ptrace],
        calls!(init_module finit_module delete_module kexec_load kexec_file_load),
        &[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd],
        &[SYS_add_key, SYS_request_key, SYS_keyctl],
        &[SYS_mount, SYS_umount2, SYS_pivot_root, SYS_setns, SYS_open_by_handle_at],
        &[SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_fspick, SYS_move_mount, SYS_mount_setattr],
        calls!(open_tree open_tree_attr),
    ];
    let mut rules = Rules::default();
    groups.concat().into_iter().for_each(|call| rules.add(Verdict::Trap, call, &[]));
    if !has_landlock {
        rules.refuse(&[SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd], EPERM);
    }
    rules
}

//! The calls that ordinary software makes, which a tolerant policy lets run or fail.
//!
//! A call runs if it reaches only the child's own machine. It fails if software tries it and copes
//! without. What no honest code tries, such as tracing and mounting, still kills.

use nix::libc::*;
use nix::unistd::Pid;

use super::allowlist::{ORDINARY_IOCTL, SOCKET_TYPE, calls, legacy};
use super::filter::Test::{Is, IsNot, Masked, Null};
use super::filter::{NEWER_CALLS, Rules, Verdict, without};
use super::network;
use super::plan::{Footing, Plan};
use crate::sandbox::policy::Grant;

pub(super) fn granted(rules: &mut Rules, plan: &Plan, footing: Footing) {
    about_itself(rules);
    about_processes(rules, footing);
    descriptors(rules);
    memory(rules, plan, footing);
    sockets(rules, plan, footing);
    missing_features(rules);
    if plan.is_program() {
        // It may confine itself further, or shed rights that it lacks already.
        rules.allow(
            calls!(seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self),
        );
        rules.allow(calls!(setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid));
        rules.allow(calls!(setgroups capset));
        let options = [PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP, PR_SET_PDEATHSIG, PR_SET_DUMPABLE];
        rules.allow_values(SYS_prctl, 0, &options);
        rules.allow_values(SYS_prctl, 0, &[PR_SET_CHILD_SUBREAPER, PR_SET_KEEPCAPS]);
    } else if footing.has_listener {
        // The C library blocks every signal first, so a trap would kill with no report.
        rules.add(Verdict::Ask, SYS_clone, &[without(0, CLONE_THREAD)]);
    }
}

fn about_itself(rules: &mut Rules) {
    rules.allow(calls!(getuid geteuid getgid getegid getresuid getresgid getgroups capget));
    rules.allow(calls!(getppid umask uname getrusage times getrlimit getcpu wait4 waitid));
    rules.allow(calls!(sched_get_priority_min sched_get_priority_max get_mempolicy));
    rules.allow(
        calls!(getitimer setitimer timer_create timer_settime timer_gettime timer_getoverrun),
    );
    rules.allow(calls!(timer_delete timerfd_gettime signalfd4 set_tid_address));
    rules.allow(calls!(rt_sigpending rt_sigsuspend rt_sigtimedwait membarrier));
    rules.allow(legacy![SYS_getpgrp, SYS_alarm, SYS_pause, SYS_time, SYS_signalfd]);
    rules.allow(legacy![SYS_arch_prctl]);
    let questions = [PR_GET_DUMPABLE, PR_GET_NO_NEW_PRIVS, PR_GET_SECCOMP, PR_GET_PDEATHSIG];
    let tuning = [PR_SET_TIMERSLACK, PR_GET_TIMERSLACK, PR_SET_THP_DISABLE, PR_GET_THP_DISABLE];
    rules.allow_values(SYS_prctl, 0, &[&questions[..], &tuning, &[PR_CAPBSET_READ]].concat());
    rules.allow_values(SYS_personality, 0, &[0, -1]);
    for operation in [FUTEX_REQUEUE, FUTEX_CMP_REQUEUE, FUTEX_WAKE_OP] {
        rules.allow_if(SYS_futex, &[Masked(1, FUTEX_CMD_MASK, operation)]);
    }
    rules.refuse(&[SYS_prctl, SYS_personality, SYS_rt_sigaction], EINVAL);
}

/// The calls that take a process ID, where zero is the caller.
fn about_processes(rules: &mut Rules, footing: Footing) {
    let changes: &[c_long] =
        calls!(sched_setaffinity sched_setscheduler sched_setparam sched_setattr);
    let questions: &[c_long] =
        calls!(getpgid getsid sched_getscheduler sched_getparam sched_getattr);
    let own = [Some(0), footing.own_pid.map(Pid::as_raw)];
    for pid in own.into_iter().flatten() {
        let is_it =
            |index| if footing.has_own_processes { without(index, 0) } else { Is(index, pid) };
        changes.iter().chain(questions).for_each(|&call| rules.allow_if(call, &[is_it(0)]));
        for call in [SYS_getpriority, SYS_setpriority] {
            rules.allow_if(call, &[Is(0, PRIO_PROCESS as i32), is_it(1)]);
        }
        rules.allow_if(SYS_prlimit64, &[is_it(0), Null(2)]);
    }
    // No limit can be raised. But a role's own handlers rest on the size of a core file.
    rules.allow_if(SYS_prlimit64, &[Is(0, 0), IsNot(1, RLIMIT_CORE as i32)]);
    let rest = calls!(getpriority setpriority prlimit64 setrlimit ioprio_get ioprio_set);
    rules.refuse(&[changes, questions, rest, calls!(setsid setpgid)].concat(), EPERM);
}

fn descriptors(rules: &mut Rules) {
    rules.allow(calls!(dup3 close_range pselect6 epoll_pwait2 sendfile splice tee copy_file_range));
    rules.allow(calls!(fallocate fadvise64 readahead sync_file_range syncfs));
    rules.allow(legacy![SYS_dup2, SYS_pipe, SYS_select, SYS_epoll_create, SYS_eventfd]);
    rules.allow(calls!(accept getsockopt));
    rules.allow_values(SYS_fcntl, 1, &[F_SETFD, F_GETPIPE_SZ, F_SETPIPE_SZ]);
    let questions =
        [FIONREAD, TCGETS, TCGETS2, TIOCGWINSZ, TIOCGPGRP].map(|request| request as i32);
    rules.allow_values(SYS_ioctl, 1, &questions);
    rules.allow_values(SYS_ioctl, 1, &[FIOCLEX as i32, FIONCLEX as i32]);
    rules.refuse_if(SYS_ioctl, &ORDINARY_IOCTL, ENOTTY);
    rules.refuse(&[SYS_fcntl, SYS_memfd_create], EINVAL);
}

fn memory(rules: &mut Rules, plan: &Plan, footing: Footing) {
    let may_generate_code = plan.is_program() || plan.policy.has(Grant::ExecutableMemory);
    let data = without(2, if may_generate_code { 0 } else { PROT_EXEC });
    let shared = MAP_SHARED | MAP_ANONYMOUS;
    // The warden counts shared memory as it is made, since it need not stay mapped.
    let verdict = if footing.has_listener { Verdict::Ask } else { Verdict::Allow };
    rules.add(verdict, SYS_mmap, &[data, Masked(3, shared | MAP_HUGETLB, shared)]);
    rules.allow_if(SYS_mmap, &[data, without(3, MAP_SHARED | MAP_HUGETLB)]);
    // A library's code is mapped from its file, and is not writable.
    rules.allow_if(SYS_mmap, &[without(2, PROT_WRITE), without(3, MAP_ANONYMOUS | MAP_HUGETLB)]);
    rules.allow_if(SYS_mprotect, &[data]);
    rules.refuse_if(SYS_mmap, &[Masked(3, MAP_HUGETLB, MAP_HUGETLB)], ENOMEM);
    // That is the answer under SELinux, so most JITs fall back to an interpreter on it.
    rules.refuse(&[SYS_mmap, SYS_mprotect], EACCES);
    rules.allow(calls!(msync mincore mlock mlock2 munlock mlockall munlockall mseal));
    let hints = [MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED, MADV_HUGEPAGE];
    let marks = [MADV_NOHUGEPAGE, MADV_DONTFORK, MADV_DOFORK, MADV_DONTDUMP, MADV_DODUMP];
    rules.allow_values(SYS_madvise, 2, &[hints, marks].concat());
    rules.allow_values(SYS_madvise, 2, &[MADV_WIPEONFORK, MADV_KEEPONFORK, MADV_REMOVE]);
}

fn sockets(rules: &mut Rules, plan: &Plan, footing: Footing) {
    rules.refuse(&[SYS_socketpair], EACCES);
    rules.allow_if(SYS_socketpair, &[Is(0, AF_UNIX), Masked(1, SOCKET_TYPE, SOCK_SEQPACKET)]);
    let options = [SO_SNDBUF, SO_RCVBUF, SO_KEEPALIVE, SO_PASSCRED];
    options.iter().for_each(|&it| rules.allow_if(SYS_setsockopt, &[Is(1, SOL_SOCKET), Is(2, it)]));
    rules.refuse(&[SYS_setsockopt], ENOPROTOOPT);
    if !plan.is_program() {
        return;
    }
    rules.refuse(&[SYS_socket, SYS_bind, SYS_connect], EACCES);
    if footing.has_own_network && !plan.policy.has(Grant::Network) {
        network::tcp_and_udp(rules);
        rules.allow(calls!(bind listen connect sendto sendmmsg recvmmsg setsockopt));
        let requests = [SIOCGIFCONF, SIOCGIFFLAGS, SIOCGIFINDEX].map(|request| request as i32);
        rules.allow_values(SYS_ioctl, 1, &requests);
        for call in [SYS_socket, SYS_socketpair].into_iter().filter(|_| footing.has_own_sockets) {
            rules.allow_if(call, &[Is(0, AF_UNIX)]);
        }
    }
}

/// Fails these calls with `ENOSYS`, as a kernel that lacks them would.
fn missing_features(rules: &mut Rules) {
    let groups: [&[c_long]; 9] = [
        // Each is a large part of the kernel, or holds memory that nothing here could count.
        calls!(io_uring_setup io_setup userfaultfd perf_event_open vmsplice memfd_secret),
        calls!(shmget shmat shmctl shmdt semget semop semctl semtimedop msgget mq_open mq_unlink),
        calls!(add_key request_key keyctl name_to_handle_at statmount listmount fanotify_init),
        calls!(set_mempolicy mbind move_pages cachestat sync adjtimex clock_adjtime),
        calls!(futex futex_waitv futex_wake futex_wait futex_requeue get_robust_list),
        calls!(pkey_alloc pkey_free pkey_mprotect map_shadow_stack kcmp),
        calls!(pidfd_open pidfd_send_signal lsm_get_self_attr lsm_list_modules),
        calls!(openat2 inotify_init1 getxattr lgetxattr fgetxattr),
        &[NEWER_CALLS],
    ];
    for call in groups.concat() {
        // A part that is there has already chosen the error for what it leaves out.
        if rules.verdict(call, [u64::MAX; 6]) == Verdict::Trap {
            rules.refuse(&[call], ENOSYS);
        }
    }
}

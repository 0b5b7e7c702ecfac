//! A child cannot put off its deadline by arranging to be traced, even if its policy lets it trace.

#![expect(unsafe_code, reason = "the child forks and traces")]

use std::time::Duration;

use ipc_core::process::Exit;
use ipc_core::sandbox::{Policy, Syscall};
use ipc_core::{Function, Role};
use nix::libc;
use nix::sys::prctl;
use nix::unistd::{ForkResult, fork, pipe, read, write};

/// Only a hang takes this long.
const GUARD: Duration = Duration::from_secs(60);

fn may_trace() -> Policy {
    // musl forks with the call of that name, where there is one.
    let calls = ["ptrace", "clone", "prctl", "fork", "set_tid_address"].map(str::parse::<Syscall>);
    calls.into_iter().flatten().fold(Policy::tolerant(), Policy::allow)
}

fn trace_me() -> bool {
    // SAFETY: this request takes no pointer.
    unsafe { libc::ptrace(libc::PTRACE_TRACEME, 0, 0usize, 0usize) == 0 }
}

/// Whether a fork that calls itself gdb now traces this process.
fn be_traced_by_a_fork() -> bool {
    prctl::set_dumpable(true).unwrap();
    let (own_id, (answer, answering)) = (std::process::id(), pipe().unwrap());
    // SAFETY: this process has one thread, and none of the requests takes a pointer.
    unsafe {
        libc::prctl(libc::PR_SET_PTRACER, libc::PR_SET_PTRACER_ANY);
        if let ForkResult::Child = fork().unwrap() {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            let is_tracing = libc::ptrace(libc::PTRACE_SEIZE, own_id, 0usize, 0usize) == 0;
            write(&answering, &[is_tracing.into()]).unwrap();
            loop {
                std::thread::park();
            }
        }
    }
    let mut is_traced = [0];
    read(&answer, &mut is_traced).unwrap();
    is_traced == [1]
}

static PRETENDER: Role<Function<bool, bool>> =
    Role::function("gdb", |by_fork| if by_fork { be_traced_by_a_fork() } else { trace_me() })
        .policy(may_trace);
ipc_core::register!(PRETENDER);

#[test]
fn a_child_cannot_pass_for_being_debugged() {
    for by_fork in [false, true] {
        let (child, pretender) = PRETENDER.spawn().unwrap();
        if !pretender.call(by_fork).wait().unwrap() {
            return test_skip::skip("ptrace", "this host lets no child be traced");
        }
        child.kill_after(Duration::ZERO);
        assert_eq!(child.wait_timeout(GUARD), Some(Exit::TimedOut));
    }
}

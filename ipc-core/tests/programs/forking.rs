//! A program that forks without exec, as daemons and pre-fork servers do.

#![expect(unsafe_code, reason = "forking")]

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use ipc_core::process::{Exit, Pool};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, alarm, fork};

use crate::dispatch_all;
use crate::servant::{GUARD, SERVANT, assert_serves, exit_of, process_spawners, stubborn};

/// Runs `work` in a fork, on the fork's copy of `inherited`, and checks that it passes.
fn in_a_fork<T>(inherited: T, work: impl FnOnce(T)) -> T {
    // SAFETY: the other threads are the library's, and surviving them is what is tested.
    match unsafe { fork() }.unwrap() {
        ForkResult::Child => {
            alarm::set(GUARD.as_secs() as u32);
            std::process::exit(catch_unwind(AssertUnwindSafe(|| work(inherited))).is_err().into())
        }
        ForkResult::Parent { child } => {
            assert_eq!(waitpid(child, None).unwrap(), WaitStatus::Exited(child, 0));
            inherited
        }
    }
}

pub(crate) fn spawners_pools_and_deadlines_work_after_a_fork_and_in_its_parent() {
    dispatch_all();
    for spawner in process_spawners() {
        let pool = Pool::new(&spawner, &SERVANT, NonZeroUsize::MIN, GUARD);
        let spares = Pool::new(&spawner, &SERVANT, NonZeroUsize::MIN, GUARD).spares(1);
        let exercise = |(pool, spares): &(Pool<_>, Pool<crate::servant::errand::Server>)| {
            assert_eq!(
                pool.call(|servant: &crate::servant::errand::Client| servant.echo(7)).unwrap(),
                7
            );
            assert_serves(&spares.take().unwrap().1);
            let (child, _link) = stubborn(&spawner);
            child.kill_after(Duration::from_millis(1));
            assert_eq!(exit_of(&child), Exit::TimedOut);
        };
        let inherited = (pool, spares);
        exercise(&inherited);
        exercise(&in_a_fork(inherited, |inherited| exercise(&inherited)));
    }
}

#[ipc_core::sandboxed]
fn crash() {
    std::process::abort();
}

#[ipc_core::sandboxed]
fn panic() {
    panic!("as asked");
}

pub(crate) fn a_fork_reports_a_panic_though_its_parent_was_naming_frames() {
    dispatch_all();
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("RUST_BACKTRACE", "1") };
    crash().unwrap_err();
    // A thread now names the frames of that crash, which takes far longer than this call.
    assert_eq!(digits().unwrap().count(), 10);
    in_a_fork((), |()| assert!(matches!(panic().unwrap_err().exit(), Some(Exit::Panicked(_)))));
}

struct Counter(u32);

#[ipc_core::sandboxed]
impl Counter {
    fn new() -> Self {
        Self(0)
    }

    fn next(&mut self) -> u32 {
        self.0 += 1;
        self.0
    }

    async fn peek(&self) -> u32 {
        self.0
    }
}

#[ipc_core::sandboxed]
fn digits() -> impl Iterator<Item = u8> {
    0..10
}

pub(crate) fn a_fork_can_neither_use_nor_end_what_belongs_to_its_parent() {
    dispatch_all();
    let inherited = (Counter::new().unwrap(), SERVANT.spawn().unwrap());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    assert_eq!(runtime.block_on(inherited.0.peek()).unwrap(), 0);
    let (mut counter, (child, link)) = in_a_fork(inherited, |(mut counter, (child, _link))| {
        let failure = counter.next().unwrap_err().to_string();
        assert!(
            failure.contains("belongs to the process that this one was forked from"),
            "{failure}"
        );
        assert_eq!(Counter::new().unwrap().next().unwrap(), 1);
        child.kill();
        assert_eq!([child.wait(), child.shutdown(GUARD)], [Exit::Unknown, Exit::Unknown]);
    });
    assert_eq!(counter.next().unwrap(), 1);
    assert_serves(&link);
    assert_eq!(child.try_wait(), None);

    let digits =
        in_a_fork(digits().unwrap(), |mut digits| assert!(digits.next().unwrap().is_err()));
    assert!(digits.map(Result::unwrap).eq(0..10));
}

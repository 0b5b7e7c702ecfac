//! Pools of workers, and plain functions as roles.

use std::num::NonZeroUsize;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::task::{Context, Waker};
use std::time::Duration;
use std::{panic, thread};

use ipc_core::capability::SealedBytes;
use ipc_core::process::{Exit, Failure, Pool, Spawner};
use ipc_core::{Error, Function, Role};

use crate::servant::{GUARD, SERVANT, errand, spawners};

const ONE: NonZeroUsize = NonZeroUsize::MIN;

/// A timeout that is meant to pass.
const MOMENT: Duration = Duration::from_millis(20);

pub(crate) static INDEXER: Role<Function<(SealedBytes, usize), u8>> =
    Role::function("indexer", |(bytes, index)| bytes.map().unwrap()[index]);

fn pools(timeout: Duration) -> impl Iterator<Item = Pool<errand::Server>> {
    spawners().into_iter().map(move |spawner| Pool::new(&spawner, &SERVANT, ONE, timeout))
}

fn die(link: errand::Client) -> ipc_core::Result<(u32, errand::Client)> {
    link.panic("oh".into())?;
    Ok((link.echo(1).wait()?, link))
}

async fn hang(link: errand::Client) -> ipc_core::Result<(u32, errand::Client)> {
    link.hang().await?;
    Ok((link.echo(1).await?, link))
}

#[test]
#[cfg_attr(not(feature = "multi-process"), ignore = "`Role::call` needs a process")]
fn a_function_takes_capabilities_and_its_failure_says_why() {
    let byte_at = |index| INDEXER.call((SealedBytes::new(b"abc"), index), GUARD);
    let failure = byte_at(3).unwrap_err();
    assert!(failure.to_string().starts_with("`indexer` panicked: index out of"), "{failure}");
    assert_eq!(byte_at(1).unwrap(), b'b');
}

#[test]
fn a_worker_that_dies_is_explained_and_replaced() {
    for pool in pools(GUARD) {
        // More often than a supervisor would allow.
        for _ in 0..7 {
            let failure = pool.run(die).unwrap_err();
            assert!(matches!(failure.exit(), Some(Exit::Panicked(_))), "{failure}");
        }
        assert_eq!(pool.call(|link| link.echo(7)).unwrap(), 7);
    }
}

#[test]
fn a_worker_that_dies_between_jobs_fails_neither() {
    for pool in pools(GUARD) {
        pool.run(|link| {
            link.fail("later".into())?;
            // A worker on its way out drops calls before its link closes.
            while matches!(link.echo(1).wait().unwrap_err(), Error::Dropped) {}
            Ok(((), link))
        })
        .unwrap();
        assert_eq!(pool.call(|link| link.echo(7)).unwrap(), 7);
    }
}

#[test]
fn a_call_that_a_healthy_worker_drops_is_not_taken_for_its_exit() {
    for pool in pools(GUARD) {
        let failure = pool.call(|link| link.ignore()).unwrap_err();
        assert!(matches!(failure, Failure::Link(Error::Dropped)), "{failure}");
    }
}

#[test]
fn a_worker_that_overruns_is_killed() {
    for pool in pools(MOMENT) {
        let failure = pool.run(|link| {
            link.hang().wait()?;
            Ok((link.echo(1).wait()?, link))
        });
        assert_eq!(failure.unwrap_err().exit(), Some(&Exit::TimedOut));
    }
}

#[test]
fn a_job_that_fails_or_panics_gives_up_its_worker_but_not_its_place() {
    for pool in pools(GUARD) {
        let failed = pool.run::<()>(|link| link.hang().wait().and(Err(Error::Crossed)));
        assert!(matches!(failed, Err(Failure::Link(Error::Crossed))));
        let job = panic::AssertUnwindSafe(|| pool.run::<()>(|_| panic!("in the host")));
        panic::catch_unwind(job).unwrap_err();
        assert_eq!(pool.call(|link| link.echo(7)).unwrap(), 7);
    }
}

#[test]
fn threads_use_every_worker_and_no_more() {
    const SIZE: usize = 3;
    let pool = Pool::new(&Spawner::unsandboxed(), &SERVANT, SIZE.try_into().unwrap(), GUARD);
    let (busy, together) = (AtomicUsize::new(0), Barrier::new(SIZE));
    let job = |link: errand::Client| {
        let others = busy.fetch_add(1, SeqCst);
        together.wait();
        link.echo(1).wait()?;
        busy.fetch_sub(1, SeqCst);
        Ok((others, link))
    };
    thread::scope(|scope| {
        let jobs: Vec<_> = (0..SIZE * 8).map(|_| scope.spawn(|| pool.run(job).unwrap())).collect();
        assert_eq!(jobs.into_iter().map(|job| job.join().unwrap()).max(), Some(SIZE - 1));
    });
}

#[test]
fn a_job_that_waits_for_its_own_worker_fails_at_once() {
    let pool = Pool::new(&Spawner::unsandboxed(), &SERVANT, ONE, Duration::MAX);
    let inner = pool.run(|link| Ok((pool.call(|link| link.echo(1)), link))).unwrap();
    assert!(matches!(inner, Err(Failure::Deadlocked { workers: 1, .. })), "{inner:?}");
    assert_eq!(pool.call(|link| link.echo(7)).unwrap(), 7);
}

#[test]
fn of_jobs_that_hold_every_worker_and_ask_for_another_one_fails_and_the_rest_go_on() {
    const SIZE: usize = 3;
    let pool =
        Pool::new(&Spawner::unsandboxed(), &SERVANT, SIZE.try_into().unwrap(), Duration::MAX);
    let together = Barrier::new(SIZE);
    let job = |link| {
        together.wait();
        Ok((pool.call(|link| link.echo(1)).is_err(), link))
    };
    thread::scope(|scope| {
        let jobs = [(); SIZE].map(|()| scope.spawn(|| pool.run(job).unwrap()));
        assert_eq!(jobs.map(|job| usize::from(job.join().unwrap())).iter().sum::<usize>(), 1);
    });
}

#[tokio::test]
async fn tasks_get_answers_crashes_and_timeouts() {
    for pool in pools(GUARD).map(Arc::new) {
        let failure = pool.run_async(async |link| die(link)).await.unwrap_err();
        assert!(matches!(failure.exit(), Some(Exit::Panicked(_))), "{failure}");
        let echo = |number| {
            let pool = pool.clone();
            tokio::spawn(async move { pool.call_async(|link| link.echo(number)).await })
        };
        for (number, task) in (0..).zip([0, 1, 2, 3].map(echo)) {
            assert_eq!(task.await.unwrap().unwrap(), number);
        }
    }
    for pool in pools(MOMENT) {
        assert_eq!(pool.run_async(hang).await.unwrap_err().exit(), Some(&Exit::TimedOut));
    }
}

#[tokio::test]
async fn a_dropped_job_frees_its_place_for_the_longest_waiter() {
    fn is_waiting(future: Pin<&mut impl Future>) -> bool {
        future.poll(&mut Context::from_waker(Waker::noop())).is_pending()
    }
    for pool in pools(GUARD) {
        pool.call_async(|link| link.echo(0)).await.unwrap();
        let order = AtomicU32::new(0);
        let take_turn = || pool.call_async(|link| link.echo(order.fetch_add(1, SeqCst)));
        let (mut running, mut quitter) = (Box::pin(pool.run_async(hang)), Box::pin(take_turn()));
        let (mut early, mut late) = (pin!(take_turn()), pin!(take_turn()));
        assert!(is_waiting(running.as_mut()) && is_waiting(quitter.as_mut()));
        assert!(is_waiting(early.as_mut()) && is_waiting(late.as_mut()));

        drop((running, quitter));
        let (late, early) = tokio::join!(late, early);
        assert_eq!((early.unwrap(), late.unwrap()), (0, 1));
    }
}

#[cfg(feature = "multi-process")]
pub(crate) mod processes {
    use ipc_core::process::SpawnError;

    use super::*;

    /// Says how many calls its process has had.
    pub(crate) static COUNTER: Role<Function<(), u32>> = Role::function("counter", |()| {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        CALLS.fetch_add(1, SeqCst) + 1
    });

    #[test]
    fn a_worker_is_reused_up_to_its_number_of_jobs() {
        let pool = Pool::new(&Spawner::processes(), &COUNTER, ONE, GUARD);
        let pool = pool.max_jobs(3.try_into().unwrap());
        let counts = [(); 5].map(|()| pool.call(|counter| counter.call(())).unwrap());
        assert_eq!(counts, [1, 2, 3, 1, 2]);
    }

    #[test]
    fn each_direct_call_gets_a_fresh_process() {
        assert_eq!([(); 2].map(|()| COUNTER.call((), GUARD).unwrap()), [1, 1]);
    }

    #[test]
    fn a_worker_that_cannot_start_takes_no_place() {
        let unlisted = Role::new("unlisted", crate::servant::serve);
        let pool = Pool::new(&Spawner::processes(), &unlisted, ONE, GUARD);
        for _ in 0..2 {
            let failure = pool.call(|link| link.echo(1));
            assert!(matches!(failure, Err(Failure::Spawn(SpawnError::NotDispatched(_)))));
        }
    }
}

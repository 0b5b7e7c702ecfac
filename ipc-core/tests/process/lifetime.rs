//! How a child ends: by itself, by a kill, at a deadline, or by a graceful shutdown.
//!
//! A test over `spawners()` pins that threads, executed children and forked ones agree.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use ipc_core::Error;
use ipc_core::process::{Exit, Spawner};

use crate::servant::{GUARD, SERVANT, assert_serves, errand, exit_of, spawners, stubborn};

/// A deadline that a test lets pass.
const SOON: Duration = Duration::from_millis(20);

#[test]
fn closing_the_link_ends_a_role_with_success() {
    for spawner in spawners() {
        let (child, link) = spawner.spawn(&SERVANT).unwrap();
        assert_serves(&link);
        assert_eq!((child.name(), child.try_wait()), ("servant", None));
        drop(link);
        assert_eq!(exit_of(&child), Exit::Success);
        assert_eq!(child.id(), None);
    }
}

#[test]
#[cfg(linux_backend)]
fn processor_time_grows_while_a_child_works_and_not_while_its_parent_does() {
    for spawner in spawners() {
        let (child, link) = spawner.spawn(&SERVANT).unwrap();
        let time = || child.processor_time().unwrap();
        let started = time();
        while time() < started + SOON {
            assert_serves(&link);
        }
        link.hang().wait().unwrap();
        let (hung, waiting) = (time(), std::time::Instant::now());
        while waiting.elapsed() < 5 * SOON {}
        assert!(time() < hung + SOON);
        child.kill();
        exit_of(&child);
        assert_eq!(child.processor_time(), None);
    }
}

#[test]
fn a_role_s_error_reaches_its_parent() {
    for spawner in spawners() {
        let (child, link) = spawner.spawn(&SERVANT).unwrap();
        link.fail("no paper".into()).unwrap();
        assert_eq!(exit_of(&child), Exit::Failed("no paper".into()));
        assert!(matches!(link.echo(1).wait(), Err(Error::Closed)));
    }
}

#[test]
fn a_role_s_panic_reaches_its_parent() {
    for spawner in spawners() {
        let (child, link) = spawner.spawn(&SERVANT).unwrap();
        link.panic("on fire".into()).unwrap();
        let exit = exit_of(&child);
        assert!(
            matches!(&exit, Exit::Panicked(message) if message.as_raw().starts_with("on fire")),
            "{exit}"
        );
    }
}

#[test]
fn a_kill_ends_a_stubborn_child_and_fails_its_calls() {
    for spawner in spawners() {
        let (child, link) = stubborn(&spawner);
        let unanswered = link.echo(1);
        child.kill();
        assert_eq!(exit_of(&child), Exit::Killed);
        assert!(matches!(unanswered.wait(), Err(Error::Closed)));
    }
}

#[test]
fn a_killed_thread_never_counts_as_a_success() {
    // The thread races to report that its link has closed.
    for _ in 0..500 {
        let (child, link) = Spawner::unsandboxed().spawn(&SERVANT).unwrap();
        assert_serves(&link);
        child.kill();
        assert_eq!(child.try_wait(), Some(Exit::Killed));
    }
}

#[test]
fn a_kill_after_the_end_changes_nothing() {
    for spawner in spawners() {
        let (child, _) = spawner.spawn(&SERVANT).unwrap();
        assert_eq!(exit_of(&child), Exit::Success);
        child.kill();
        child.kill_after(Duration::ZERO);
        assert_eq!(child.shutdown(Duration::ZERO), Exit::Success);
    }
}

#[test]
fn a_deadline_kills_and_can_be_brought_forward() {
    for spawner in spawners() {
        let (child, _link) = stubborn(&spawner);
        child.kill_after(Duration::MAX);
        child.kill_after(GUARD * 10);
        assert_eq!(child.wait_timeout(SOON), None);
        child.kill_after(SOON);
        assert_eq!(exit_of(&child), Exit::TimedOut);
    }
}

#[test]
fn a_deadline_that_is_cancelled_or_put_back_does_not_kill() {
    // Long enough for the next line to run first on a busy machine.
    const DEADLINE: Duration = Duration::from_millis(500);
    let mut children = Vec::new();
    for spawner in spawners() {
        let [cancelled, put_back] = [(); 2].map(|()| spawner.spawn(&SERVANT).unwrap());
        cancelled.0.kill_after(DEADLINE);
        cancelled.0.cancel_deadline();
        put_back.0.kill_after(DEADLINE);
        put_back.0.kill_after(GUARD * 10);
        children.extend([cancelled, put_back]);
    }
    let (control, _link) = stubborn(&Spawner::unsandboxed());
    control.kill_after(DEADLINE + SOON);
    assert_eq!(exit_of(&control), Exit::TimedOut);

    for (child, link) in children {
        assert_serves(&link);
        child.kill_after(SOON);
        assert_eq!(exit_of(&child), Exit::TimedOut);
    }
}

#[test]
fn a_child_outlives_the_thread_that_spawned_it() {
    let spawn_all = || -> Vec<_> {
        spawners().into_iter().map(|spawner| (spawner.spawn(&SERVANT).unwrap(), spawner)).collect()
    };
    for ((child, link), spawner) in thread::spawn(spawn_all).join().unwrap() {
        let zygote = spawner.zygote_child().and_then(|zygote| zygote.id());
        assert_serves(&spawner.spawn(&SERVANT).unwrap().1);
        assert_eq!(spawner.zygote_child().and_then(|zygote| zygote.id()), zygote);
        assert_serves(&link);
        assert_eq!(child.shutdown(GUARD), Exit::Success);
    }
}

#[test]
fn shutdown_lets_calls_in_flight_finish() {
    // More than a link lets out at once, so most have not even been sent when shutdown begins.
    const CALLS: u32 = 300;
    for spawner in spawners() {
        let (child, link) = spawner.spawn(&SERVANT).unwrap();
        let calls: Vec<_> = (0..CALLS).map(|number| link.echo(number)).collect();
        assert_eq!(child.shutdown(GUARD), Exit::Success);
        assert!(calls.into_iter().map(|call| call.wait().unwrap()).eq(0..CALLS));
    }
}

#[test]
fn shutdown_kills_a_child_that_outstays_the_drain() {
    for spawner in spawners() {
        for has_call_in_flight in [false, true] {
            let (child, link) = stubborn(&spawner);
            let call = has_call_in_flight.then(|| link.echo(1));
            assert_eq!(child.shutdown(SOON), Exit::TimedOut);
            assert!(call.is_none_or(|call| matches!(call.wait(), Err(Error::Closed))));
        }
    }
}

#[test]
fn stray_references_to_the_link_do_not_hold_up_a_shutdown() {
    for spawner in spawners() {
        let (child, link) = spawner.spawn(&SERVANT).unwrap();
        let stray = link.sender();
        drop(link);
        assert_eq!(stray.echo(1).wait().unwrap(), 1);
        assert_eq!(child.shutdown(GUARD), Exit::Success);
        assert!(matches!(stray.echo(2).wait(), Err(Error::Closed)));
    }
}

#[test]
fn a_role_runs_on_a_link_that_the_caller_made() {
    for spawner in spawners() {
        let (ours, theirs) = ipc_core::link::<errand::Client>().unwrap();
        let child = spawner.spawn_on(&SERVANT, theirs).unwrap();
        assert_serves(&ours.open().unwrap());
        assert_eq!(exit_of(&child), Exit::Success);
    }
}

#[tokio::test]
async fn exited_wakes_a_task_when_the_child_ends() {
    for spawner in spawners() {
        let (child, _link) = stubborn(&spawner);
        assert!(pin!(child.exited()).poll(&mut Context::from_waker(Waker::noop())).is_pending());
        // In a task of its own, so that the guard's timer cannot stand in for the wake-up.
        let waiting = tokio::spawn(async move {
            child.kill_after(SOON);
            (child.exited().await, child.exited().await)
        });
        let exits = tokio::time::timeout(GUARD, waiting).await.unwrap().unwrap();
        assert_eq!(exits, (Exit::TimedOut, Exit::TimedOut));
    }
}

#[test]
fn a_wait_for_the_exit_that_is_dropped_keeps_nothing_of_its_task() {
    struct Task;

    impl std::task::Wake for Task {
        fn wake(self: Arc<Self>) {}
    }

    let ((child, _link), task) = (Spawner::unsandboxed().spawn(&SERVANT).unwrap(), Arc::new(Task));
    let mut exited = Box::pin(child.exited());
    assert!(exited.as_mut().poll(&mut Context::from_waker(&task.clone().into())).is_pending());
    drop(exited);
    assert_eq!(Arc::strong_count(&task), 1);
}

#[test]
fn a_thread_claims_no_process_and_no_layer() {
    let spawner = Spawner::unsandboxed().strict(true).zygote(&[&SERVANT]).unwrap();
    let (child, _link) = spawner.spawn(&SERVANT).unwrap();
    assert_eq!((spawner.zygote_child().and_then(|zygote| zygote.id()), child.id()), (None, None));
    assert_eq!(child.layers().in_force().count(), 0);
}

#[test]
fn the_default_is_a_process_wherever_the_build_has_them() {
    let is_a_process = SERVANT.spawn().ok().map(|(child, _link)| child.id().is_some());
    assert_eq!(is_a_process, cfg!(feature = "multi-process").then_some(true));
}

#[cfg(linux_processes)]
mod of_a_process {
    use super::*;
    use crate::outsider::Process;
    use crate::servant::process_spawners;

    #[test]
    fn a_kill_from_outside_is_not_put_down_to_the_parent() {
        for spawner in process_spawners() {
            let (child, _link) = spawner.spawn(&SERVANT).unwrap();
            Process::watch(child.id().unwrap()).kill();
            assert_eq!(exit_of(&child).to_string(), "was killed by SIGKILL");
        }
    }

    #[test]
    fn a_child_is_killed_once_both_its_handle_and_its_link_are_dropped() {
        let (mut abandoned, mut links, mut handles) = (Vec::new(), Vec::new(), Vec::new());
        for spawner in process_spawners() {
            links.push(spawner.spawn(&SERVANT).unwrap().1);
            handles.push(stubborn(&spawner).0);
            let (child, _link) = stubborn(&spawner);
            abandoned.push(Process::watch(child.id().unwrap()));
        }
        // These were let go last, so the others would have been killed before them.
        abandoned.iter().for_each(Process::assert_ends);
        links.iter().for_each(assert_serves);
        for child in handles {
            child.kill();
            assert_eq!(exit_of(&child), Exit::Killed);
        }
    }
}

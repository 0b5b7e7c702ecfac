//! Restarting a role within a bound, and keeping spares of it.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use ipc_core::Error;
use ipc_core::process::{Exit, Pool, RestartLimit, SpawnError, Supervisor};

use crate::servant::{GUARD, SERVANT, assert_serves, exit_of, spawners};

#[test]
fn the_default_limit_is_five_restarts_in_any_minute() {
    let (start, mut limit) = (Instant::now(), RestartLimit::default());
    let admitted = [0, 10, 20, 30, 40, 50, 59, 60, 61, 69, 70, 200]
        .into_iter()
        .filter(|&second| limit.admit(start + Duration::from_secs(second)));
    // A refusal does not count, or a caller that kept trying would never be let back in.
    assert_eq!(admitted.collect::<Vec<_>>(), [0, 10, 20, 30, 40, 60, 70, 200]);
}

#[test]
fn a_supervisor_restarts_a_failing_role_up_to_its_limit() {
    const WINDOW: Duration = Duration::from_secs(3600);
    for spawner in spawners() {
        for restarts in [0, 2] {
            let limit = RestartLimit::new(restarts, WINDOW);
            let mut supervisor = Supervisor::new(&spawner, &SERVANT).limit(limit);
            assert!(supervisor.child().is_none());
            for life in 0..=restarts {
                let (_, link) = supervisor.spawn().unwrap();
                link.fail(life.to_string()).unwrap();
                let exit = exit_of(supervisor.child().unwrap());
                assert_eq!(exit, Exit::Failed(life.to_string().into()));
            }
            let error = supervisor.spawn().unwrap_err();
            assert!(
                matches!(error, SpawnError::RestartLimit("servant", count, WINDOW) if count == restarts),
                "{error}"
            );
        }
    }
}

#[test]
fn a_restart_kills_the_child_that_it_replaces() {
    for spawner in spawners() {
        let mut supervisor = Supervisor::new(&spawner, &SERVANT);
        let (_, old) = supervisor.spawn().unwrap();
        old.hang().wait().unwrap();
        assert_serves(&supervisor.spawn().unwrap().1);
        assert!(matches!(old.echo(1).wait_timeout(GUARD).map_err(Error::from), Err(Error::Closed)));
    }
}

#[test]
fn spares_are_replaced_as_they_are_taken() {
    for spawner in spawners() {
        let spares = Pool::new(&spawner, &SERVANT, NonZeroUsize::MAX, GUARD).spares(2);
        for _ in 0..5 {
            let (child, link) = spares.take().unwrap();
            assert_serves(&link);
            assert_eq!(child.shutdown(GUARD), Exit::Success);
        }
    }
}

#[cfg(feature = "multi-process")]
#[test]
fn a_spare_that_cannot_start_is_an_error_for_each_taker() {
    let unlisted = ipc_core::Role::new("unlisted", crate::servant::serve);
    let spares = Pool::new(&Default::default(), &unlisted, NonZeroUsize::MIN, GUARD).spares(1);
    for _ in 0..3 {
        assert!(matches!(spares.take(), Err(SpawnError::NotDispatched("unlisted"))));
    }
}

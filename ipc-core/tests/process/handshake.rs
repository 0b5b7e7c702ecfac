//! A child is trusted only after its handshake, and what stops it earlier is the spawn's error.

use std::{process, thread};

use ipc_core::Role;
use ipc_core::process::{Exit, SpawnError, Spawner};
use ipc_core::sandbox::Policy;

use crate::servant::{assert_serves, errand, serve};

type Servant = Role<errand::Server>;

pub(crate) static EXITS: Servant = Role::new("exits", serve).warm_up(|| process::exit(7));
pub(crate) static ABORTS: Servant = Role::new("aborts", serve).warm_up(|| process::abort());
pub(crate) static PANICS: Servant = Role::new("panics", serve).warm_up(|| panic!("no fonts"));

pub(crate) static LEAVES_A_THREAD: Servant = Role::new("leaves a thread", serve).warm_up(|| {
    thread::spawn(|| {
        loop {
            thread::park();
        }
    });
});

pub(crate) static JOINS_THREADS: Servant = Role::new("joins threads", serve).warm_up(|| {
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| {}))));
});

pub(crate) static LACKS_A_PATH: Servant =
    Role::new("lacks a path", serve).policy(|| Policy::baseline().read("/no/such/directory"));

/// Why `role` cannot be executed, and why no zygote can be started for it.
fn errors_of(role: &Servant) -> [SpawnError; 2] {
    [role.spawn().unwrap_err(), Spawner::processes().zygote(&[role]).unwrap_err()]
}

#[test]
fn a_child_that_exits_first_gives_its_status() {
    assert_eq!(
        errors_of(&EXITS).map(|error| error.to_string()),
        ["exits", "zygote"]
            .map(|name| format!("`{name}` exited with status 7 before its handshake"))
    );
}

#[test]
fn a_child_that_crashes_first_gives_its_signal() {
    for error in errors_of(&ABORTS) {
        let SpawnError::Died(_, Exit::Crashed { signal, .. }) = error else { panic!("{error}") };
        assert_eq!(signal.to_string(), "SIGABRT");
    }
}

#[test]
fn a_warm_up_that_goes_wrong_is_explained() {
    for (role, explanation) in [
        (&PANICS, "the warm-up of `panics` panicked: no fonts"),
        (&LEAVES_A_THREAD, "a warm-up left a thread running"),
    ] {
        for error in errors_of(role) {
            assert!(matches!(error, SpawnError::Setup(..)), "{error}");
            assert!(error.to_string().contains(explanation), "{error}");
        }
    }
}

#[test]
fn a_warm_up_may_use_threads_that_it_joins() {
    // Each run races the threads' last steps in the kernel.
    for _ in 0..20 {
        assert_serves(&JOINS_THREADS.spawn().unwrap().1);
    }
}

#[test]
fn a_policy_that_cannot_be_applied_is_explained() {
    let error = LACKS_A_PATH.spawn().unwrap_err();
    assert!(matches!(error, SpawnError::Setup("lacks a path", _)), "{error}");
    assert!(error.to_string().contains("/no/such/directory"), "{error}");
}

#[test]
fn a_role_that_is_not_listed_is_refused() {
    for error in errors_of(&Role::new("unlisted", serve)) {
        assert!(matches!(error, SpawnError::NotDispatched("unlisted")), "{error}");
    }
}

#[test]
#[should_panic = "two roles are named `exits`"]
fn two_roles_may_not_share_a_name() {
    ipc_core::dispatch(&[&EXITS, &PANICS, &Role::new("exits", serve)]);
}

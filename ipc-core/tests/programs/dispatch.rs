//! Programs that call `dispatch` late or never.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::{env, thread};

use ipc_core::Role;
use ipc_core::process::{Exit, SpawnError, Spawner};

use crate::dispatch_all;
use crate::parenthood::children;
use crate::servant::{SERVANT, assert_serves, errand, serve};

/// Its child runs [`main_that_forgets`].
pub(crate) static FORGOTTEN: Role<errand::Server> = Role::new("forgotten", serve);

/// Its child runs [`main_that_starts_a_thread`].
pub(crate) static LATE: Role<errand::Server> = Role::new("late", serve);

/// The status of a child that missed dispatch, and whose own spawns were all refused.
pub(crate) const REFUSED: u8 = 42;

/// Spawns, as the program's own `main` would. The role is one whose child does dispatch, so that
/// even a broken guard could not recurse.
pub(crate) fn main_that_forgets() -> ExitCode {
    let spawners =
        [Spawner::processes(), Spawner::processes().executable(env::current_exe().unwrap())];
    let is_refused = |spawner: &Spawner| {
        matches!(spawner.spawn(&SERVANT), Err(SpawnError::NotDispatched("servant")))
    };
    if spawners.iter().all(is_refused) { REFUSED.into() } else { ExitCode::FAILURE }
}

pub(crate) fn main_that_starts_a_thread() {
    thread::spawn(|| {
        loop {
            thread::park();
        }
    });
}

#[track_caller]
fn assert_nothing_spawns(remedy: &str) {
    let errors =
        [SERVANT.spawn().unwrap_err(), Spawner::processes().zygote(&[&SERVANT]).unwrap_err()];
    for error in errors {
        assert!(error.to_string().contains(remedy), "{error}");
    }
    assert_eq!(children(), []);
    assert_serves(&Spawner::unsandboxed().spawn(&SERVANT).unwrap().1);
}

pub(crate) fn a_program_that_forgot_dispatch_is_told_the_remedy() {
    assert_nothing_spawns("list it in `ipc_core::dispatch(&[..])` at the top of `main`");
}

#[tokio::main]
pub(crate) async fn a_program_that_started_threads_first_is_told_the_remedy() {
    dispatch_all();
    assert_nothing_spawns("build any runtime after it, in place of `#[tokio::main]`");
}

pub(crate) fn a_child_that_misses_dispatch_cannot_spawn_in_turn() {
    dispatch_all();
    match FORGOTTEN.spawn().unwrap_err() {
        SpawnError::Died("forgotten", exit) => assert_eq!(exit, Exit::Code(REFUSED.into())),
        other => panic!("{other}"),
    }
}

pub(crate) fn a_child_that_starts_threads_first_refuses_to_run() {
    dispatch_all();
    let error = LATE.spawn().unwrap_err();
    assert!(matches!(error, SpawnError::Setup("late", _)), "{error}");
    assert!(error.to_string().contains("call it first in a plain `fn main`"), "{error}");
}

pub(crate) fn a_child_started_by_hand_says_so_and_fails() {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.arg0("ipc-core-role").arg("servant").output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(complaint.contains("can only be started by its parent program"), "{complaint}");
    assert_eq!(output.status.code(), Some(1));
}

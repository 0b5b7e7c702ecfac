//! What counts as a role's success, and what a spawner must not keep quiet about.

use ipc_core::Role;
use ipc_core::process::Exit;

use crate::servant::{errand, exit_of, spawners};

pub(crate) static LOSES_ANOTHER_LINK: Role<errand::Server> = Role::new("loser", |_parent| {
    let (_, mut other) = errand::pair()?;
    other.recv().map(drop)?;
    Ok(())
});

#[test]
fn a_closed_link_is_a_failure_unless_it_is_the_roles_own() {
    for spawner in spawners().into_iter().filter(|spawner| spawner.zygote_child().is_none()) {
        let (child, _link) = spawner.spawn(&LOSES_ANOTHER_LINK).unwrap();
        let reason = "the peer closed the link, which was not this role's link to its parent";
        assert_eq!(exit_of(&child), Exit::Failed(reason.into()));
    }
}

#[test]
#[cfg(not(feature = "multi-process"))]
fn threads_that_were_not_asked_for_are_refused_when_strict() {
    use ipc_core::process::Spawner;

    use crate::servant::SERVANT;

    let error = Spawner::default().strict(true).spawn(&SERVANT).unwrap_err();
    assert!(error.to_string().contains("the `multi-process` feature is off"), "{error}");
    Spawner::threads().strict(true).spawn(&SERVANT).map(drop).unwrap();
}

#[test]
#[cfg(not(feature = "multi-process"))]
fn threads_that_were_not_asked_for_are_warned_of_once() {
    use std::{env, process, thread};

    use ipc_core::process::Spawner;

    const CHOICE: &str = "IPC_CORE_TEST_SPAWNER";
    if let Ok(choice) = env::var(CHOICE) {
        let spawner = if choice == "threads" { Spawner::threads() } else { Spawner::default() };
        return (0..2).for_each(|_| drop(spawner.spawn(&crate::servant::SERVANT).unwrap()));
    }
    for (choice, warnings) in [("default", 1), ("threads", 0)] {
        let mut rerun = process::Command::new(env::current_exe().unwrap());
        rerun.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
        let stderr = String::from_utf8(rerun.env(CHOICE, choice).output().unwrap().stderr).unwrap();
        assert_eq!(stderr.matches("with no sandbox").count(), warnings, "{stderr}");
    }
}

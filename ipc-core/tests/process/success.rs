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
fn without_processes_nothing_runs_unless_threads_are_asked_for() {
    use ipc_core::process::Spawner;

    #[ipc_core::sandboxed]
    fn by_default() {}

    #[ipc_core::sandboxed(spawner = Spawner::unsandboxed)]
    fn on_a_thread() {}

    let errors = [by_default().unwrap_err(), crate::servant::SERVANT.spawn().unwrap_err().into()];
    for error in errors {
        assert!(error.to_string().contains("the `multi-process` feature"), "{error}");
    }
    on_a_thread().unwrap();
}

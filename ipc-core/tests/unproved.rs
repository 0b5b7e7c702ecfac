//! A spawn fails where the system's main layer is not proved, unless that has been accepted.
//!
//! Acceptance is for a whole process, so this is one test in a binary of its own.

use ipc_core::process::{SpawnError, Spawner};
use ipc_core::sandbox::{Layer, accept_unproved};
use ipc_core::{Role, link};

#[derive(ipc_core::Protocol)]
enum Greeting {
    #[step]
    Hello,
}

/// Speaks as soon as it runs.
static EAGER: Role<greeting::Client> =
    Role::new("eager", |link: greeting::Client| Ok(link.hello()?));
ipc_core::register!(EAGER);

const MAIN_LAYER: Layer = if cfg!(windows) {
    Layer::AppContainer
} else if cfg!(portable_processes) {
    Layer::Seatbelt
} else {
    Layer::Seccomp
};

#[test]
fn a_role_runs_only_under_the_main_layer_or_with_its_lack_accepted() {
    let (theirs, ours) = link::<greeting::Client>().unwrap();
    let (spawned, heard) =
        (Spawner::default().spawn_on(&EAGER, theirs), ours.open().unwrap().recv());
    if !test_skip::is_listed("sandbox") {
        assert!(spawned.unwrap().layers().has(MAIN_LAYER));
        return assert!(heard.is_ok());
    }
    let error = spawned.unwrap_err();
    assert!(matches!(error, SpawnError::Missing(MAIN_LAYER, _)), "{error}");
    assert!(error.to_string().ends_with("accept_unproved()`"), "{error}");
    assert!(heard.is_err(), "the role ran");

    accept_unproved();
    let (child, mut link) = EAGER.spawn().unwrap();
    assert!(link.recv().is_ok());
    assert!(child.layers().missing().any(|(layer, _)| layer == MAIN_LAYER));
    let strict = Spawner::default().strict(true).spawn(&EAGER);
    assert!(matches!(strict, Err(SpawnError::Missing(MAIN_LAYER, _))));
}

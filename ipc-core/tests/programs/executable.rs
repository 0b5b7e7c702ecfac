//! Which program a child runs, and what its command line and environment tell it.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs};

use ipc_core::process::{Exit, SpawnError, Spawner};
use ipc_core::{Protocol, Role};

use crate::dispatch::{FORGOTTEN, REFUSED};
use crate::dispatch_all;
use crate::harness::rerun_in;
use crate::outsider::Process;
use crate::servant::{SERVANT, assert_serves, process_spawners, serve};

/// Set where a case runs again, to do its second half.
const RERUN: &str = "IPC_CORE_TEST_RERUN";

#[derive(Protocol)]
pub(crate) enum Inspect {
    /// The names of the variables that the child was executed with, and of those that it has now.
    #[call(reply = (Vec<String>, Vec<String>))]
    Environment,
}

static ENVIRONMENT_AT_EXEC: OnceLock<Vec<String>> = OnceLock::new();

fn variables() -> Vec<String> {
    env::vars().map(|(name, _)| name).collect()
}

pub(crate) fn note_environment() {
    ENVIRONMENT_AT_EXEC.get_or_init(variables);
}

impl inspect::server::Handler for () {
    fn environment(&mut self) -> (Vec<String>, Vec<String>) {
        (ENVIRONMENT_AT_EXEC.get().unwrap().clone(), variables())
    }
}

pub(crate) static INSPECTOR: Role<inspect::Server> =
    Role::new("inspector", |link| Ok(link.serve(())?));

pub(crate) fn a_host_that_never_dispatches_runs_roles_in_another_program() {
    let executing = Spawner::processes().executable(env::current_exe().unwrap());
    for spawner in [executing.clone().zygote(&[&SERVANT]).unwrap(), executing] {
        assert_serves(&spawner.spawn(&SERVANT).unwrap().1);
    }
}

pub(crate) fn an_executable_that_is_unfit_is_explained() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("text"), "not a program").unwrap();
    for (name, kind) in [("absent", ErrorKind::NotFound), ("text", ErrorKind::PermissionDenied)] {
        let path = directory.path().join(name);
        let error = Spawner::processes().executable(&path).spawn(&SERVANT).unwrap_err();
        assert!(matches!(&error, SpawnError::Io(cause) if cause.kind() == kind), "{error}");
        assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    }

    let spawner = Spawner::processes().executable(env::current_exe().unwrap());
    let error = spawner.spawn(&FORGOTTEN).unwrap_err();
    assert!(matches!(error, SpawnError::Died(_, Exit::Code(code)) if code == REFUSED.into()));

    let stranger = Role::new("stranger", serve);
    for error in [spawner.spawn(&stranger).unwrap_err(), spawner.zygote(&[&stranger]).unwrap_err()]
    {
        assert!(error.to_string().contains("does not list the role `stranger`"), "{error}");
    }
}

pub(crate) fn roles_still_spawn_after_the_binary_is_replaced_or_deleted() {
    let Some(copy) = env::var_os(RERUN) else {
        let directory = tempfile::tempdir().unwrap();
        let copy = directory.path().join("program");
        fs::copy(env::current_exe().unwrap(), &copy).unwrap();
        return assert!(rerun_in(&copy).env(RERUN, &copy).status().unwrap().success());
    };
    dispatch_all();
    let spawners = process_spawners();
    let replace = |path: &Path| {
        let upgrade = path.with_extension("new");
        fs::write(&upgrade, "not a program").and_then(|()| fs::rename(upgrade, path))
    };
    for change in [replace, |path: &Path| fs::remove_file(path)] {
        change(copy.as_ref()).unwrap();
        // So that the zygote too must be executed again.
        Process::watch(spawners[1].zygote_child().unwrap().id().unwrap()).kill();
        spawners.iter().for_each(|spawner| assert_serves(&spawner.spawn(&SERVANT).unwrap().1));
    }
}

pub(crate) fn a_child_is_given_no_token_and_none_of_the_environment() {
    if env::var_os(RERUN).is_none() {
        let mut command = rerun_in(&env::current_exe().unwrap());
        command.env(RERUN, "a secret").env("LD_LIBRARY_PATH", "/no/such/directory");
        return assert!(command.status().unwrap().success());
    }
    dispatch_all();
    let (child, link) = INSPECTOR.spawn().unwrap();
    let command_line = fs::read_to_string(format!("/proc/{}/cmdline", child.id().unwrap()));
    assert_eq!(command_line.unwrap(), "ipc-core-role\0inspector\0");

    let (at_exec, in_role) = link.environment().wait().unwrap();
    let is_fixed = |name: &&String| name.contains("MALLOC_");
    let others: Vec<_> = at_exec.iter().filter(|name| !is_fixed(name)).collect();
    assert_eq!(others, ["LD_LIBRARY_PATH"], "only the loader is told anything of the parent's");
    assert_eq!(in_role, [""; 0]);
}

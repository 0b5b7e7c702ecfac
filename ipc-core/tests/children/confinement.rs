//! What a policy gives a child, and what is said where a system cannot hold it to that.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use ipc_core::process::{SpawnError, Spawner};
use ipc_core::sandbox::doctor::{self, Subject, Verdict};
use ipc_core::sandbox::{Layer, Policy};
use ipc_core::{Function, Role, sandboxed};

const IS_LINUX: bool = cfg!(linux_backend);

static IDLE: Role<Function<(), ()>> = Role::function("idle", |()| ());
ipc_core::register!(IDLE, doctor::ROLE);

fn variables() -> [Option<String>; 3] {
    ["PATH", "HOME", "CARGO_PKG_NAME"].map(|name| env::var(name).ok())
}

#[sandboxed(policy = || Policy::baseline().env("PATH"))]
fn childs_variables() -> [Option<String>; 3] {
    variables()
}

#[test]
fn a_child_has_only_the_variables_that_it_is_granted() {
    let [path, home, package] = variables();
    assert!(path.is_some() && home.or(package).is_some());
    assert_eq!(childs_variables().unwrap(), [path, None, None]);
}

/// Where Cargo names the directories of the libraries that a build has made.
const CARGOS_LIBRARY_PATH: &str = cfg_select! {
    windows => "PATH",
    target_os = "macos" => "DYLD_FALLBACK_LIBRARY_PATH",
    _ => "LD_LIBRARY_PATH",
};

static LOADERS_PATH: OnceLock<Option<String>> = OnceLock::new();
ipc_core::__before_main!(|_later| _ = LOADERS_PATH.set(env::var(CARGOS_LIBRARY_PATH).ok()));

#[sandboxed]
fn library_path_at_the_start_and_now() -> [Option<String>; 2] {
    [LOADERS_PATH.get().cloned().flatten(), env::var(CARGOS_LIBRARY_PATH).ok()]
}

#[test]
fn the_loader_is_told_where_libraries_are_and_the_role_is_not() {
    let ours = env::var(CARGOS_LIBRARY_PATH).ok();
    assert_eq!(library_path_at_the_start_and_now().unwrap(), [ours, None]);
}

#[sandboxed(policy = || Policy::tolerant().read("examples"))]
fn find_and_read(absolute: &Path, relative: &Path) -> io::Result<(PathBuf, String)> {
    Ok((fs::canonicalize(absolute)?, fs::read_to_string(relative)?))
}

#[test]
fn a_relative_grant_leads_to_the_same_file_by_the_same_name() {
    let relative = Path::new("examples/parser.rs");
    let found = find_and_read(&std::path::absolute(relative).unwrap(), relative).unwrap().unwrap();
    assert_eq!(found, (fs::canonicalize(relative).unwrap(), fs::read_to_string(relative).unwrap()));
}

#[test]
#[cfg(portable_processes)]
fn a_child_that_starts_in_another_directory_refuses_a_relative_grant() {
    /// Only a child of this test has this variable and not the package's name.
    const MARK: &str = "CARGO_PKG_VERSION";
    ipc_core::__before_main!(|_later| {
        if env::var_os(MARK).is_some() && env::var_os("CARGO_PKG_NAME").is_none() {
            env::set_current_dir("examples").unwrap();
        }
    });
    let examples = std::path::absolute("examples").unwrap();
    let policy = Policy::baseline().env(MARK).read(examples);
    drop(Spawner::default().policy(policy.clone()).spawn(&IDLE).unwrap());
    let error = Spawner::default().policy(policy.read(".")).spawn(&IDLE).unwrap_err();
    assert!(error.to_string().ends_with("make the path absolute"), "{error}");
}

#[sandboxed]
fn discard(text: &str) -> io::Result<()> {
    let device = if cfg!(windows) { "NUL" } else { "/dev/null" };
    fs::File::options().write(true).open(device)?.write_all(text.as_bytes())
}

#[test]
fn the_null_device_needs_no_grant() {
    discard("lost").unwrap().unwrap();
}

#[test]
#[cfg(windows)]
#[expect(unsafe_code, reason = "it loads a library")]
fn a_program_that_has_loaded_user32_is_told_why_it_lacks_the_win32k_lockdown() {
    use windows_sys::Win32::System::LibraryLoader::LoadLibraryW;
    use windows_sys::core::w;

    static WINDOWED: Role<Function<(), ()>> = Role::function("windowed", |()| ()).warm_up(|| {
        // SAFETY: the name ends in NUL, and the library is the system's.
        assert!(!unsafe { LoadLibraryW(w!("user32.dll")) }.is_null());
    });
    ipc_core::register!(WINDOWED);

    let (child, _link) = WINDOWED.spawn().unwrap();
    let reason = child.layers().missing().find(|&(layer, _)| layer == Layer::Mitigations);
    assert!(reason.unwrap().1.to_string().contains("has loaded user32.dll"), "{reason:?}");
    assert!(child.layers().has(Layer::Limits) || test_skip::is_listed("sandbox"));
}

const NAME: &str = "scribbled/inner";

static SCRIBBLER: Role<Function<(), PathBuf>> = Role::function("scribbler", |()| {
    fs::create_dir_all(env::temp_dir().join(NAME)).unwrap();
    fs::write(env::temp_dir().join(NAME).join("file"), "scratch").unwrap();
    env::temp_dir()
})
.policy(Policy::tolerant);
ipc_core::register!(SCRIBBLER);

#[test]
fn a_temporary_directory_is_the_childs_own_and_goes_with_it() {
    let (child, scribbler) = SCRIBBLER.spawn().unwrap();
    let directory = scribbler.call(()).wait().unwrap();
    // On Linux it is out of the parent's sight.
    assert_eq!(directory.join(NAME).exists(), !IS_LINUX);
    child.shutdown(crate::GUARD);
    assert!(!directory.join(NAME).exists() && (IS_LINUX || !directory.exists()));
}

#[test]
fn a_path_that_does_not_exist_is_named() {
    let spawner = Spawner::default().policy(Policy::baseline().read("/no/such/directory"));
    let error = spawner.spawn(&IDLE).unwrap_err();
    assert!(matches!(error, SpawnError::Setup("idle", _)), "{error}");
    assert!(error.to_string().contains("/no/such/directory"), "{error}");
}

#[test]
fn a_limit_that_the_system_cannot_express_fails_the_spawn() {
    let policy = Policy::baseline().max_address_space(1 << 40);
    let spawned = Spawner::default().policy(policy.clone()).spawn(&IDLE);
    if IS_LINUX {
        return assert!(spawned.is_ok() && policy.unenforced().is_empty());
    }
    let Err(SpawnError::Missing(Layer::WholePolicy, reason)) = spawned else {
        panic!("{spawned:?}")
    };
    assert_eq!(reason.to_string(), "this system cannot express .max_address_space(1099511627776)");
    assert_eq!(policy.unenforced()[0], ".max_address_space(1099511627776)");
    assert!(IDLE.spawn().unwrap().0.layers().has(Layer::WholePolicy));

    let names_threads = |policy: Policy| policy.unenforced().concat().contains("threads");
    assert!(names_threads(Policy::baseline()) && !names_threads(Policy::baseline().threads()));
}

#[test]
fn only_what_would_fail_the_spawn_is_left_out_of_a_policy_that_is_added_if_enforced() {
    let added = Policy::minimal().threads().max_memory(1 << 30);
    let whole = added.clone().max_address_space(1 << 40);
    let policy = Policy::baseline().and_if_enforced(whole.clone());
    assert_eq!(policy, Policy::baseline().and(if IS_LINUX { whole } else { added }));
    let _spawned = Spawner::default().policy(policy).spawn(&IDLE).unwrap();
}

#[test]
#[cfg(not(linux_backend))]
fn a_lockdown_is_an_error_unless_its_lack_is_accepted() {
    use ipc_core::sandbox::{Lockdown, LockdownError};
    assert!(matches!(Lockdown::new().apply(), Err(LockdownError::Missing(Layer::Lockdown, _))));
    let layers = Lockdown::new().strict(false).apply().unwrap();
    assert!(layers.missing().map(|(layer, _)| layer).eq([Layer::Lockdown]));
}

#[test]
#[cfg(not(linux_backend))]
fn what_only_linux_has_is_an_error_or_a_missing_layer() {
    let error = Spawner::default().audit(true).spawn(&IDLE).unwrap_err();
    assert!(error.to_string().contains("only Linux has audit mode"), "{error}");
    let (child, _link) = Spawner::default().cgroup("/sys/fs/cgroup").spawn(&IDLE).unwrap();
    assert!(child.layers().missing().any(|(layer, _)| layer == Layer::Cgroup));
}

#[test]
#[cfg(not(linux_backend))]
fn a_grant_of_one_server_fails_the_spawn_and_so_does_hiding_on_windows() {
    let spawn = |policy| Spawner::default().policy(policy).spawn(&IDLE);
    let error = spawn(Policy::tolerant().connect("localhost:1")).unwrap_err();
    assert!(matches!(error, SpawnError::Missing(Layer::WholePolicy, _)), "{error}");
    assert_eq!(spawn(Policy::tolerant().read(".").hide("absent")).is_err(), cfg!(windows));
}

#[test]
fn every_probe_holds_or_says_why_it_cannot_run() {
    let examination = doctor::examine(&Spawner::processes()).unwrap();
    let mut held = 0;
    for finding in &examination.findings {
        let (subject, claim) = (finding.subject, &finding.claim);
        match &finding.verdict {
            Verdict::Holds => held += 1,
            Verdict::Untested(_) if subject == Subject::Policy => {}
            Verdict::Untested(reason) if test_skip::is_listed("sandbox") => {
                test_skip::skip("sandbox", format_args!("{claim}: {reason}"));
            }
            Verdict::Untested(reason) => {
                let need = subject.to_string().to_lowercase().replace(' ', "-");
                test_skip::skip(&need, format_args!("{claim}: {reason}"));
            }
            failure => panic!("{subject}: {claim}: {failure}"),
        }
    }
    assert!(examination.findings.len() >= 13 && (held >= 50 || !IS_LINUX), "{examination:#?}");
}

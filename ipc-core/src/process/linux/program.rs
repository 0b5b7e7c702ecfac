//! The program that a child starts as: this one again, or the one that the spawner names.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::before_main::{KEEPER_VARIABLE, MODULE_VARIABLE};
use super::task::Entry;
use crate::process::declaring::lookup::CHILD_NAME;
use crate::sandbox::environment::Environment;
use crate::sys::module::Module;
use crate::sys::spawn::Launch;

/// This name for the program still works after the file has been replaced or deleted.
const OWN_PROGRAM: &str = "/proc/self/exe";

/// Settings that allocators read before any code of ours runs.
const ALLOCATOR_SETTINGS: [(&str, &str); 3] = [
    // Otherwise mimalloc maps a writable gibibyte at once. That is over the memory limit, and the
    // limit would not stop mimalloc from filling it.
    ("MIMALLOC_ARENA_EAGER_COMMIT", "0"),
    // A thread that runs before the sandbox closes would stay outside it. The second name is that
    // of jemalloc as its Rust crates build it.
    ("MALLOC_CONF", "background_thread:false"),
    ("_RJEM_MALLOC_CONF", "background_thread:false"),
];

/// `granted` is there from the start, so that constructors see it.
pub(super) fn launch(
    name: &str,
    executable: Option<&Path>,
    entry: Entry,
    granted: Environment,
) -> Result<Launch, String> {
    if executable.is_none() && crate::sys::module::was_started_by_naming_the_loader() {
        let reason = "this program was started through `ld.so`, so running it again would run \
                      only the loader; start it directly, or name it with `Spawner::executable`";
        return Err(reason.into());
    }
    let (own_name, variable) = match entry {
        Entry::Dispatch => (CHILD_NAME, None),
        Entry::RegisteredRole => (CHILD_NAME, Some(MODULE_VARIABLE)),
        Entry::Keeper => ("ipc-core-keeper", Some(KEEPER_VARIABLE)),
    };
    let mut arguments = vec![OsString::from(own_name)];
    let mut environment = BTreeMap::from_iter(granted);
    let mut set = |name: &str, value: OsString| _ = environment.insert(name.into(), value);
    ALLOCATOR_SETTINGS.into_iter().for_each(|(name, value)| set(name, value.into()));
    // The loader may need it. The child clears all that is not granted before it runs the role.
    if let Some(path) = env::var_os("LD_LIBRARY_PATH") {
        set("LD_LIBRARY_PATH", path);
    }
    if let Some(variable) = variable {
        let library = Module::own().filter(|own| executable.is_none() && own.library.is_some());
        let library =
            library.map(|library| preloadable(&library)).transpose().map_err(|problem| {
                let remedy =
                    "link the roles into a program, and name it with `Spawner::executable`";
                format!("its shared library {problem}; {remedy}")
            })?;
        if let Some(path) = &library {
            // The host may have loaded the library long after `main` began. If the loader fails to
            // preload it, the host's own `main` runs, so pass the most harmless argument.
            set("LD_PRELOAD", path.into());
            arguments.push("--version".into());
        }
        set(variable, library.unwrap_or_default().into());
    }
    arguments.push(name.into());
    let program = executable.unwrap_or(Path::new(OWN_PROGRAM)).to_owned();
    Ok(Launch { program, arguments, environment, restrictions: None, is_sibling: false })
}

/// Why `program` could not be executed.
pub(super) fn explain(program: &Path, error: &io::Error) -> io::Error {
    let text = if Path::new("/proc/self").exists() {
        format!("{}: {error}", program.display())
    } else {
        "/proc is not mounted, and a child needs it to start and to confine itself".to_owned()
    };
    io::Error::new(error.kind(), text)
}

/// The library's path from `/proc/self/maps`, which is absolute and shows if the file was deleted.
fn preloadable(library: &Module) -> Result<PathBuf, String> {
    let maps = fs::read("/proc/self/maps").map_err(|error| format!("cannot be found: {error}"))?;
    let path = maps.split(|&byte| byte == b'\n').find_map(|line| {
        let start = str::from_utf8(line.split(|&byte| byte == b'-').next()?).ok()?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        library.holds(usize::from_str_radix(start, 16).ok()?).then_some(path)
    });
    let path = path.ok_or("is not a file")?;
    let shown = Path::new(OsStr::from_bytes(path));
    if path.ends_with(b" (deleted)") {
        return Err(format!("{} has been replaced or removed", shown.display()));
    }
    // `LD_PRELOAD` is split at spaces and colons, and the loader expands `$`.
    if path.iter().any(|byte| b" :$".contains(byte)) {
        return Err(format!("{} has a space, `:` or `$` in its path", shown.display()));
    }
    Ok(shown.to_owned())
}

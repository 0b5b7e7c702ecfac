//! The program that a child starts as: this one again, or the one that the spawner names.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io, ptr};

use super::before_main::{KEEPER_VARIABLE, MODULE_VARIABLE};
use super::task::Entry;
use crate::process::declaring::lookup::CHILD_NAME;
use crate::process::declaring::registry;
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
        let start = match executable {
            Some(_) => Start::default(),
            None => Start::of(entry).map_err(|problem| {
                let remedy =
                    "link the roles into a program, and name it with `Spawner::executable`";
                format!("its shared library {problem}; {remedy}")
            })?,
        };
        if !start.preloaded.is_empty() {
            set("LD_PRELOAD", start.preloaded.join(OsStr::new(":")));
        }
        // If the loader fails to preload it, the host's own `main` runs, so pass the most harmless
        // argument.
        if start.library.is_some() {
            arguments.push("--version".into());
        }
        set(variable, start.library.unwrap_or_default());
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

/// How a child that is this program again gets to the constructor in which it starts.
#[derive(Default)]
struct Start {
    /// The library that holds the constructor. `None` for the executable.
    library: Option<OsString>,
    /// The libraries that the program may have loaded long after `main` began. The loader runs their
    /// constructors from last to first, and then the executable's.
    preloaded: Vec<OsString>,
}

impl Start {
    /// A child never returns to the loader, so it starts in the last module that registers a role.
    fn of(entry: Entry) -> Result<Self, String> {
        let modules = match entry {
            Entry::Keeper => Vec::from_iter(Module::own()),
            Entry::Dispatch | Entry::RegisteredRole => modules_with_roles(),
        };
        let (mut preloaded, mut is_in_executable) = (Vec::new(), false);
        for module in modules {
            if module.library.is_none() {
                is_in_executable = true;
                continue;
            }
            let path = current_path(&module)?;
            // One that registered before the executable is loaded with it anyway.
            if !is_in_executable {
                preloaded.push(preloadable(path)?);
            }
        }
        Ok(Self { library: preloaded.first().filter(|_| !is_in_executable).cloned(), preloaded })
    }
}

/// The modules that have registered roles with this copy of the crate, the latest first.
fn modules_with_roles() -> Vec<Module> {
    let (mut others, mut found) = (Module::all(), Vec::<Module>::new());
    for address in registry::all().map(|registration| ptr::from_ref(registration).addr()) {
        let index = others.iter().position(|module| module.holds(address));
        found.extend(index.map(|index| others.swap_remove(index)));
    }
    found
}

/// The library's path from `/proc/self/maps`, which is absolute and shows if the file was deleted.
fn current_path(library: &Module) -> Result<PathBuf, String> {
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
    Ok(shown.to_owned())
}

/// `LD_PRELOAD` is split at spaces and colons, and the loader expands `$`.
fn preloadable(path: PathBuf) -> Result<OsString, String> {
    if path.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte)) {
        return Err(format!("{} has a space, `:` or `$` in its path", path.display()));
    }
    Ok(path.into())
}

//! The command that starts a child: this program again, or the one that the spawner names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::constructor::MODULE_VARIABLE;
use crate::process::SpawnError;
use crate::process::launch::dispatch::CHILD_NAME;
use crate::sys::module::Module;

/// This name for the program still works after the file has been replaced or deleted.
const OWN_PROGRAM: &str = "/proc/self/exe";

/// `is_registered` says that the child can find all its roles before `main`.
pub(super) fn command(
    name: &'static str,
    executable: Option<&Path>,
    is_registered: bool,
) -> Result<Command, SpawnError> {
    let mut command = Command::new(executable.unwrap_or(Path::new(OWN_PROGRAM)));
    command.arg0(CHILD_NAME).env_clear();
    // The loader may need it. The child clears its environment before it runs the role.
    command.envs(env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
    if is_registered {
        let library = Module::own().filter(|own| executable.is_none() && own.library.is_some());
        let library =
            library.map(|library| preloadable(&library)).transpose().map_err(|problem| {
                let remedy =
                    "link the roles into a program, and name it with `Spawner::executable`";
                SpawnError::Setup(name, format!("its shared library {problem}; {remedy}").into())
            })?;
        if let Some(path) = &library {
            // The host may have loaded the library long after `main` began. Should the loader pass
            // over it now, that `main` runs, and so it gets the argument that does least.
            command.env("LD_PRELOAD", path).arg("--version");
        }
        command.env(MODULE_VARIABLE, library.unwrap_or_default());
    }
    command.arg(name);
    Ok(command)
}

/// The library's path by the kernel's account, which is absolute and tells if the file has gone.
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
    // `LD_PRELOAD` is split at the first two, and expands the third.
    if path.iter().any(|byte| b" :$".contains(byte)) {
        return Err(format!("{} has a space, `:` or `$` in its path", shown.display()));
    }
    Ok(shown.to_owned())
}

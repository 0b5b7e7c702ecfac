//! On Windows the parent puts a child in a job and an AppContainer, and the child adds the rest.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::paths;
use crate::sandbox::policy::{Grant, Resource};
use crate::sandbox::right::Right;
use crate::sandbox::{Layer, Layers, Policy};
use crate::sys::os::container::{Container, Use};
use crate::sys::os::job::Limits;
use crate::sys::os::mitigation::Mitigation;
use crate::sys::os::{self, Walls, token};

pub(crate) const MAIN_LAYER: Layer = Layer::AppContainer;

/// The reason for a layer that was asked for with no error.
const UNSET: &str = "the system does not report it as in force";

pub(super) fn can_express(right: &Right) -> bool {
    use Resource::{AddressSpace, CoreFile, Descriptors, FileSize, Tasks};
    !matches!(
        right,
        Right::Limit(AddressSpace | Descriptors | FileSize | CoreFile | Tasks, _)
            | Right::Grant(Grant::Hidden(_))
    )
}

/// Each with whether it applies to `policy`.
pub(super) fn implied_but_unenforced(policy: &Policy) -> Vec<(bool, &'static str)> {
    vec![
        (true, "the ban on reading the system's own files and registry keys"),
        (true, "the ban on writing the container's own folder, which outlasts the role"),
        (true, "that children of one role with one policy cannot reach each other"),
        (true, "that shared memory and temporary files count against its memory limit"),
        (policy.has(Grant::Network), "the ban on listening on a private network"),
        (policy.has(Grant::Network) && !policy.has(Grant::Dns), "the ban on looking names up"),
    ]
}

fn limits(policy: &Policy) -> Limits {
    Limits { memory: policy.limit_on(Resource::Memory) }
}

fn grants<'a>(
    policy: &'a Policy,
    temp_dir: Option<&'a Path>,
) -> impl Iterator<Item = (&'a Path, Use)> {
    let readable = policy.readable.iter().map(|path| (path.as_ref(), Use::Read));
    let writable =
        policy.writable.iter().map(Path::new).chain(temp_dir).map(|path| (path, Use::Write));
    policy.listed().map(|path| (path, Use::List)).chain(readable).chain(writable)
}

pub(crate) fn build_walls(
    program: &Path,
    role: &str,
    policy: &Policy,
    temp_dir: Option<&Path>,
    layers: &mut Layers,
) -> io::Result<Walls> {
    let paths = grants(policy, temp_dir).chain([(program, Use::Read)]);
    let paths = paths.map(|(path, usage)| Ok((paths::granted(path, policy)?, usage)));
    let paths = paths.collect::<io::Result<Vec<_>>>()?;
    // Processes of one container can reach each other, so each policy has its own. A relative grant
    // is another grant in another directory.
    let (mut key, directory) = (DefaultHasher::new(), env::current_dir().ok());
    (program, role, policy.to_string(), &directory).hash(&mut key);

    let container = Container::new(key.finish(), policy.has(Grant::Network));
    let mut container =
        container.map_err(|reason| layers.record(Layer::AppContainer, Err(reason))).ok();
    if let Some(container) = &mut container {
        for (path, usage) in paths {
            match container.allow(&path, usage) {
                // The system's own files are not this user's to change, and containers may read them.
                Err(error)
                    if error.kind() == io::ErrorKind::PermissionDenied && usage != Use::Write => {}
                allowed => allowed.map_err(|error| cannot_grant(&path, &error))?,
            }
        }
        // A child may well do without these. If it cannot, it fails to load or says what it lacks.
        let libraries = libraries_of(program).into_iter().map(|path| (path, Use::Read));
        for (path, usage) in libraries.chain(directory.map(|path| (path, Use::Enter))) {
            let _ = container.allow(&path, usage);
        }
    }
    Ok(Walls { limits: Some(limits(policy)), container })
}

/// The DLLs that `program` may need, less the system's. They are known only if it is this program.
fn libraries_of(program: &Path) -> Vec<PathBuf> {
    if !env::current_exe().is_ok_and(|own| own == program) {
        return Vec::new();
    }
    let system = env::var_os("SystemRoot").map(|path| path.to_ascii_lowercase());
    let is_the_systems = |path: &Path| {
        system.as_ref().is_some_and(|system| {
            Path::new(&path.as_os_str().to_ascii_lowercase()).starts_with(system)
        })
    };
    let mut files = os::image::loaded_files().unwrap_or_default();
    files.retain(|path| path != program && !is_the_systems(path));
    files
}

fn cannot_grant(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!("its AppContainer cannot be granted {}: {error}", path.display()),
    )
}

pub(crate) fn confine(
    policy: &Policy,
    temp_dir: Option<&Path>,
    layers: &mut Layers,
) -> io::Result<()> {
    for (path, _) in grants(policy, temp_dir) {
        let opened = if path.is_dir() {
            fs::read_dir(path).map(drop)
        } else {
            fs::File::open(path).map(drop)
        };
        if let Err(error) = opened
            && error.kind() == io::ErrorKind::PermissionDenied
        {
            return Err(cannot_grant(path, &error));
        }
    }
    if let Some(path) = temp_dir {
        // Starting in a container has pointed both at the container's own folder.
        for name in ["TMP", "TEMP"] {
            os::set_variable(name, path.as_os_str());
        }
    }
    // A container has lowered it already, and may then forbid the attempt.
    let _ = token::lower_integrity();
    layers.record(Layer::AppContainer, confirmed(token::is_in_container()));
    layers.record(Layer::LowIntegrity, confirmed(token::has_low_integrity()));
    layers.record(Layer::Limits, confirmed(limits(policy).are_in_force()));
    layers.record(Layer::Mitigations, mitigate(policy));
    Ok(())
}

fn confirmed(answer: io::Result<bool>) -> io::Result<()> {
    if answer? { Ok(()) } else { Err(io::Error::other(UNSET)) }
}

fn mitigate(policy: &Policy) -> Result<(), String> {
    let mut missing = Vec::new();
    for mitigation in Mitigation::ALL {
        if mitigation == Mitigation::NO_DYNAMIC_CODE && policy.has(Grant::ExecutableMemory) {
            continue;
        }
        let refusal = mitigation.turn_on().err();
        if !mitigation.is_on() {
            let reason = refusal.map_or(UNSET.to_owned(), |error| error.to_string());
            let reason = mitigation.obstacle().unwrap_or(&reason);
            missing.push(format!("{} ({reason})", mitigation.name));
        }
    }
    if missing.is_empty() { Ok(()) } else { Err(format!("it lacks {}", missing.join(", "))) }
}

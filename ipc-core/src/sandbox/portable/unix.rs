//! On macOS a child confines itself, with resource limits and a Seatbelt profile.

use std::ffi::{CString, OsStr};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::{Command, Stdio};

use nix::sys::resource::Resource::{RLIMIT_CORE, RLIMIT_FSIZE, RLIMIT_NOFILE};
use nix::sys::resource::{getrlimit, setrlimit};

use super::paths;
use super::seatbelt::{Paths, Profile};
use crate::sandbox::policy::{Grant, Resource};
use crate::sandbox::right::Right;
use crate::sandbox::{Layer, Layers, Policy};
use crate::sys::os::{self, OPEN_MAX, Walls};

pub(crate) const MAIN_LAYER: Layer = Layer::Seatbelt;

/// Every system has it, and it does nothing.
const HARMLESS_PROGRAM: &str = "/usr/bin/true";

pub(super) fn can_express(right: &Right) -> bool {
    !matches!(right, Right::Limit(Resource::AddressSpace | Resource::Tasks, _))
}

/// Each with whether it applies to `policy`.
pub(super) fn implied_but_unenforced(policy: &Policy) -> Vec<(bool, &'static str)> {
    vec![
        (
            !policy.has(Grant::ExecutableMemory),
            "the ban on executable memory, other than mapped files",
        ),
        (policy.has(Grant::Network), "the ban on binding a UDP port"),
        (true, "that temporary files and unmapped shared memory count against its memory limit"),
        (true, "that a compromised role dies with its parent"),
    ]
}

pub(crate) fn build_walls(
    _: &Path,
    _: &str,
    _: &Policy,
    _: Option<&Path>,
    _: &mut Layers,
) -> io::Result<Walls> {
    Ok(Walls {})
}

pub(crate) fn confine(
    policy: &Policy,
    temp_dir: Option<&Path>,
    layers: &mut Layers,
) -> io::Result<()> {
    let resolve = |path: &Path| paths::granted(path, policy);
    let resolve_all =
        |paths: &mut dyn Iterator<Item = &Path>| paths.map(resolve).collect::<io::Result<_>>();
    let paths = Paths {
        listed: resolve_all(&mut policy.listed())?,
        readable: resolve_all(&mut policy.readable.iter().map(Path::new))?,
        writable: resolve_all(&mut policy.writable.iter().map(Path::new))?,
        scratch: temp_dir.map(Path::canonicalize).transpose()?,
        hidden: policy.hidden().map(|it| paths::hidden(it, policy)).collect::<io::Result<_>>()?,
    };
    let profile = Profile::new(policy, paths, &os::shared_memory_prefix());
    layers.record(Layer::Seatbelt, apply(profile).and_then(|()| probe()));
    layers.record(Layer::Limits, apply_limits(policy));
    Ok(())
}

fn apply(Profile { rules, parameters }: Profile) -> io::Result<()> {
    let c_string = |text: &OsStr| CString::new(text.to_owned().into_vec());
    let parameters =
        parameters.iter().map(|(name, value)| Ok((c_string(name.as_ref())?, c_string(value)?)));
    os::host::apply_profile(
        &CString::new(rules.join("\n"))?,
        &parameters.collect::<io::Result<Vec<_>>>()?,
    )
}

/// Tries two things that no profile allows.
fn probe() -> io::Result<()> {
    if os::host::look_up_a_service().is_ok() {
        return Err(io::Error::other("under its profile, it could still look up a Mach service"));
    }
    match Command::new(HARMLESS_PROGRAM).stdin(Stdio::inherit()).status() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        _ => Err(io::Error::other("under its profile, it was not refused a new process")),
    }
}

fn apply_limits(policy: &Policy) -> io::Result<()> {
    let limits = [
        (RLIMIT_NOFILE, policy.limit_on(Resource::Descriptors).min(OPEN_MAX)),
        (RLIMIT_FSIZE, policy.limit_on(Resource::FileSize)),
        (RLIMIT_CORE, policy.limit_on(Resource::CoreFile)),
    ];
    for (resource, wanted) in limits {
        let limit = wanted.min(getrlimit(resource)?.1);
        setrlimit(resource, limit, limit)?;
        if getrlimit(resource)?.1 > wanted {
            return Err(io::Error::other(format!(
                "{resource:?} reads back as higher than it was set"
            )));
        }
    }
    Ok(())
}

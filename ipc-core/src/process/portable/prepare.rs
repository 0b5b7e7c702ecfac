//! In the parent: makes a process and all that it needs.

use std::path::{Path, PathBuf};
use std::{env, io};

use super::budget::Limits;
use super::confine::{DISPATCHED, REGISTERED, Surroundings, Task, reporting};
use super::watch::{Resources, watch};
use crate::Unconnected;
use crate::process::declaring::lookup::{self, CHILD_NAME};
use crate::process::launching::bootstrap::Orders;
use crate::process::launching::handshake::{Handshake, begin, check_layers};
use crate::process::launching::spawner::{Confinement, Options};
use crate::process::watching::logs;
use crate::process::{AnyRole, Child, SpawnError};
use crate::sandbox::policy::Grant;
use crate::sandbox::portable::{MAIN_LAYER, build_walls, record_gaps};
use crate::sandbox::{Layer, Layers, Policy};
use crate::session::unconnected::End;
use crate::sys::os::{self, Process, Walls};
use crate::sys::{Handle, tree};

/// Removed when dropped, which must not be before its child has ended.
pub(super) struct TempDir(PathBuf);

impl TempDir {
    fn create() -> io::Result<Self> {
        let parent = std::path::absolute(env::temp_dir())?;
        tree::create(&parent, "ipc-core-temp-").map(Self).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("no temporary directory can be made in {}: {error}", parent.display()),
            )
        })
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        let _ = tree::remove(&self.0);
    }
}

pub(in crate::process) fn exec_role(
    role: &dyn AnyRole,
    link: End,
    options: &Options,
) -> Result<Child, SpawnError> {
    let name = lookup::name_of(role, options.executable.is_some())?;
    let (program, policy) = (program(role.name(), options)?, options.policy_of(role));
    // A child that has not asked for one does without, if the host has no room for it.
    let temp_dir = match policy.has(Grant::TempDir).then(TempDir::create) {
        Some(Err(error)) if policy.grants.contains(&Grant::TempDir) => return Err(error.into()),
        made => made.and_then(Result::ok),
    };
    let temp_path = temp_dir.as_ref().map(|directory| directory.0.clone());

    let mut layers = Layers::default();
    if options.cgroup.is_some() {
        layers.record(Layer::Cgroup, Err("only Linux has cgroups"));
    }
    let walls = match options.confinement {
        Confinement::None => Walls::default(),
        Confinement::Audit => {
            return Err(SpawnError::Setup(role.name(), "only Linux has audit mode".into()));
        }
        Confinement::Full => {
            record_gaps(&policy, &mut layers);
            build_walls(&program, role.name(), &policy, temp_path.as_deref(), &mut layers)
                .map_err(|error| SpawnError::Setup(role.name(), error.to_string().into()))?
        }
    };
    check_layers(&layers, options)?;

    let (their_report, report) = crate::link::<reporting::Child>()?;
    let (logs, forwarding) = logs::Source::open(role.name())?.unzip();
    let is_confined = options.confinement == Confinement::Full;
    let limits = if is_confined { Limits::of(&policy) } else { Limits::default() };
    let resources = Resources { report: report.open()?, logs, temp_dir, limits };
    let mut environment = policy.environment();
    // The child removes those that are not granted, once it has been loaded.
    let for_loader = os::LOADER_VARIABLES.iter();
    environment.extend(for_loader.filter_map(|&name| Some((name.into(), env::var_os(name)?))));
    environment.extend(temp_path.clone().map(|path| ("TMPDIR".into(), path.into())));
    if policy.has(Grant::Tolerance) && !environment.iter().any(|(name, _)| name == "HOME") {
        environment.extend(temp_path.clone().map(|path| ("HOME".into(), path.into())));
    }
    let entry = if name.registered.is_some() { REGISTERED } else { DISPATCHED };
    let started = Process::spawn(&program, [CHILD_NAME, entry], environment, &walls)
        .map_err(|error| named(&program, &error))?;
    let (liveness, side, socket) = watch(role.name(), started, resources)?;

    let surroundings = Surroundings {
        report: their_report,
        temp_dir: temp_path.map(PathBuf::into_os_string),
        directory: base_of_relative_paths(&policy).map(PathBuf::into_os_string),
        layers: layers.clone(),
        needs_main_layer: MAIN_LAYER.is_required(),
    };
    let task = Task { name, policy, confinement: options.confinement };
    let orders = Orders {
        task,
        link,
        surroundings,
        is_strict: options.is_strict,
        max_size: role.size_limit().0,
        logs: forwarding,
        warm_up_value: options.warm_up_value.clone(),
    };
    let handshake = Handshake { liveness, side, layers, options };
    match begin(Unconnected::on_socket(socket), orders) {
        Ok(starting) => handshake.finish(starting),
        Err(error) => Err(handshake.explain(error)),
    }
}

fn base_of_relative_paths(policy: &Policy) -> Option<PathBuf> {
    policy.paths().any(Path::is_relative).then(env::current_dir)?.ok()
}

/// Only a child on Linux has listeners to hand over.
pub(in crate::process) fn take_over(
    _: &mut Child,
    _: Vec<Handle>,
    _: Confinement,
) -> io::Result<()> {
    Ok(())
}

fn program(role: &'static str, options: &Options) -> Result<PathBuf, SpawnError> {
    match &options.executable {
        Some(path) => Ok(std::path::absolute(path).map_err(|error| named(path, &error))?),
        None if os::image::is_in_executable() => Ok(env::current_exe()?),
        // The host would never load it, and would run its own `main` again.
        None => Err(SpawnError::Setup(
            role,
            "it is in a dynamic library; link the roles into a program, and name it with `Spawner::executable`".into(),
        )),
    }
}

fn named(program: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", program.display()))
}

//! One cgroup v2 for each child, beneath a directory that the program was given.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io, process};

use nix::sys::statfs::{CGROUP2_SUPER_MAGIC, statfs};

use crate::capability::WriteFile;
use crate::process::Exit;
use crate::sandbox::linux::{KEEPERS_TASKS, Plan, Resource};

/// More than any host has, and than the kernel takes as a limit.
const MAX_TASKS: u64 = 1 << 22;

/// Starts the name of every cgroup made here. The parent's process ID follows.
const PREFIX: &str = "ipc-core-";

/// Removed when dropped.
pub(super) struct Cgroup(PathBuf);

impl Cgroup {
    /// Returns the cgroup and its `cgroup.procs`.
    pub(super) fn create(parent: &Path, role: &str, plan: &Plan) -> io::Result<(Self, WriteFile)> {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        if statfs(parent)?.filesystem_type() != CGROUP2_SUPER_MAGIC {
            return Err(io::Error::other("it is not a cgroup v2"));
        }
        let controllers = fs::read_to_string(parent.join("cgroup.controllers"))?;
        let has = |controller| controllers.split_whitespace().any(|name| name == controller);
        if !has("memory") {
            return Err(io::Error::other("the memory controller is not delegated to it"));
        }
        let wanted = if has("pids") { "+memory +pids" } else { "+memory" };
        fs::write(parent.join("cgroup.subtree_control"), wanted)?;
        let number = CREATED.fetch_add(1, Ordering::Relaxed);
        if number == 0 {
            remove_orphans(parent)?;
        }
        let role = role.replace(|character: char| !character.is_alphanumeric(), "_");
        let path = parent.join(format!("{PREFIX}{}-{number}-{role}", process::id()));
        fs::create_dir(&path)?;
        let cgroup = Self(path);
        fs::write(cgroup.0.join("memory.max"), plan.policy.limit_on(Resource::Memory).to_string())?;
        let helpers = if plan.is_program() { KEEPERS_TASKS } else { 0 };
        let tasks = plan.policy.limit_on(Resource::Tasks).saturating_add(helpers);
        if has("pids") && tasks < MAX_TASKS {
            fs::write(cgroup.0.join("pids.max"), tasks.to_string())?;
        }
        // The file is absent where the kernel does not account for swap.
        let _ = fs::write(cgroup.0.join("memory.swap.max"), "0");
        let processes =
            fs::File::options().write(true).open(cgroup.0.join("cgroup.procs"))?.try_into()?;
        Ok((cgroup, processes))
    }

    /// The limit here that a child's `exit` is to be put down to, if any.
    pub(super) fn explain(&self, exit: &Exit) -> Option<Exit> {
        let has_counted = |file, event| {
            let events = fs::read_to_string(self.0.join(file)).unwrap_or_default();
            events.lines().any(|line| line.strip_prefix(event).is_some_and(|count| count != "0"))
        };
        match exit {
            Exit::Signalled(_) if has_counted("memory.events", "oom_kill ") => {
                Some(Exit::OutOfMemory)
            }
            // The kernel only refuses the task, and the child then gives up in its own way.
            Exit::Code(_) | Exit::Failed(_) | Exit::Panicked(_) | Exit::Crashed { .. } => {
                has_counted("pids.events", "max ").then_some(Exit::TooManyTasks)
            }
            _ => None,
        }
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

/// Removes the cgroups left behind by any parent that ended before it had reaped its children.
fn remove_orphans(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)?.flatten() {
        let name = entry.file_name();
        let owner = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.split('-').next());
        if owner.is_some_and(|owner| !Path::new("/proc").join(owner).exists()) {
            // The kernel refuses if it still holds a process.
            let _ = fs::remove_dir(entry.path());
        }
    }
    Ok(())
}

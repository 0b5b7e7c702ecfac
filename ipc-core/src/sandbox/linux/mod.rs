//! Applies a policy to the calling process with Linux's mechanisms.
//!
//! A policy becomes a `plan`, and the plan's paths a `view`. `machine` builds both around the
//! process, and `seal` closes it.

mod advice;
mod allowlist;
mod attempt;
mod audit;
pub(crate) mod constructors;
pub(crate) mod file_calls;
pub(crate) mod filter;
mod isolation;
mod loopback;
mod machine;
mod mounts;
mod network;
mod plan;
mod program;
pub(crate) mod public;
mod ruleset;
mod seal;
mod tolerance;
pub(crate) mod view;

use std::io;
use std::path::Path;

pub(crate) use advice::Judge;
pub(crate) use allowlist::{OPEN, STAT, zygote_clone_flags};
pub(crate) use attempt::{Attempt, Inspect, descriptor_named};
pub(crate) use audit::{Audit, install as audit};
pub(crate) use filter::Filter;
pub(crate) use isolation::explain_refusal;
pub(crate) use loopback::Server;
pub(crate) use machine::{Furniture, Machine, Namespaces, Site};
pub(crate) use mounts::FILE_COST;
use nix::unistd::Pid;
pub(crate) use plan::{Access, Files, Footing, Plan, Subject};
pub(crate) use program::interpreter;
pub(crate) use ruleset::restrict_writes;
pub(crate) use seal::{
    KEEPERS_TASKS, check_room, is_beyond_a_lockdown, limit_descriptors, seal_broker,
};

use super::Policy;
use super::policy::Grant;
pub(crate) use super::policy::Resource;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!(
    "the sandbox supports x86_64 and aarch64; elsewhere, turn off the `multi-process` feature"
);

/// The process ID of a zygote's child inside its own PID namespace.
const INIT: Pid = Pid::from_raw(1);

const IN_FORCE: Result<(), &str> = Ok(());

impl Policy {
    /// The numbers of the system calls that it allows one by one.
    pub(crate) fn allowed_by_name(&self) -> impl Iterator<Item = i32> {
        self.syscalls.iter().filter(|(_, errno)| errno.is_none()).map(|(&call, _)| call)
    }
}

/// Why a zygote cannot hold a role with this policy, if it cannot.
pub(crate) fn beyond_a_zygote(policy: &Policy) -> Option<&'static str> {
    let has_paths =
        Plan::for_role(policy.clone()).needs_paths() || policy.hidden().next().is_some();
    [(policy.has(Grant::Network), "the network"), (has_paths, "paths")]
        .into_iter()
        .find_map(|(is_granted, right)| is_granted.then_some(right))
}

pub(crate) fn cannot_open(granted: &Path, error: io::Error) -> io::Error {
    let is_absent = error.kind() == io::ErrorKind::NotFound;
    let advice = if is_absent { "; to have it created, grant its directory" } else { "" };
    let reason =
        format!("the granted path {} cannot be opened: {error}{advice}", granted.display());
    io::Error::new(error.kind(), reason)
}

/// Why a child that writes `path` cannot start under a lockdown.
pub(crate) fn undeclared(path: &Path) -> String {
    format!(
        "its policy writes {}, which the lockdown does not allow; add that with \
         `Lockdown::write` or `Lockdown::role`",
        path.display()
    )
}

/// Linux can express all of any policy.
pub(super) fn unenforced(_: &Policy) -> Vec<String> {
    Vec::new()
}

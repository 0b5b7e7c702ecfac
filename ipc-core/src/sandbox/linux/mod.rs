//! Applies a policy to the calling process with Linux's mechanisms.

mod allowlist;
pub(crate) mod filter;
mod isolation;
mod paths;
mod tolerance;

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

pub(crate) use allowlist::zygote_clone_flags;
use filter::Otherwise;
use nix::sys::prctl;
use nix::sys::resource::{self, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use nix::unistd::getpid;
pub(crate) use paths::restrict_writes;

use super::policy::Grant;
pub(crate) use super::policy::Resource;
use super::{Layer, Layers, Policy};
use crate::sys;
use crate::sys::process::SingleThreaded;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!(
    "the sandbox supports x86_64 and aarch64; elsewhere, turn off the `multi-process` feature"
);

const NULL_DEVICE: &str = "/dev/null";

/// Applies the layers that a zygote can apply once for all its children.
pub(crate) fn isolate(
    alone: &SingleThreaded,
    policy: &Policy,
    layers: &mut Layers,
) -> io::Result<()> {
    if policy.has(Grant::Dns) {
        alone.resolve_without_modules();
    }
    layers.record(Layer::UserNamespace, isolation::enter_user_namespace()?);
    if !policy.has(Grant::Network) {
        layers.record(Layer::NetworkNamespace, isolation::leave_network()?);
    }
    if !policy.has_paths() {
        layers.record(Layer::EmptyRoot, isolation::empty_root(alone)?);
    }
    sys::process::drop_bounding_set();
    layers.record(Layer::Landlock, paths::restrict_role(policy)?);
    Ok(())
}

/// `/dev/null`, opened while it has a name, if one of these policies is tolerant.
pub(crate) fn null_device<'a>(mut policies: impl Iterator<Item = &'a Policy>) -> Option<OwnedFd> {
    let open = || File::options().read(true).write(true).open(NULL_DEVICE).ok();
    policies.any(|policy| policy.has(Grant::Tolerance)).then(open)?.map(OwnedFd::from)
}

/// Applies the limits and the filter. `null` is from [`null_device`].
pub(crate) fn seal(policy: &Policy, null: Option<OwnedFd>, layers: &mut Layers) -> io::Result<()> {
    if policy.has(Grant::Tolerance) {
        sys::emulate::tolerate_paths(null);
    } else {
        drop(null);
    }
    let limits = [
        (Resource::Memory, resource::Resource::RLIMIT_DATA),
        (Resource::AddressSpace, resource::Resource::RLIMIT_AS),
        (Resource::Descriptors, resource::Resource::RLIMIT_NOFILE),
        (Resource::FileSize, resource::Resource::RLIMIT_FSIZE),
        (Resource::CoreFile, resource::Resource::RLIMIT_CORE),
    ];
    for (ours, theirs) in limits {
        let limit = policy.limit_on(ours).min(getrlimit(theirs)?.1);
        setrlimit(theirs, limit, limit)?;
    }
    sys::process::drop_capabilities()?;
    harden()?;
    allowlist::for_role(policy, Some(getpid())).install(Otherwise::Trap, layers)
}

/// Installs a filter that stops nothing, and returns the listener that sees what it would have.
pub(crate) fn audit(policy: &Policy) -> io::Result<OwnedFd> {
    harden()?;
    let rules = allowlist::for_role(policy, Some(getpid()));
    sys::seccomp::install_with_listener(&rules.compile(Otherwise::Notify)?)
}

/// Confines a zygote to what its children may do, and what it takes to fork and seal them.
///
/// It keeps the capabilities of its own user namespace, which it needs to make PID namespaces.
pub(crate) fn seal_zygote<'a>(
    alone: &SingleThreaded,
    policies: impl Iterator<Item = &'a Policy>,
    layers: &mut Layers,
) -> io::Result<()> {
    layers.record(Layer::PidNamespace, isolation::try_pid_namespace(alone)?);
    let has_pid_namespaces = layers.has(Layer::PidNamespace);
    if !has_pid_namespaces {
        sys::process::drop_capabilities()?;
    }
    harden()?;
    allowlist::for_zygote(policies, has_pid_namespaces).install(Otherwise::Trap, layers)
}

/// Installs the filter of a program that locks itself down.
pub(crate) fn seal_broker(layers: &mut Layers) -> io::Result<()> {
    allowlist::denied_to_broker().install(Otherwise::Allow, layers)
}

/// A change of credentials resets the first two, so they come after the last one.
fn harden() -> io::Result<()> {
    prctl::set_dumpable(false)?;
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    Ok(prctl::set_no_new_privs()?)
}

/// Why a zygote cannot hold a role with this policy, if it cannot.
pub(crate) fn beyond_a_zygote(policy: &Policy) -> Option<&'static str> {
    [(policy.has(Grant::Network), "the network"), (policy.has_paths(), "paths")]
        .into_iter()
        .find_map(|(is_granted, right)| is_granted.then_some(right))
}

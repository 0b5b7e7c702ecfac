//! Applies a policy on macOS and Windows. `host` has the mechanisms of the one that this is.
//!
//! A child records a layer only on the system's own word, or after seeing it stop something.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod host;
mod paths;
#[cfg(unix)]
mod seatbelt;

pub(crate) use host::{MAIN_LAYER, build_walls, confine};

use super::policy::{Grant, Resource};
use super::right::Right;
use super::{Layer, Layers, Policy};

pub(super) fn can_express(right: &Right) -> bool {
    match right {
        Right::Limit(_, u64::MAX) => true,
        Right::Grant(Grant::Connection(_)) => false,
        _ => host::can_express(right),
    }
}

/// The parts that a policy names, and this system cannot express, as the calls that added them.
fn inexpressible(policy: &Policy) -> Vec<String> {
    policy.rights().iter().filter(|right| !can_express(right)).map(Right::to_string).collect()
}

pub(super) fn unenforced(policy: &Policy) -> Vec<String> {
    let defaults = [Resource::Memory, Resource::Tasks, Resource::Descriptors, Resource::FileSize]
        .into_iter()
        .filter(|resource| !policy.limits.contains_key(resource))
        .map(|resource| Right::Limit(resource, policy.limit_on(resource)))
        .filter(|limit| !host::can_express(limit))
        .map(|limit| format!("the default of {limit}"));
    let common =
        [(true, "the list of system calls"), (!policy.has(Grant::Threads), "the ban on threads")];
    let implied = common.into_iter().chain(host::implied_but_unenforced(policy));
    let implied = implied.filter(|&(applies, _)| applies).map(|(_, part)| part.to_owned());
    inexpressible(policy).into_iter().chain(defaults).chain(implied).collect()
}

pub(crate) fn record_gaps(policy: &Policy, layers: &mut Layers) {
    let parts = inexpressible(policy);
    let gaps = || format!("this system cannot express {}", parts.join(" or "));
    layers.record(Layer::WholePolicy, if parts.is_empty() { Ok(()) } else { Err(gaps()) });
}

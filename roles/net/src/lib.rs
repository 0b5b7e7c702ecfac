//! Net, the only service with a network: DNS, TLS, HTTP, and the policy on who may reach and read
//! what.
//!
//! `service` and `clients` serve the links, `exchange` follows one request through its redirects,
//! and `policy` decides, without I/O.

#![forbid(unsafe_code)]

mod allowance;
mod budgets;
mod clients;
mod connect;
mod download;
mod exchange;
mod flight;
#[doc(hidden)]
pub mod fuzzing;
mod inflate;
mod policy;
mod pools;
mod proxy;
mod send;
mod service;
mod upload;
mod zone;

pub use connect::resolve::resolver;
use contracts::net_control;
use ipc_core::Role;
use ipc_core::sandbox::Policy;
pub use service::serve;

/// The role. Lookups block, so they get threads of their own.
pub static ROLE: Role<net_control::Net> = Role::new("net", service::run).policy(|| {
    let policy = Policy::minimal().dns().async_runtime().threads().max_descriptors(u64::MAX);
    let policy = policy.max_memory(budgets::MEMORY);
    match connect::tls::system_bundle() {
        Some(bundle) => policy.read(bundle),
        None => policy,
    }
});

/// An error and its causes. hyper's own say little without theirs.
fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut causes: Vec<_> = std::iter::successors(Some(error), |error| error.source())
        .map(ToString::to_string)
        .collect();
    causes.dedup();
    causes.join(": ")
}

//! Net, the only role with a network: DNS, HTTP, and the policy on what may be reached.

#![forbid(unsafe_code)]

mod address;
mod client;
mod service;

use contracts::network;
use ipc_core::Role;
use ipc_core::sandbox::Policy;

/// The role. Lookups block, so they get threads of their own.
pub static ROLE: Role<network::Net> = Role::new("net", service::run)
    .policy(|| Policy::baseline().dns().async_runtime().threads().max_descriptors(u64::MAX));

//! Kills, full disks and the like. Nothing that was acknowledged is lost, nothing is left behind,
//! and the next start works.

mod broker;
mod descriptors;
mod disks;
mod kills;
mod ledger;
#[path = "../services/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "other tests use the rest")]
mod support;

ipc_core::register!(
    net::ROLE,
    vault::ROLE,
    storage::ROLE,
    font::ROLE,
    gpu::ROLE,
    renderer::ROLE,
    decoder::ROLE
);

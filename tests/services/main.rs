//! Net and the vault as real, sandboxed processes: through the engine's API, and link by link.

mod cookies;
mod crashes;
mod fetching;
mod isolation;
mod pages;
mod secrecy;
mod support;
mod zones;

ipc_core::test_roles!(net::ROLE, vault::ROLE, renderer::ROLE);

//! Net and the vault as real, sandboxed processes: through the engine's API, and link by link.

mod audio;
mod budgets;
mod cookies;
mod crashes;
mod fetching;
mod isolation;
mod pages;
mod posts;
mod renderers;
mod renders;
mod secrecy;
#[expect(dead_code, reason = "other tests use the rest")]
mod support;
mod tabs;
mod zones;

ipc_core::register!(
    net::ROLE,
    budgets::PAIR_MAKER,
    vault::ROLE,
    storage::ROLE,
    font::ROLE,
    gpu::ROLE,
    ::audio::ROLE,
    renderer::ROLE,
    decoder::ROLE
);

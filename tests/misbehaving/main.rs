//! The engine against roles that break every rule on their own links.
//!
//! `dispatch` finds a role by its name, so this binary alone has a stand-in for the renderer, the
//! decoder and net. Each is the real role until its input tells it otherwise.

mod declarations;
mod decoders;
mod exhaustion;
mod greed;
mod lies;
mod memory;
mod network;
mod printing;
mod rogue;
mod stage;
#[path = "../services/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "other tests use the rest")]
mod support;
mod theft;

ipc_core::__before_main!(|_later| start());

#[expect(unsafe_code)]
fn start() {
    ipc_core::dispatch(&[
        &network::ROLE,
        &vault::ROLE,
        &storage::ROLE,
        &font::ROLE,
        &gpu::ROLE,
        &rogue::ROLE,
        &decoders::ROLE,
    ]);
    // Naming a child's frames loads this program's debug information, which would count as the broker's growth.
    // SAFETY: there is no other thread before `main`.
    unsafe { std::env::remove_var("RUST_BACKTRACE") };
}

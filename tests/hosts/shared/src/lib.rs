//! A Rust dylib. It holds the one copy of `ipc-core`, which all that links to it shares.

use ipc_core::{Function, Role};

#[ipc_core::sandboxed]
pub fn place() -> String {
    confined("dylib")
}

pub static DOUBLE: Role<Function<u32, u32>> = Role::function("double", |number| number * 2);
ipc_core::register!(DOUBLE);

pub fn confined(place: &str) -> String {
    assert!(std::fs::metadata("/etc/passwd").is_err(), "there is no sandbox");
    place.to_owned()
}

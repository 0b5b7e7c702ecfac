//! The example is in `linux.rs`, since only Linux has `Listener`.

#[cfg(linux_backend)]
mod linux;

#[cfg(linux_backend)]
use linux::main;

#[cfg(not(linux_backend))]
fn main() -> ipc_core::process::Outcome {
    Err("this example needs Linux".into())
}

//! Roles in real processes, and the capabilities that they pass. It pins what Linux, macOS and
//! Windows must do alike.

mod capabilities;
mod confinement;
mod endings;
mod links;
#[path = "../support/unproved.rs"]
mod unproved;

use std::time::Duration;

/// How long a wait may take before the test fails instead of hanging.
const GUARD: Duration = Duration::from_secs(60);

/// Has every value of a byte, and a period that no buffer's size shares.
fn pattern(length: usize) -> Vec<u8> {
    (0..=256).map(|index| index as u8).cycle().take(length).collect()
}

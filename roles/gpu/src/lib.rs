//! The role that composites tiles into frames. It works in software, and drives no hardware.
//!
//! `scene` holds one renderer's tiles and draws them, with no I/O. `view` gives its frames to the
//! broker, and `service` joins scenes to links.

#![forbid(unsafe_code)]

mod scene;
mod service;
mod view;

use std::fs;

use contracts::{gpu_control, installed};
use ipc_core::Role;
use ipc_core::capability::TileSize;
use ipc_core::sandbox::Policy;

/// The compositor, under the device policy. It runs until the broker closes its link.
pub static ROLE: Role<gpu_control::Gpu> = Role::new("gpu", service::run).policy(policy);

/// The memory limit: the bytes that all scenes may hold, plus three times as much for frames and
/// for tiles in transit.
///
/// It is the heap's limit too: a renderer can send its pixels inside a message, and a failed
/// allocation would end every scene.
const MAX_MEMORY: u64 = 4 * service::MAX_TOTAL_PIXELS * TileSize::PIXEL as u64;

/// The minimal policy, `ioctl`, and the host's render nodes. The `card` nodes control the display.
fn policy() -> Policy {
    let devices = installed(&["/dev/dri"]).flat_map(fs::read_dir).flatten().flatten();
    devices
        .filter(|device| device.file_name().as_encoded_bytes().starts_with(b"renderD"))
        .map(|device| device.path())
        .fold(Policy::minimal().any_ioctl(), Policy::write)
        .max_memory(MAX_MEMORY)
        .and_if_enforced(Policy::minimal().max_address_space(MAX_MEMORY))
        .max_descriptors(u64::MAX)
}

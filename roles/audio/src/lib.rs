//! The role that mixes PCM streams into a sink. It drives no hardware, and keeps no time.
//!
//! `mixer` sums the streams in step with each other, and `service` joins it to the broker's link.

#![forbid(unsafe_code)]

mod mixer;
mod service;

use std::fs;

use contracts::{installed, mixing};
use ipc_core::Role;
use ipc_core::sandbox::Policy;

/// A mixer, under the device policy. It runs until its mix is finished or its link closes.
pub static ROLE: Role<mixing::Audio> = Role::new("audio", service::run).policy(policy);

/// The minimal policy, `ioctl`, and the host's playback devices, such as `pcmC0D0p`. The other
/// sound devices are left out because they can record.
fn policy() -> Policy {
    let devices = installed(&["/dev/snd"]).flat_map(fs::read_dir).flatten().flatten();
    devices
        .filter(|device| {
            matches!(device.file_name().as_encoded_bytes(), [b'p', b'c', b'm', .., b'p'])
        })
        .map(|device| device.path())
        .fold(Policy::minimal().any_ioctl(), Policy::write)
        .max_file_size(u64::MAX)
}

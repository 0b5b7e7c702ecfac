//! The role that finds the system's fonts. It can read the font directories and nothing else.
//!
//! `service` joins links to the `catalogue`, which parses a file only when a question needs it.
//! `preferences` says which family is best for a name or a character, and has no I/O.

#![forbid(unsafe_code)]

mod catalogue;
mod preferences;
mod service;

use std::path::Path;

use contracts::font_control;
use ipc_core::Role;
use ipc_core::sandbox::Policy;
pub use service::serve;

/// Where the system keeps its fonts.
const DIRECTORIES: &[&str] = &["/usr/local/share/fonts", "/usr/share/fonts"];

/// The font service, on the system's directories. It runs until the broker closes its link.
pub static ROLE: Role<font_control::Font> =
    Role::new("font", |broker| serve(broker, DIRECTORIES)).policy(|| policy(DIRECTORIES));

/// The policy of a role that [serves](serve) these directories.
pub fn policy(directories: &[&str]) -> Policy {
    let present = directories.iter().filter(|directory| Path::new(directory).is_dir());
    // If the policy granted no path at all, looking for a directory would kill the process, so it
    // always grants `/dev/null`. Descriptors need no limit, since the broker bounds the links.
    present.fold(Policy::minimal().read("/dev/null"), Policy::read).max_descriptors(u64::MAX)
}

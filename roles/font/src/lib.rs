//! The role that finds the system's fonts. It can read the font directories and nothing else.
//!
//! `service` joins links to the `catalogue`, which parses a file only when a question needs it.
//! `preferences` says which family is best for a name or a character, and has no I/O.

#![forbid(unsafe_code)]

mod catalogue;
mod preferences;
mod service;

use contracts::{font_control, installed};
use ipc_core::Role;
use ipc_core::sandbox::Policy;
pub use service::serve;

/// Where Linux, macOS and Windows keep their fonts.
const DIRECTORIES: &[&str] = &[
    "/usr/local/share/fonts",
    "/usr/share/fonts",
    "/Library/Fonts",
    "/System/Library/Fonts",
    r"C:\Windows\Fonts",
];

/// The font service, on the system's directories. It runs until the broker closes its link.
pub static ROLE: Role<font_control::Font> =
    Role::new("font", |broker| serve(broker, DIRECTORIES)).policy(|| policy(DIRECTORIES));

/// The policy of a role that [serves](serve) these directories.
pub fn policy(directories: &[&str]) -> Policy {
    // If the policy granted no path at all, looking for a directory would kill the process, so it
    // always grants `/dev/null`. Descriptors need no limit, since the broker bounds the links.
    let paths = installed(directories).chain(installed(&["/dev/null"]));
    paths.fold(Policy::minimal(), Policy::read).max_descriptors(u64::MAX)
}

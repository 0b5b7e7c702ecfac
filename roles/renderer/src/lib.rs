//! The renderer: turns one untrusted document into pixels or a PDF, with no files and no network.
//!
//! `session` is the event loop. It moves bytes between `links`, which know nothing of the web, and
//! a `page`, which does no I/O. `paint` turns the page's DOM into tiles, and `print` into a PDF.

#![forbid(unsafe_code)]

mod fonts;
mod gaps;
mod links;
mod mends;
mod page;
mod paint;
mod print;
mod session;

use contracts::{PAGE_MEMORY, page_policy, rendering};
use ipc_core::Role;
pub use session::serve;

/// The role.
pub static ROLE: Role<rendering::Renderer> =
    Role::new("renderer", session::run).policy(|| page_policy(PAGE_MEMORY)).warm_up(warm_up);

/// What the role does before its sandbox closes.
pub fn warm_up() {
    fonts::warm_up();
    page::warm_up();
}

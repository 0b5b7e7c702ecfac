//! The renderer: turns one untrusted document into pixels, under the minimal policy.
//!
//! `session` is the event loop. It moves bytes through `links`, which know nothing of the web, to
//! and from a `page`, which does no I/O. `paint` makes tiles of its DOM.

#![forbid(unsafe_code)]

mod fonts;
mod links;
mod page;
mod paint;
mod session;

use contracts::rendering;
use ipc_core::Role;
use ipc_core::sandbox::Policy;
pub use session::serve;

/// The role.
pub static ROLE: Role<rendering::Renderer> =
    Role::new("renderer", session::run).policy(Policy::minimal).warm_up(warm_up);

/// What the role does before its sandbox closes.
pub fn warm_up() {
    fonts::warm_up();
    page::warm_up();
}

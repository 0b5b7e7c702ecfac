//! The renderer: turns one untrusted document into pixels, under the baseline policy.
//!
//! `session` is the event loop. It moves bytes through `links`, which know nothing of the web, to
//! and from a `page`, which does no I/O. `markup` makes a DOM of bytes, and `paint` tiles of a DOM.

#![forbid(unsafe_code)]

mod fonts;
mod links;
mod markup;
mod page;
mod paint;
mod session;

use contracts::rendering;
use ipc_core::Role;

/// The role.
pub static ROLE: Role<rendering::Renderer> = Role::new("renderer", session::run).warm_up(|| {
    fonts::warm_up();
    page::warm_up();
});

//! The part of starting a child that is the same on any platform with processes.
//!
//! `dispatch` finds a role, `bootstrap` is what a parent and a new child say to each other, and
//! `handshake` is the parent's side of that. All else comes from [`platform`](super::platform).

pub(super) mod bootstrap;
pub(super) mod child;
pub(crate) mod dispatch;
pub mod doctor;
pub(super) mod handshake;
pub(super) mod lines;

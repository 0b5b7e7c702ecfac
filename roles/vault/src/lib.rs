//! The role that keeps cookies. It opens nothing, and net is its only client.
//!
//! `rules` judges one cookie and `jar` holds many; neither has I/O or a clock. `store` mirrors the
//! persistent ones in the file that the broker hands over, and `service` joins them to the links.

#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod fuzzing;
mod jar;
mod rules;
mod service;
mod store;

use contracts::vault_control;
use ipc_core::Role;
use ipc_core::sandbox::Policy;

/// The vault, under the minimal policy. It runs until the broker closes its link.
pub static ROLE: Role<vault_control::Vault> =
    Role::new("vault", service::run).policy(Policy::minimal);

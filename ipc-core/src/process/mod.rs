//! Roles, and the processes or threads that run them.
//!
//! A [`Role`] is written once, against its endpoint. A [`Spawner`] decides how it runs, and gives
//! a [`Child`] with which to watch and stop it.

mod child;
mod error;
mod exit;
mod life;
#[cfg(feature = "multi-process")]
pub(crate) mod linux;
mod role;
mod spares;
mod spawner;
mod supervisor;
mod thread;

pub use child::Child;
pub use error::SpawnError;
pub use exit::{Exit, Signal};
pub use role::{AnyRole, Outcome, Role, dispatch};
pub use spares::Spares;
pub use spawner::Spawner;
pub use supervisor::{RestartLimit, Supervisor};

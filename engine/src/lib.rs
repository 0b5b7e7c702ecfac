//! A web engine whose every untrusted part runs in a sandboxed process. This crate is its broker.
//!
//! ```no_run
//! use engine::{Config, Engine, RenderOptions, Source};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     engine::dispatch();
//!     let engine = Engine::start(Config::default());
//!     let page = Source::Url("http://example.com/".parse()?);
//!     let rendered = engine.render(&page, &RenderOptions::default())?;
//!     std::fs::write("page.png", rendered.picture.to_png())?;
//!     Ok(())
//! }
//! ```

#![forbid(unsafe_code)]

mod broker;
mod error;
mod local;
mod picture;
mod render;

pub use broker::{Config, Engine, Process};
pub use contracts::{FetchError, NotWebUrl, WebUrl};
pub use error::Error;
use ipc_core::process::AnyRole;
pub use picture::Picture;
pub use render::{RenderOptions, Rendered, Source};

/// The engine's roles, for a program that dispatches roles of its own beside them.
pub static ROLES: &[&dyn AnyRole] = &[&net::ROLE, &renderer::ROLE];

/// Runs one of the engine's roles if this process was spawned as one. Call it first in `main`.
pub fn dispatch() {
    ipc_core::dispatch(ROLES);
}

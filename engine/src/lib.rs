//! A web engine whose every untrusted part runs in a sandboxed process. This crate is its broker.
//!
//! ```no_run
//! use engine::{Config, Engine, RenderOptions, Source};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     engine::dispatch();
//!     let engine = Engine::start(Config::default())?;
//!     let page = Source::Url("https://example.com/".parse()?);
//!     let rendered = engine.render(&page, &RenderOptions::default())?;
//!     std::fs::write("page.png", rendered.picture.to_png())?;
//!     Ok(())
//! }
//! ```

#![forbid(unsafe_code)]

mod body;
mod broker;
mod error;
mod fetch;
mod local;
mod picture;
mod profile;
mod render;
mod services;

use std::time::Duration;

pub use body::{Body, Upload};
pub use broker::{Config, Engine, Process};
pub use contracts::{
    BadResolve, BadZoneName, CookieError, FetchError, HttpVersion, NetSettings, NotWebUrl, Resolve,
    WebUrl, Zone,
};
pub use error::Error;
pub use fetch::{Request, Response};
pub use http;
use ipc_core::process::AnyRole;
pub use picture::Picture;
pub use render::{RenderOptions, Rendered, Source};

/// How long a fetch or a page has, unless its caller says otherwise.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The engine's roles, for a program that dispatches roles of its own beside them.
pub static ROLES: &[&dyn AnyRole] = &[&net::ROLE, &vault::ROLE, &renderer::ROLE];

/// Runs one of the engine's roles if this process was spawned as one. Call it first in `main`.
pub fn dispatch() {
    ipc_core::dispatch(ROLES);
}

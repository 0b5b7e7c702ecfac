//! A web engine whose every untrusted part runs in a sandboxed process. This crate is its broker.
//!
//! ```no_run
//! use engine::{Config, PageOptions, WebUrl};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     engine::dispatch();
//!     let (engine, _events) = engine::start(Config::default())?;
//!     let url: WebUrl = "https://example.com/".parse()?;
//!     let rendered = engine.render(url, PageOptions::default()).wait()?;
//!     std::fs::write("page.png", rendered.picture.to_png())?;
//!     Ok(())
//! }
//! ```
//!
//! For pages that stay open, see [`Engine::open_tab`] and [`Event`].

#![forbid(unsafe_code)]

mod audio;
mod body;
mod broker;
mod config;
mod error;
mod events;
mod fetch;
mod handle;
mod host;
mod local;
mod meter;
mod picture;
mod print;
mod profile;
mod render;
mod services;
mod source;
mod tab;

use std::time::Duration;

pub use audio::{Mixer, Track};
pub use body::{Body, Upload};
pub use config::{Bounds, Config, PageOptions};
pub use contracts::{
    BadLocale, BadPaper, BadProxy, BadResolve, BadScale, BadSize, BadTimeZone, BadZoneName,
    CookieError, FetchError, HttpVersion, Level, LoadError, Locale, MixError, NetSettings,
    NotWebUrl, Origin, PageState, Paper, Point, Progress, Proxy, Quotas, Report, Resolve, Scale,
    Sink, Size, TimeZone, WebUrl, Zone,
};
pub use error::Error;
pub use events::{Event, Events, Frame, Location};
pub use fetch::{Request, Response};
pub use handle::{Engine, Process, start};
use ipc_core::process::AnyRole;
pub use picture::{Format, Picture};
pub use print::Printed;
pub use render::{Render, Rendered};
pub use source::{Link, Source};
pub use tab::{Tab, TabId};
pub use {http, ipc_core, url};

/// How long a fetch or a page has, unless its caller says otherwise.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The engine's roles, for a program that dispatches roles of its own beside them.
pub static ROLES: &[&dyn AnyRole] = &[
    &net::ROLE,
    &vault::ROLE,
    &storage::ROLE,
    &font::ROLE,
    &gpu::ROLE,
    &::audio::ROLE,
    &renderer::ROLE,
    &decoder::ROLE,
];

/// Runs one of the engine's roles if this process was spawned as one. Call it first in `main`.
pub fn dispatch() {
    ipc_core::dispatch(ROLES);
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/engine.md")]
mod manual {}

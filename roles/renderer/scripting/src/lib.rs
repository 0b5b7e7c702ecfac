//! A page's scripts, and the part of the web platform that they see. `docs/scripts.md` lists it.
//!
//! The renderer lends its document and a [`Host`], and drives [`Scripts`] from its loop. Nothing
//! here does I/O. Whatever a script does, each call leaves a document that Blitz can lay out,
//! and returns soon unless the script is inside one of QuickJS's builtins: see [`Host::begin_turn`].

#![forbid(unsafe_code)]

mod canvases;
mod dom;
mod errors;
mod host;
mod interpreter;
mod missing;
mod modules;
mod natives;
mod page;
mod prelude;
mod queue;
mod scripts;
mod timers;
mod watchdog;

pub use canvases::Drawing;
pub use dom::{holders_after, put_sheets_last, sheet_of};
pub use host::{
    DecodedImage, Download, Host, LoadId, Resource, Setting, Storage, SvgAnswer, SvgQuestion,
    TextUse,
};
pub use scripts::Scripts;
pub use watchdog::{Limits, processor_time};

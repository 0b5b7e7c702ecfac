//! What each fuzz target checks. A harness takes any bytes, and panics if a defence gives way.
//!
//! Each returns a word for how far its input got, so that a twin can tell when its inputs no longer
//! pass the first checks.

#![forbid(unsafe_code)]

mod callbacks;
mod cookies;
mod decode_image;
mod described;
mod input;
mod ipc_frame;
mod orb;
mod shared_memory;
mod ssrf_url;

pub use callbacks::callbacks;
pub use cookies::cookies;
pub use decode_image::decode_image;
pub use described::described;
pub use ipc_frame::{events, ipc_frame, streams, uploads};
pub use orb::orb;
pub use shared_memory::shared_memory;
pub use ssrf_url::ssrf_url;

/// How far an input got.
pub type Reached = &'static str;

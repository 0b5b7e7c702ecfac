//! The protocols between the broker and the roles. No message from a renderer names an origin: a
//! service knows the origin from the link that the message came on.

mod audio;
mod decoder;
mod font;
mod gpu;
mod net;
mod renderer;
mod storage;
mod vault;

pub use audio::*;
pub use decoder::*;
pub use font::*;
pub use gpu::*;
use ipc_core::{Protocol, Spec};
pub use net::*;
pub use renderer::*;
pub use storage::*;
pub use vault::*;

/// Every protocol of the engine.
pub const PROTOCOLS: &[&Spec] = &[
    Rendering::SPEC,
    Granting::SPEC,
    NetControl::SPEC,
    Lookups::SPEC,
    Relaying::SPEC,
    Fetching::SPEC,
    Loading::SPEC,
    PageCookies::SPEC,
    VaultControl::SPEC,
    CookieJar::SPEC,
    StorageControl::SPEC,
    LocalStorage::SPEC,
    Decoding::SPEC,
    FontControl::SPEC,
    Fonts::SPEC,
    GpuControl::SPEC,
    Painting::SPEC,
    Viewing::SPEC,
    Mixing::SPEC,
];

/// Bytes in a message that holds only a URL, a cookie or a reason.
const MAX_TEXT: usize = 64 << 10;

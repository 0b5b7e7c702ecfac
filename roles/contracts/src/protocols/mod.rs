//! Who may say what to whom. No message from a renderer names an origin: its links stand for one.

mod net;
mod renderer;
mod vault;

use ipc_core::{Protocol, Spec};
pub use net::{Fetching, Loading, Network, PageCookies, fetching, loading, network, page_cookies};
pub use renderer::{Rendering, rendering};
pub use vault::{Jar, Keeping, jar, keeping};

/// Every protocol of the engine.
pub const PROTOCOLS: &[&Spec] = &[
    Network::SPEC,
    Fetching::SPEC,
    Loading::SPEC,
    PageCookies::SPEC,
    Keeping::SPEC,
    Jar::SPEC,
    Rendering::SPEC,
];

/// Bytes in a message that holds only a URL, a cookie or a reason.
const MAX_TEXT: usize = 64 << 10;

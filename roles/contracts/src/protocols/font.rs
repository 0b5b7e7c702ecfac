//! The links that the font service serves.

use ipc_core::capability::SealedBytes;
use ipc_core::{Protocol, Unconnected};

/// The broker's link to the font service.
#[derive(Protocol)]
#[protocol(Broker, Font, states(Serving = Broker))]
pub enum Cataloguing {
    /// Serves a renderer on this link.
    #[step(Serving)]
    Serve(Unconnected<fonts::Server>),
}

/// A renderer's link to the font service.
#[derive(Protocol)]
pub enum Fonts {
    /// Gives the faces of a family.
    #[call(reply = Vec<SealedBytes>)]
    Family(String),
}

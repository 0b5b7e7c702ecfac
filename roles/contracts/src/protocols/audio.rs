//! The link that the mixer serves.

use std::io::PipeWriter;

use ipc_core::Protocol;
use ipc_core::capability::ring;

/// The broker's link to one mixer.
#[derive(Protocol)]
#[protocol(Broker, Audio, states(Silent = Broker, Playing = Broker))]
pub enum Mixing {
    /// Hands over the sink.
    #[step(Silent => Playing)]
    Start(PipeWriter),
    /// Adds a stream.
    #[step(Playing)]
    Play(ring::ReadEnd),
}

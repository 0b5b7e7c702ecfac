//! What a parent and a new child say to each other before the role runs.

use serde::{Deserialize, Serialize};

use crate::process::EncodedValue;
use crate::process::declaring::registry::RegisteredName;
use crate::process::platform::{Surroundings, Task};
use crate::process::watching::logs::Forwarding;
use crate::sandbox::Layers;
use crate::session::unconnected::End;
use crate::sys::Handle;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};
use crate::{Message, Protocol, Untrusted};

/// Bytes in anything that a child says here.
const MAX_WORDS: usize = 16 << 10;

#[derive(Protocol)]
#[protocol(Parent, NewChild, states(Fresh = Parent, Starting = NewChild))]
pub(in crate::process) enum Startup {
    #[step(Fresh => Starting)]
    Begin(Box<Orders>),
    /// Sent from under the final filter, so it also proves that the child can run there.
    #[step(Starting => End, max_size = MAX_WORDS)]
    Confined { layers: Layers, listeners: Vec<Unchecked> },
    #[step(Starting => End, max_size = MAX_WORDS)]
    Failed(Untrusted),
}

#[derive(Message)]
pub(in crate::process) struct Orders {
    pub task: Task,
    pub link: End,
    pub surroundings: Surroundings,
    /// The child then runs none of the role if it lacks a layer.
    pub is_strict: bool,
    /// The bytes that the role's link allows in a message, if not the default.
    pub max_size: Option<usize>,
    pub logs: Option<Forwarding>,
    pub warm_up_value: EncodedValue,
}

/// How a child finds a role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::process) struct RoleName {
    pub name: String,
    pub registered: Option<RegisteredName>,
}

/// A descriptor whose kind is not checked when it is decoded.
pub(in crate::process) struct Unchecked(pub Handle);

impl Message for Unchecked {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.descriptor(self.0)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        input.descriptor().map(Self)
    }
}

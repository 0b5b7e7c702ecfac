//! The renderer's links. One `LinkSet` drives them all. Only calls for cookies, storage and fonts
//! block, and sends to a broker that has fallen behind.

mod broker;
mod decodes;
mod download;
mod granted;
mod integrity;
mod loads;
mod screen;
mod stores;

use std::io;

use contracts::granting;
use ipc_core::LinkSet;

pub(crate) use self::broker::Broker;
pub(crate) use self::decodes::{Decoded, Decodes, Job};
pub(crate) use self::download::{CutShort, Download};
pub(crate) use self::loads::{Exposure, Fetched, Head, Loads};
pub(crate) use self::screen::Screen;
pub(crate) use self::stores::Stores;

/// Which link or call may be ready.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Key {
    Broker,
    Grants,
    Document,
    Loader,
    Load(u64),
    Decode(u64),
    Navigation,
    Compositor,
}

/// Where links come from, and what waits on them.
pub(crate) struct Hub {
    pub(crate) set: LinkSet<Key>,
    pub(crate) grants: granting::Renderer,
}

impl Hub {
    pub(crate) fn new(grants: granting::Renderer) -> io::Result<Self> {
        let mut set = LinkSet::new()?;
        set.insert(Key::Grants, &grants)?;
        Ok(Self { set, grants })
    }
}

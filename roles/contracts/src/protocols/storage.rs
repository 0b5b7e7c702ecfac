//! The links that storage serves.

use ipc_core::capability::ReadWriteFile;
use ipc_core::{Protocol, Unconnected, Untrusted};

use super::MAX_TEXT;
use crate::{Identity, Quotas, StorageError, Zone};

/// Bytes in a message that holds a key and a value.
const MAX_ITEM: usize = Quotas::MAX_VALUE + MAX_TEXT;

/// The broker's link to storage. No key or value travels on it.
#[derive(Protocol)]
#[protocol(Broker, Storage, states(Idle = Broker, Serving = Broker))]
pub enum StorageControl {
    /// Opens the store. A new file is whole and on disk by the answer, and an unreadable one is not changed.
    #[call(Idle, max_reply = MAX_TEXT, outcomes(Opened => Serving, Unreadable(Untrusted) => End))]
    Open {
        /// The profile's storage file, if there is a profile. An empty file is set up.
        file: Option<ReadWriteFile>,
        /// How much may be stored.
        quotas: Quotas,
    },
    /// Serves a renderer's keys, under its identity.
    #[step(Serving)]
    Admit {
        /// The renderer's zone and origin.
        identity: Identity,
        /// The link from the renderer.
        link: Unconnected<local_storage::Server>,
    },
    /// Ends a zone's links, and forgets all of a throwaway zone.
    #[step(Serving)]
    CloseZone(Zone),
}

/// A renderer's `localStorage`. A change is answered once it would outlive the process.
#[derive(Protocol)]
#[protocol(max_calls = 1)]
pub enum LocalStorage {
    /// Gives a key's value.
    #[call(reply = Result<Option<String>, StorageError>, max_size = MAX_TEXT, max_reply = MAX_ITEM)]
    Get(String),
    /// Sets a key's value.
    #[call(reply = Result<(), StorageError>, max_size = MAX_ITEM, max_reply = MAX_TEXT)]
    Set {
        /// Up to [`Quotas::MAX_KEY`] bytes.
        key: String,
        /// Up to [`Quotas::MAX_VALUE`] bytes.
        value: String,
    },
    /// Removes a key.
    #[call(reply = Result<(), StorageError>, max_size = MAX_TEXT, max_reply = MAX_TEXT)]
    Remove(String),
    /// Removes every key.
    #[call(reply = Result<(), StorageError>, max_size = 0, max_reply = MAX_TEXT)]
    Clear,
    /// Gives every key, in order.
    #[call(reply = Result<Vec<String>, StorageError>, max_size = 0)]
    Keys,
}

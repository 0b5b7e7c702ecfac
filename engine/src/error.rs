//! Why the engine could not do what was asked.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use contracts::FetchError;
use ipc_core::Untrusted;
use ipc_core::process::{Child, Exit, SpawnError};

/// How long a role whose link has closed gets to exit, and so say why.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Why the engine could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The document could not be fetched.
    #[error(transparent)]
    Fetch(#[from] FetchError),
    /// The local file could not be opened.
    #[error("cannot open {}: {}", Untrusted::from(.0.display().to_string()), .1)]
    Open(PathBuf, io::Error),
    /// The renderer could not read the document.
    #[error("cannot read the document: {0}")]
    Document(Untrusted),
    /// There was no result within this long.
    #[error("timed out after {0:?}; to wait longer, pass --timeout")]
    TimedOut(Duration),
    /// A role did not start.
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    /// This role ended while it was needed.
    #[error("the {0} process {1}")]
    Crashed(&'static str, Exit),
    /// A role broke its protocol, or its link failed.
    #[error(transparent)]
    Link(#[from] ipc_core::Error),
    /// The operating system refused something.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// A link that closed is explained by how its child ended.
    pub(crate) fn from_link(error: ipc_core::Error, child: &Child) -> Self {
        match error {
            ipc_core::Error::Closed => Self::Crashed(child.name(), child.shutdown(LAST_WORDS)),
            other => other.into(),
        }
    }
}

//! Why the engine could not do what was asked.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use contracts::{CookieError, FetchError, Presentation};
use ipc_core::Untrusted;
use ipc_core::process::{Child, Exit, Failure, SpawnError};
use url::Url;

/// How long a role whose link has closed gets to exit, so that its exit status can explain why.
pub(crate) const EXIT_GRACE: Duration = Duration::from_secs(1);

/// Why the engine could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request got no response.
    #[error(transparent)]
    Fetch(#[from] FetchError),
    /// The cookie was not set.
    #[error(transparent)]
    Cookie(#[from] CookieError),
    /// The local file could not be opened.
    #[error("cannot open {}: {}", Untrusted::from(.0.display().to_string()), .1)]
    Open(PathBuf, io::Error),
    /// The document cannot be shown as it was asked for, for this reason.
    #[error("cannot show the document: {0}")]
    Document(Untrusted),
    /// This was given as [`PageOptions::selector`](crate::PageOptions::selector) or
    /// [`wait_for`](crate::PageOptions::wait_for), and is no selector that the engine knows.
    #[error("`{0}` is not a valid selector")]
    Selector(Untrusted),
    /// The [style sheets](crate::PageOptions::css) and selectors of a page's options are too long.
    #[error("the added CSS and the selectors are over the limit of {} MiB in all", Presentation::MAX_TEXT >> 20)]
    OptionsTooLarge,
    /// The navigation was stopped, or another took its place.
    #[error("the navigation was stopped")]
    Stopped,
    /// This many renderers are live, which is the bound.
    #[error("all {0} renderers are in use; close a tab, or raise the bound on renderers")]
    TooManyRenderers(usize),
    /// This origin or local file has crashed this many times within this period, and is refused for
    /// now.
    #[error("{0} crashed {1} times in {2:?}, and is refused until those age out")]
    KeepsCrashing(Url, usize, Duration),
    /// The renderer did not answer for this long, and was killed.
    #[error("the renderer hung for {0:?}, and was killed")]
    Hung(Duration),
    /// The engine has shut down.
    #[error("the engine has shut down")]
    ShutDown,
    /// Another engine holds this profile.
    #[error("the profile {} is in use by another engine; end that one, or choose another directory", .0.display())]
    ProfileInUse(PathBuf),
    /// This part of the profile cannot be used, for this reason. It has not been changed.
    #[error("cannot use {}: {}", .0.display(), .1)]
    Profile(PathBuf, Untrusted),
    /// A service refused its settings, for this reason.
    #[error("{0}")]
    Settings(Untrusted),
    /// [`NetSettings::extra_roots`](crate::NetSettings::extra_roots) cannot be used, for this reason.
    #[error("the certificates of `NetSettings::extra_roots` are unusable: {0}")]
    ExtraRoots(Untrusted),
    /// A role did not start.
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    /// The process of this role exited while it was needed.
    #[error("the {0} process {1}")]
    Crashed(&'static str, Exit),
    /// This role sent something that its protocol allows, but that cannot be right.
    #[error("the {0} process sent {1}")]
    Misbehaved(&'static str, &'static str),
    /// A role broke its protocol, or its link failed.
    #[error(transparent)]
    Link(#[from] ipc_core::Error),
    /// The operating system refused something.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A picture of this size cannot be [encoded](crate::Picture::encode) as WebP.
    #[error("the picture is {0}, and WebP allows {max} pixels a side; use PNG or JPEG", max = crate::picture::WEBP_SIDE)]
    TooLargeForWebP(crate::Size),
    /// A page or an image needs more than this many bytes, which is the bound on memory.
    #[error("{}; to raise that, set `Bounds::memory`", self.without_advice())]
    OutOfMemory(u64),
    /// The page is the answer to a form's POST, and so cannot be reloaded or gone back to.
    #[error("the page is the answer to a form's POST, which is never sent again")]
    Posted,
}

impl Error {
    /// The message without its advice, for a program that names its own options. A
    /// [`Report`](crate::Report) holds an error in this form.
    pub fn without_advice(&self) -> String {
        match self {
            Self::Fetch(error) => error.without_advice(),
            Self::ExtraRoots(reason) => format!("the extra certificates are unusable: {reason}"),
            Self::OutOfMemory(bytes) => {
                format!("it needs more than the limit of {} MiB of memory", bytes >> 20)
            }
            _ => self.to_string(),
        }
    }

    /// The error for the exit of a renderer or a decoder whose memory limit was `memory` bytes.
    pub(crate) fn from_exit(child: &Child, exit: Exit, memory: u64) -> Self {
        match exit {
            Exit::Crashed { lacked_memory: true, .. } | Exit::OutOfMemory => {
                Self::OutOfMemory(memory)
            }
            exit => Self::Crashed(child.name(), exit),
        }
    }

    /// Explains a failure on a link to `child`, which is killed if it is at fault.
    pub(crate) fn from_link(error: impl Into<ipc_core::Error>, child: &Child) -> Self {
        use ipc_core::Error::{Mismatch, Stalled, TimedOut, Violation};
        let error = error.into();
        if matches!(error, Violation(_) | Mismatch(_) | Stalled(_) | TimedOut) {
            tracing::warn!(role = child.name(), %error, "killing a role whose link failed");
            child.kill();
            child.wait();
        }
        match child.explain(error.clone()) {
            Failure::Ended { role, exit, .. } => Self::Crashed(role, exit),
            _ => error.into(),
        }
    }
}

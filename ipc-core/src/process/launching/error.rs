//! Why a role did not start.

use std::io;
use std::time::Duration;

use crate::Untrusted;
use crate::process::Exit;
use crate::sandbox::Layer;

/// Why a role did not start. Nothing falls back to a thread or to a weaker filter.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SpawnError {
    /// The role is neither [registered](crate::register) nor in a call of [`dispatch`](crate::dispatch).
    #[error(
        "the role `{0}` is not dispatched; name its static in `ipc_core::register!(..)`, or list it in \
         `ipc_core::dispatch(&[..])` at the top of `main`"
    )]
    NotDispatched(&'static str),
    /// Threads were already running when [`dispatch`](crate::dispatch) was called.
    #[error(
        "`ipc_core::dispatch` ran with {0} threads, and a sandbox must close on one; call it first in a plain \
         `fn main`, and build any runtime after it, in place of `#[tokio::main]`. If it is first, a constructor or \
         an allocator started threads before `main`. Either way, `ipc_core::register!` needs no `dispatch`"
    )]
    ThreadsBeforeDispatch(u64),
    /// This process is itself a sandboxed child, which can start no other.
    #[error(
        "`{0}` cannot be started from inside a sandbox; call it from the parent, or share a plain function"
    )]
    Nested(&'static str),
    /// The sandbox could not be set up, or the warm-up failed. None of the role has run.
    #[error("`{0}` could not start: {1}")]
    Setup(&'static str, Untrusted),
    /// The child ended, or was killed for its silence, before it said that it was confined.
    #[error("`{0}` {1} before its handshake")]
    Died(&'static str, Exit),
    /// This layer is unavailable for this reason. The spawner is strict, or the policy cannot be
    /// enforced without it.
    #[error("{}", refusal(*.0, .1))]
    Missing(Layer, Untrusted),
    /// The zygote cannot fork this role, for this reason.
    #[error("the zygote cannot fork `{0}`: {1}")]
    Zygote(&'static str, String),
    /// The role has been restarted this many times within this long.
    #[error(
        "`{0}` was restarted {1} times in {2:?}, and is not restarted again until those age out"
    )]
    RestartLimit(&'static str, usize, Duration),
    /// The operating system refused something.
    #[error("cannot spawn: {0}")]
    Io(#[from] io::Error),
    /// This build has no processes, and nobody asked for [threads](crate::process::Spawner::unsandboxed).
    #[error(
        "`{0}` cannot be sandboxed, since the `multi-process` feature of `ipc-core` is off; turn it on, \
         or choose `Spawner::unsandboxed()` to run it with no sandbox"
    )]
    NoProcesses(&'static str),
}

fn refusal(layer: Layer, reason: &Untrusted) -> String {
    #[cfg(feature = "multi-process")]
    if layer.is_required() {
        return format!(
            "there is no {layer} layer, and so no sandbox: {reason}; to run roles without one, call \
             `ipc_core::sandbox::accept_unproved()`"
        );
    }
    let who = if layer == Layer::WholePolicy { "the sandbox" } else { "strict mode" };
    format!("{who} refuses to run without the {layer} layer: {reason}")
}

impl From<crate::Error> for SpawnError {
    fn from(error: crate::Error) -> Self {
        Self::Io(io::Error::other(error))
    }
}

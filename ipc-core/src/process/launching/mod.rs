//! Starting a child, as far as that is the same on every platform.
//!
//! The parent's side is `spawner` and `handshake`, the child's is `life`, and `bootstrap` is what they
//! say to each other. Each backend gives them the same few names:
//!
//! | In the parent | Job |
//! |---|---|
//! | `exec_role` | makes a process and its `Surroundings`, and hands them to a `Handshake` |
//! | `lock_down` | confines the parent itself |
//! | `SideChannels`, `take_over` | what the child says or hands over beside its link |
//!
//! | In the child | Job |
//! |---|---|
//! | `was_invoked_as`, `is_for_registered_role`, `is_privileged` | tell how the process was started |
//! | `run` | reaches the parent, and confines the process for `life::live` |
//! | `Frames` | what `panics` keeps of where a panic happened |
//! | `report_failure`, `report_panic`, `exit` | end it |

#[cfg(feature = "multi-process")]
pub(super) mod bootstrap;
#[cfg(feature = "multi-process")]
pub mod doctor;
pub(super) mod error;
#[cfg(feature = "multi-process")]
pub(super) mod handshake;
#[cfg(feature = "multi-process")]
pub(crate) mod life;
#[cfg(feature = "multi-process")]
pub(super) mod panics;
pub(super) mod spawner;
mod thread;

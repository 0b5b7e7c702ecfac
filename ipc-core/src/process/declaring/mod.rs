//! What a role is, and how a child finds it in its executable.

pub(super) mod dispatch;
#[cfg(feature = "multi-process")]
pub(crate) mod lookup;
#[cfg_attr(not(feature = "multi-process"), expect(dead_code))]
pub(crate) mod registry;
pub(super) mod role;
pub(super) mod warm_up;

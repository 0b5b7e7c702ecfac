//! What a new child is to become, and how a zygote is asked for one.

use super::keeper::Invocation;
use crate::process::launching::bootstrap::{RoleName, startup};
use crate::process::launching::spawner::Confinement;
use crate::sandbox::Policy;
use crate::sandbox::linux::Plan;
use crate::{Message, Protocol, Unconnected};

#[derive(Message)]
pub(in crate::process) enum Task {
    Role {
        name: RoleName,
        policy: Policy,
        confinement: Confinement,
    },
    /// The child becomes the keeper of a program.
    Program {
        invocation: Invocation,
        plan: Plan,
        is_audit: bool,
    },
    Zygote {
        roles: Vec<(RoleName, Policy)>,
    },
    /// The child runs the role that the zygote forked it for.
    Forked,
}

/// The point at which this library takes control in a child that was started by exec.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub(in crate::process) enum Entry {
    Dispatch,
    RegisteredRole,
    Keeper,
}

impl Task {
    pub(in crate::process) fn entry(&self) -> Entry {
        let is_registered = |name: &RoleName| name.registered.is_some();
        match self {
            Self::Role { name, .. } if is_registered(name) => Entry::RegisteredRole,
            Self::Zygote { roles }
                if !roles.is_empty() && roles.iter().all(|(name, _)| is_registered(name)) =>
            {
                Entry::RegisteredRole
            }
            Self::Program { .. } => Entry::Keeper,
            Self::Role { .. } | Self::Zygote { .. } | Self::Forked => Entry::Dispatch,
        }
    }
}

#[derive(Protocol)]
#[protocol(Broker, Zygote)]
pub(in crate::process) enum Forking {
    /// `role` is an index into the zygote's list, so nothing else can be asked for.
    #[step]
    Fork { role: usize, startup: Unconnected<startup::NewChild> },
    /// The new child's process ID, or an errno. The child does nothing until it has orders.
    #[event]
    Forked(Result<i32, i32>),
}

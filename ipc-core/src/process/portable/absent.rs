//! What only Linux has: audit mode, zygotes, and a sandbox that must close on one thread.

use std::io;

use super::exec_role;
use crate::process::launching::spawner::{Confinement, Options};
use crate::process::{AnyRole, Child, SpawnError};
use crate::sandbox::Policy;
use crate::session::unconnected::End;
use crate::sys::Handle;

/// A spawn in audit mode fails, so no child has one.
#[derive(Debug)]
pub(in crate::process) enum Auditor {}

impl Auditor {
    pub(in crate::process) fn narrowest(&self) -> Policy {
        match *self {}
    }

    pub(in crate::process) fn print_policy(&self) {
        match *self {}
    }
}

/// Only a child on Linux has listeners to hand over.
pub(in crate::process) fn take_over(
    _: &mut Child,
    _: Vec<Handle>,
    _: Confinement,
) -> io::Result<()> {
    Ok(())
}

/// It executes each role.
#[derive(Debug)]
pub(in crate::process) struct Zygote;

impl Zygote {
    pub(in crate::process) fn start(_: &[&dyn AnyRole], _: &Options) -> Result<Self, SpawnError> {
        Ok(Self)
    }

    pub(in crate::process) fn child(&self) -> io::Result<Child> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(in crate::process) fn fork(
        &self,
        role: &dyn AnyRole,
        link: End,
        options: &Options,
    ) -> Result<Child, SpawnError> {
        exec_role(role, link, options)
    }
}

/// It executes each role too.
#[derive(Debug)]
pub(in crate::process) struct Forks;

impl Forks {
    pub(in crate::process) fn new() -> Self {
        Self
    }

    pub(in crate::process) fn spawn(
        &self,
        role: &dyn AnyRole,
        link: End,
        options: &Options,
    ) -> Result<Child, SpawnError> {
        exec_role(role, link, options)
    }
}

/// Every layer here holds all of a process's threads, so they may as well be one.
pub(in crate::process) fn count_threads() -> u64 {
    1
}

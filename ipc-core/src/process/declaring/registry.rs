//! The roles that have registered themselves, which need no `dispatch`.
//!
//! Each has a constructor that adds it to a list before `main`. The list is in the same order in a
//! parent and its child, since they run the same executable.

use std::iter;
use std::sync::OnceLock;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::process::AnyRole;

/// One registered role. It is a static, so that registering allocates nothing.
pub struct Registration {
    pub(crate) role: &'static dyn AnyRole,
    /// Where the role is declared, and for a sandboxed item its signatures.
    id: &'static str,
    earlier: OnceLock<Option<&'static Registration>>,
}

/// Only constructors write it, so a reader that a `fork` leaves behind holds up nobody.
static LATEST: RwLock<Option<&'static Registration>> = RwLock::new(None);

/// Names a registered role to another process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RegisteredName {
    id: String,
    /// Tells apart roles with one ID, as two versions of a crate have.
    nth: usize,
}

impl Registration {
    /// Not registered yet.
    pub const fn new(role: &'static dyn AnyRole, id: &'static str) -> Self {
        Self { role, id, earlier: OnceLock::new() }
    }

    pub(crate) fn add(&'static self) {
        self.earlier.get_or_init(|| LATEST.write().replace(self));
    }
}

/// The latest comes first.
pub(crate) fn all() -> impl Iterator<Item = &'static Registration> {
    let latest = *LATEST.read();
    iter::successors(latest, |registration| *registration.earlier.wait())
}

fn with_id(id: &str) -> impl Iterator<Item = &'static Registration> {
    all().filter(move |registration| registration.id == id)
}

/// The name of `role`, or of the registered role that it is a copy of.
pub(crate) fn name_of(role: &dyn AnyRole) -> Option<RegisteredName> {
    let is_it = |registration: &Registration| registration.role.is_same_code(role);
    let id = all().find(|registration| is_it(registration))?.id;
    Some(RegisteredName { id: id.to_owned(), nth: with_id(id).position(is_it)? })
}

pub(crate) fn find(name: &RegisteredName) -> Option<&'static dyn AnyRole> {
    with_id(&name.id).nth(name.nth).map(|registration| registration.role)
}

//! Keeps the signatures that mention a system call, where there is no filter to name one to.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

/// It has no values on this platform.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Syscall(Infallible);

impl Syscall {
    /// Its number.
    pub fn id(&self) -> i32 {
        match self.0 {}
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        match self.0 {}
    }
}

impl fmt::Display for Syscall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// No name is a system call here.
impl FromStr for Syscall {
    type Err = ();

    fn from_str(_: &str) -> Result<Self, ()> {
        Err(())
    }
}

pub(crate) fn syscall_numbered(_: i32) -> Option<Syscall> {
    None
}

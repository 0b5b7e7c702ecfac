//! The account of a kill by the sandbox.

use std::fmt;

/// What a child was killed for: the system call, its path or arguments, and what its policy lacks.
///
/// It displays as the rest of a sentence about the child, as [`Exit`](crate::process::Exit) does:
///
/// ```text
/// was killed by SIGSYS for the system call unlink (87) on "/var/lib/app/old"; to allow that, add
/// .write("/var/lib/app") to its policy
/// ```
///
/// A compromised child chooses what it tries, and so what is advised. Read the advice before you take it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Denial(pub(crate) Box<str>);

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

//! The calls that start, confine and watch other processes.

pub(crate) mod apart;
pub(crate) mod arguments;
pub(crate) mod capabilities;
pub(crate) mod children;
pub(crate) mod crash;
pub(crate) mod emulate;
pub(crate) mod host;
pub(crate) mod module;
pub(crate) mod namespace;
pub(crate) mod on_behalf;
pub(crate) mod probe;
pub(crate) mod process;
pub(crate) mod seccomp;
pub(crate) mod spawn;
pub(crate) mod stacks;
#[cfg(feature = "backtrace")]
pub(crate) mod unwind;

pub(in crate::sys) use module::constructors_around;
pub(in crate::sys) use process::exit;

pub(crate) use super::socket::QUIETLY;
pub(crate) use crate::sys::posix::tree;

//! Decisions, as functions without I/O.

pub(crate) mod address;
pub(crate) mod chain;
pub(crate) mod http_only;
pub(crate) mod page;
pub(crate) mod route;

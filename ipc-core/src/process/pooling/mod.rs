//! Children that are lent out for one job at a time, and the calls that run on them.

mod blocking;
pub(crate) mod calls;
mod line;
pub(super) mod pool;
mod stamp;
mod worker;

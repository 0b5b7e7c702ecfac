//! Scripts on a real Blitz document, with a fake host and a fake clock.

mod dom;
mod events;
mod limits;
mod order;
mod platform;
mod random;
mod tab;

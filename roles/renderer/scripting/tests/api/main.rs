//! Scripts on a real Blitz document, with a fake host and a fake clock.

mod canvas;
mod dom;
mod events;
mod intl;
mod limits;
mod modules;
mod observers;
mod order;
mod platform;
mod random;
mod requests;
mod tab;

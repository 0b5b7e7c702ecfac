//! Scripts on a real Blitz document, with a fake host and a fake clock.

mod canvas;
mod data;
mod dom;
mod events;
mod forms;
mod intl;
mod limits;
mod missing;
mod modules;
mod observers;
mod order;
mod platform;
mod random;
mod requests;
mod sheets;
mod tab;
mod traversal;

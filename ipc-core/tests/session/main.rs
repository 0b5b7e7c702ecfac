//! Honest use of links: whole programs, calls, closing, and each way to drive an endpoint.

mod awaiting;
mod calls;
mod closing;
mod driving;
mod events;
mod fixtures;
mod forwarding;
mod generic;
mod in_place;
#[cfg(linux_backend)]
mod listening;
mod liveness;
mod opening;
mod outcomes;
mod overflow;
mod payloads;
mod programs;
#[cfg(linux_backend)]
mod service;
mod serving;
mod set;
mod slow;
mod streams;
mod trace;
#[path = "../support/unproved.rs"]
mod unproved;
mod uploads;
mod versions;

ipc_core::register!(
    forwarding::BACK,
    forwarding::MIDDLE,
    programs::COORDINATED,
    programs::COUNTER,
    programs::DATABASE,
    programs::GREETER,
    programs::STORE,
    programs::STORE_CLIENT,
    serving::SLEEPER,
    slow::QUITTER,
);

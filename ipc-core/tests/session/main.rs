//! Honest use of links: whole programs, calls, closing, and each way to drive an endpoint.

mod awaiting;
mod calls;
mod closing;
mod driving;
mod fixtures;
mod opening;
mod payloads;
mod programs;
mod set;
mod trace;

ipc_core::test_roles!(
    programs::COORDINATED,
    programs::COUNTER,
    programs::DATABASE,
    programs::GREETER,
    programs::STORE,
    programs::STORE_CLIENT,
);

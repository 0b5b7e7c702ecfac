//! Policies, crash reports and the lockdown, on the real kernel.
//!
//! The plain denials are the doctor's, which probes each of them with a control.

#![cfg(feature = "multi-process")]
#![expect(unsafe_code, reason = "crashing on purpose, and raw system calls")]

mod actor;
mod audit;
mod baseline;
mod budget;
mod command;
mod connect;
mod constructors;
mod degraded;
mod denials;
mod exits;
mod foreign;
mod grants;
mod host;
mod inheritance;
mod lockdown;
mod output;
mod programs;
mod standard;
mod surroundings;
mod unfit;
mod view;
mod writes;

/// These roles are dispatched, since a host must start before the harness has made any thread.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        constructors::construct();
        ipc_core::dispatch(&[
            &actor::ACTOR,
            &constructors::OPENER,
            &foreign::LOADER,
            &lockdown::WRITER,
            &output::LOGGER,
            &output::TALKER,
            &surroundings::WARMED,
            &view::READER,
            &grants::LENIENT,
            &grants::THREADED,
        ]);
        host::run_if_asked();
    }
    before_main
};

//! Policies, crash reports and the lockdown, on the real kernel.
//!
//! The plain denials are the doctor's, which probes each of them with a control.

#![cfg(feature = "multi-process")]
#![expect(unsafe_code, reason = "crashing on purpose, and raw system calls")]

mod actor;
mod baseline;
mod degraded;
mod exits;
mod grants;
mod host;
mod inheritance;
mod lockdown;
mod output;

/// As `test_roles!` does, but a host must also start before the harness has made any thread.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        ipc_core::dispatch(&[
            &actor::ACTOR,
            &lockdown::WRITER,
            &grants::LENIENT,
            &grants::THREADED,
        ]);
        host::run_if_asked();
    }
    before_main
};

//! `#[sandboxed]` and registered roles, in real processes, with no `dispatch` anywhere.

mod callbacks;
mod calls;
#[cfg(linux_backend)]
mod crowds;
mod endings;
mod errors;
mod files;
#[cfg(linux_backend)]
mod forks;
#[cfg(all(linux_backend, feature = "backtrace"))]
mod frames;
mod functions;
mod hosts;
mod items;
mod large;
mod objects;
mod output;
#[cfg(linux_backend)]
mod overflows;
mod paths;
mod readers;
mod registered;
mod returned;
#[cfg(linux_backend)]
mod runtimes;
mod signatures;
#[cfg(linux_backend)]
mod tolerance;
#[cfg(linux_backend)]
mod tracers;
#[path = "../support/unproved.rs"]
mod unproved;
#[cfg(linux_backend)]
mod usage;
mod workers;

use std::fmt::Debug;
use std::process::Command;
use std::{env, thread};

use ipc_core::process::{Exit, Failure};

/// A command that runs this test again, in a process that does `work` and exits at once.
fn rerun(work: fn()) -> Command {
    const RERUN: &str = "IPC_CORE_TEST_RERUN";
    if env::var_os(RERUN).is_some() {
        work();
        std::process::exit(0);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", thread::current().name().unwrap()]).env(RERUN, "");
    command
}

/// How the child ended, for a call that must have failed so.
#[track_caller]
fn exit_of<T: Debug>(result: Result<T, Failure>) -> Exit {
    let failure = result.unwrap_err();
    failure.exit().unwrap_or_else(|| panic!("no child ended: {failure}")).clone()
}

#[track_caller]
fn assert_mentions(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected `{part}` in: {text}");
}

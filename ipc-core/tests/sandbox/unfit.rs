//! Hosts on which children are hard to start or to watch. Each works, or the error names the cause.

use std::os::unix::process::CommandExt;
use std::{process, ptr};

use ipc_core::process::{Command, Exit, Spawner};
use nix::libc;
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::{SigHandler, Signal, signal};

use crate::actor::{ACTOR, run};
use crate::degraded::deny;
use crate::host::Host;

#[track_caller]
fn assert_nothing_starts(cause: &str) {
    for error in [ACTOR.spawn().unwrap_err(), Command::new("true").spawn().unwrap_err()] {
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_refused_pidfd_open_is_named() {
    Host::new(|_| {
        deny(&[libc::SYS_pidfd_open], 0, libc::ENOSYS);
        assert_nothing_starts("this host refuses `pidfd_open`");
    })
    .succeed();
}

#[test]
fn a_missing_proc_is_named() {
    Host::new(|_| {
        if let Err(error) = unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS) {
            return test_skip::skip("user-namespace", error);
        }
        // SAFETY: the paths are C strings. The mounts are this process's own by now.
        let hidden = unsafe {
            libc::mount(c".".as_ptr(), c"/proc".as_ptr(), ptr::null(), libc::MS_BIND, ptr::null())
        };
        assert_eq!(hidden, 0);
        assert_nothing_starts("/proc is not mounted");
    })
    .succeed();
}

#[test]
#[cfg(not(target_feature = "crt-static"))]
fn a_start_through_the_loader_is_named_and_an_executable_mends_it() {
    use std::{env, fs};

    let mut host = Host::new(|_| {
        assert_nothing_starts("started through `ld.so`");
        let spawner = Spawner::processes().executable(env::var_os("OWN_PATH").unwrap());
        assert_eq!(run(&spawner, |_| Ok(())), Exit::Success);
    });
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let loader = maps.split_whitespace().find(|word| word.contains("/ld-")).unwrap();
    let (mut command, own_path) = (process::Command::new(loader), env::current_exe().unwrap());
    command.arg(&own_path).env("OWN_PATH", own_path);
    command.envs(host.command.get_envs().map(|(name, value)| (name, value.unwrap())));
    host.command = command;
    host.succeed();
}

#[test]
fn an_inherited_habit_of_ignoring_children_loses_no_status() {
    let mut host = Host::new(|_| {
        // Without it, a recent kernel would give the status anyway.
        deny(&[libc::SYS_ioctl], 0, libc::ENOTTY);
        assert_eq!(run(&Spawner::processes(), |_| process::exit(7)), Exit::Code(7));
    });
    // SAFETY: ignoring a signal runs no code, and is safe after a fork.
    unsafe { host.command.pre_exec(|| Ok(signal(Signal::SIGCHLD, SigHandler::SigIgn).map(drop)?)) };
    host.succeed();
}

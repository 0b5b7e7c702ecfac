//! What runs in a child before its sandbox closes can change no file, and keeps nothing open.

use std::fs::{self, File, FileTimes, Permissions};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::OnceLock;
use std::time::SystemTime;
use std::{env, io};

use ipc_core::Role;
use ipc_core::process::{Command, Exit, Spawner};
use ipc_core::sandbox::{Policy, Syscall};
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl, open};
use nix::libc;
use nix::sys::stat::Mode;

use crate::actor::{
    Act, Props, assert_ends, executed, executed_and_forked, finish, perform, run, stage, start,
};
use crate::degraded::deny_landlock;
use crate::host::{Host, has_namespaces, succeed_as_each_user};
use crate::lockdown::lenient;

/// The constructor does nothing unless its working directory has this file.
const LOG: &str = "constructor.log";

struct Constructed {
    /// One with close-on-exec, and one without.
    files: [File; 2],
    saw_variable: bool,
}

static CONSTRUCTED: OnceLock<Constructed> = OnceLock::new();

pub(crate) fn construct() {
    let Ok(log) = File::open(LOG) else { return };
    let _ = (File::create(LOG), File::create("new"), fs::create_dir("directory"));
    let _ = File::options().append(true).open(LOG).and_then(|mut log| log.write_all(b"more"));
    let _ = open(LOG, OFlag::O_RDONLY | OFlag::O_TRUNC, Mode::empty());
    let _ = nix::unistd::truncate(LOG, 1);
    let _ = fs::set_permissions(LOG, Permissions::from_mode(0o666));
    let _ = log.set_permissions(Permissions::from_mode(0o777));
    let _ = log.set_times(FileTimes::new().set_modified(SystemTime::UNIX_EPOCH));
    let _ = (fs::hard_link(LOG, "link"), fs::rename("first", "renamed"), fs::remove_file("second"));

    let inheritable = log.try_clone().unwrap();
    fcntl(&inheritable, FcntlArg::F_SETFD(FdFlag::empty())).unwrap();
    let saw_variable = env::var_os("GRANTED").is_some() && env::var_os("WITHHELD").is_none();
    let _ = CONSTRUCTED.set(Constructed { files: [log, inheritable], saw_variable });
}

fn furnish(directory: &Path) {
    for name in [LOG, "first", "second"] {
        fs::write(directory.join(name), "the parent's").unwrap();
    }
    fs::create_dir(directory.join("granted")).unwrap();
}

fn contents(directory: &Path) -> Vec<String> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let (name, facts) = entry.map(|it| (it.file_name(), it.metadata().unwrap())).unwrap();
        format!("{name:?} {:o} {} {}", facts.mode(), facts.len(), facts.mtime())
    };
    let mut contents: Vec<_> = fs::read_dir(directory).unwrap().map(describe).collect();
    contents.sort();
    contents
}

fn was_constructed(_: Props) -> ipc_core::process::Outcome {
    CONSTRUCTED.get().map(drop).ok_or("the constructor did not run".into())
}

#[test]
fn a_constructor_changes_no_file() {
    succeed_as_each_user(|directory| {
        furnish(directory);
        let before = contents(directory);
        assert_ends(Policy::tolerant(), Exit::Success, was_constructed);
        let refuser = Policy::baseline().refuse(Syscall::fchmod, libc::EIO);
        assert_eq!(run(&executed(refuser), was_constructed), Exit::Success);
        let writer = executed(Policy::baseline().write("granted"));
        assert_eq!(run(&writer, was_constructed), Exit::Success);
        assert_eq!(contents(directory), before);

        assert_eq!(run(&Spawner::processes().audit(true), was_constructed), Exit::Success);
        assert_ne!(contents(directory), before, "it changes nothing even with no sandbox");
    });
}

#[test]
fn without_landlock_a_constructor_changes_no_file_either() {
    succeed_as_each_user(|directory| {
        furnish(directory);
        let before = contents(directory);
        deny_landlock();
        assert_ends(Policy::tolerant(), Exit::Success, |props| {
            fs::write("/dev/null", "still there")?;
            was_constructed(props)
        });
        // This one has no view, and so no read-only mounts: only the filter holds it.
        assert_ends(Policy::baseline(), Exit::Success, was_constructed);
        assert_eq!(contents(directory), before);
    });
}

/// A script stands for the constructor of a shared library, which runs before any code of ours.
#[test]
fn a_role_or_a_keeper_is_restricted_from_its_first_instruction() {
    Host::new(|directory| {
        let script = directory.join("script");
        fs::write(&script, "#!/bin/sh\necho changed >mark\n").unwrap();
        fs::set_permissions(&script, Permissions::from_mode(0o755)).unwrap();
        for is_audit in [false, true] {
            let spawner = Spawner::processes().executable(&script).audit(is_audit);
            spawner.spawn(&crate::actor::ACTOR).unwrap_err();
            assert_eq!(fs::remove_file("mark").is_ok(), is_audit);
            Command::new("true").spawner(spawner).spawn().unwrap_err();
            assert_eq!(fs::remove_file("mark").is_ok(), is_audit);
        }
    })
    .succeed();
}

const FILES_ARE_USELESS: Act = |_| {
    for mut file in &CONSTRUCTED.get().unwrap().files {
        assert_eq!(file.read(&mut [0]).unwrap_err().raw_os_error(), Some(libc::EBADF));
        assert_eq!(file.write(b"!").unwrap_err().raw_os_error(), Some(libc::EBADF));
        // Its number is still taken, and so can never name a link.
        let flags = OFlag::from_bits_retain(fcntl(file.as_fd(), FcntlArg::F_GETFL)?);
        assert!(flags.contains(OFlag::O_PATH));
    }
    Ok(())
};

static KEPT: OnceLock<File> = OnceLock::new();

pub(crate) static OPENER: Role<stage::Server> = Role::new("opener", perform).warm_up(|| {
    KEPT.get_or_init(|| File::create("kept").unwrap());
});

#[test]
fn nothing_that_a_constructor_opened_is_usable() {
    succeed_as_each_user(|directory| {
        furnish(directory);
        assert_ends(Policy::baseline(), Exit::Success, FILES_ARE_USELESS);
    });
}

#[test]
fn a_warm_up_keeps_what_it_opens_and_nothing_of_a_constructors() {
    succeed_as_each_user(|directory| {
        furnish(directory);
        let child = start(&Spawner::processes(), &OPENER, Props::default(), |props| {
            KEPT.get().unwrap().write_all(b"written")?;
            FILES_ARE_USELESS(props)
        });
        assert_eq!(finish(&child), Exit::Success);
        assert_eq!(fs::read(directory.join("kept")).unwrap(), b"written");
    });
}

#[test]
fn a_constructor_sees_the_granted_variables_and_no_others() {
    let mut host = Host::new(|directory| {
        furnish(directory);
        for spawner in executed_and_forked(Policy::baseline().env("GRANTED")) {
            let exit = run(&spawner, |_| {
                assert!(CONSTRUCTED.get().unwrap().saw_variable);
                Ok(())
            });
            assert_eq!(exit, Exit::Success);
        }
    });
    host.command.env("GRANTED", "1").env("WITHHELD", "1");
    host.succeed();
}

/// A compromised broker could otherwise run code outside the lockdown, as with `LD_PRELOAD`.
#[test]
fn a_variable_that_is_set_after_a_lockdown_reaches_the_role_and_no_constructor() {
    Host::new(|directory| {
        if !has_namespaces() {
            return test_skip::skip("user-namespace", "the launcher starts nothing");
        }
        furnish(directory);
        lenient().apply().unwrap();
        // SAFETY: no other thread runs.
        unsafe { env::set_var("GRANTED", "1") };
        assert_ends(Policy::tolerant().env("GRANTED"), Exit::Success, |_| {
            assert!(!CONSTRUCTED.get().unwrap().saw_variable);
            Ok(env::var("GRANTED").map(drop)?)
        });
    })
    .succeed();
}

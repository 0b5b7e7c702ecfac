//! The broker's lockdown, and the children that it starts afterwards.

use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, process, thread};

use ipc_core::Role;
use ipc_core::process::{Command, Exit, Spawner};
use ipc_core::sandbox::{Layer, Layers, Lockdown, LockdownError, Policy, Syscall};
use nix::libc;
use nix::sys::prctl;
use nix::sys::signal::{SIGKILL, kill};
use nix::unistd::Pid;

use crate::actor::{
    ACTOR, GUARD, Props, blocked, executed, executed_and_forked, finish, perform, run, stage, start,
};
use crate::exits::write_to_unmapped_memory;
use crate::host::{self, Host, Main, succeed_as_each_user, succeed_on_each_host};
use crate::inheritance::oom_score;

const GRANTED: &str = "granted";

pub(crate) static WRITER: Role<stage::Server> = Role::new("writer", perform)
    .policy(|| Policy::baseline().write(host::directory().join(GRANTED)));

/// A lockdown that also applies on a host without Landlock.
pub(crate) fn lenient() -> Lockdown {
    Lockdown::new().strict(false)
}

#[test]
fn it_is_refused_while_another_thread_runs_and_changes_nothing() {
    succeed_as_each_user(|directory| {
        let (_keep_running, stop) = mpsc::channel::<()>();
        thread::spawn(move || stop.recv());
        assert!(matches!(lenient().apply(), Err(LockdownError::Threads(2))));
        assert_eq!(prctl::get_dumpable(), Ok(true));
        fs::write(directory.join("undeclared"), "").unwrap();
    });
}

#[test]
fn a_missing_path_is_named_in_the_error() {
    succeed_as_each_user(|_| {
        let error = lenient().write("absent").apply().unwrap_err().to_string();
        assert!(error.contains("the granted path absent cannot be opened"), "{error}");
    });
}

#[test]
fn a_death_is_reported_on_stderr_and_keeps_its_signal() {
    let deaths: [(Main, i32, String); 3] = [
        (
            |_| {
                lenient().apply().unwrap();
                write_to_unmapped_memory();
            },
            libc::SIGSEGV,
            "crashed with SIGSEGV at 0x10".into(),
        ),
        (
            |_| {
                lenient().apply().unwrap();
                process::abort();
            },
            libc::SIGABRT,
            "crashed with SIGABRT".into(),
        ),
        (
            |_| {
                lenient().apply().unwrap();
                // SAFETY: the descriptor is invalid, so the call can do nothing.
                unsafe { libc::setns(-1, 0) };
            },
            libc::SIGSYS,
            format!("the lockdown blocked the system call setns ({})", libc::SYS_setns),
        ),
    ];
    for (main, signal, report) in deaths {
        let output = Host::new(main).output();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(stderr.ends_with(&format!("fatal: {report}\n")), "{stderr}");
        assert_eq!(output.status.signal(), Some(signal));
    }
}

/// Prints the layers of an executed child, a forked one, and one of a zygote that was restarted.
fn print_layers_of_children() {
    let own_score = oom_score(process::id());
    let check = |spawner: &Spawner| -> Layers {
        let (child, _link) = spawner.spawn(&ACTOR).unwrap();
        assert_eq!(oom_score(child.id().unwrap()), 1000);
        assert_eq!(oom_score(process::id()), own_score);
        let exit = run(spawner, |_| Err(nix::unistd::getuid().to_string().into()));
        assert_eq!(exit, blocked(Syscall::getuid));
        child.layers().clone()
    };
    let zygote = Spawner::processes().zygote(&[&ACTOR]).unwrap();
    let (executed, forked) = (check(&Spawner::processes()), check(&zygote));

    let first = zygote.zygote_child().unwrap().id().unwrap();
    kill(Pid::from_raw(first.cast_signed()), SIGKILL).unwrap();
    assert_eq!(check(&zygote), forked);
    assert_ne!(zygote.zygote_child().unwrap().id(), Some(first));
    eprintln!("layers: {executed}; {forked}");
}

#[test]
fn children_keep_their_layers_and_their_oom_score() {
    let free = succeed_as_each_user(|_| print_layers_of_children());
    let locked_down = succeed_as_each_user(|_| {
        lenient().apply().unwrap();
        print_layers_of_children();
    });
    assert!(free.iter().all(|stderr| stderr.contains("layers: seccomp")));
    assert_eq!(locked_down, free);
}

#[test]
fn a_role_keeps_its_own_write_grant_and_gains_none_of_the_brokers() {
    let stderrs = succeed_as_each_user(|directory| {
        let declared = directory.join("declared");
        fs::create_dir(&declared).unwrap();
        fs::create_dir(GRANTED).unwrap();
        if !lenient().role(&WRITER).write(&declared).apply().unwrap().has(Layer::Landlock) {
            return;
        }
        fs::write(declared.join("file"), "").unwrap();
        // The second stands for a respawn.
        for _ in 0..2 {
            let child = start(&Spawner::processes(), &WRITER, Props::at(directory), |props| {
                let refusal = fs::write(props.path().join("declared/file"), "").unwrap_err();
                assert_eq!(refusal.kind(), ErrorKind::NotFound);
                Ok(fs::write(props.path().join(GRANTED).join("file"), "text")?)
            });
            assert_eq!(finish(&child), Exit::Success);
        }
        assert_eq!(fs::read(directory.join(GRANTED).join("file")).unwrap(), b"text");
    });
    if stderrs.concat().contains("without its Landlock layer") {
        test_skip::skip("landlock", "a child runs without it");
    }
}

#[test]
fn a_role_that_is_only_linked_in_widens_nothing_and_is_told_why_it_cannot_start() {
    succeed_as_each_user(|directory| {
        fs::create_dir(GRANTED).unwrap();
        Lockdown::new().apply().unwrap();
        let refusal = fs::write(directory.join(GRANTED).join("file"), "").unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::PermissionDenied);

        let errors = [
            WRITER.spawn().unwrap_err(),
            Spawner::processes().policy(Policy::baseline().temp_dir()).spawn(&ACTOR).unwrap_err(),
            Command::new("true").policy(Policy::tolerant().write(GRANTED)).spawn().unwrap_err(),
        ];
        for error in errors {
            assert!(error.to_string().contains("which the lockdown does not allow"), "{error}");
        }
    });
}

#[test]
fn children_have_their_own_machine_under_it() {
    succeed_on_each_host(|directory| {
        fs::create_dir(GRANTED).unwrap();
        fs::write("secret", "").unwrap();
        let lockdown = Lockdown::new().write(GRANTED);
        if host::has_namespaces() { lockdown } else { lockdown.write(std::env::temp_dir()) }
            .apply()
            .unwrap();
        // These come after the launcher has started.
        std::env::set_current_dir(GRANTED).unwrap();
        nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(0o027));

        for spawner in executed_and_forked(Policy::tolerant()) {
            let child = start(&spawner, &ACTOR, Props::at(directory), |props| {
                assert!(!props.path().join("secret").exists());
                assert_eq!(std::env::current_dir()?, props.path().join(GRANTED));
                fs::write("/tmp/file", "")?;
                assert_eq!(fs::metadata("/tmp/file")?.mode() & 0o777, 0o640);
                Ok(fs::set_permissions("/tmp/file", fs::Permissions::from_mode(0o600))?)
            });
            assert_eq!(
                (finish(&child), child.layers().has(Layer::View)),
                (Exit::Success, host::has_namespaces())
            );
        }
        let mut command = crate::command::shell("echo a >file; chmod 604 file; ln -s file link");
        assert_eq!(command.policy(Policy::tolerant().write(".")).status().unwrap(), Exit::Success);
        assert_eq!(fs::metadata("link").unwrap().mode() & 0o777, 0o604);
    });
}

/// A compromised broker would skip its own check, as a link that changes meanwhile does here.
#[test]
fn the_launchers_child_refuses_what_the_lockdown_did_not_declare() {
    succeed_as_each_user(|directory| {
        fs::create_dir(GRANTED).unwrap();
        Lockdown::new().write(GRANTED).apply().unwrap();
        if !host::has_namespaces() {
            return test_skip::skip("user-namespace", "the launcher starts nothing");
        }
        // To the broker this is its working directory, and to the child the launcher's.
        std::env::set_current_dir(GRANTED).unwrap();
        let error = executed(Policy::tolerant().write("/proc/self/cwd")).spawn(&ACTOR).unwrap_err();
        let expected =
            format!("its policy writes {}, which the lockdown does not", directory.display());
        assert!(error.to_string().contains(&expected), "{error}");

        let error = executed(Policy::tolerant().allow(Syscall::ptrace)).spawn(&ACTOR).unwrap_err();
        assert!(error.to_string().contains("more than the lockdown allows"), "{error}");
        let mut command = Command::new("unshare");
        command.args(["--user", "--mount", "true"]);
        let loose = Policy::tolerant().allow(Syscall::unshare).allow(Syscall::mount);
        // Landlock would only make its `mount` fail. The lockdown's filter kills it.
        assert_eq!(command.policy(loose).output().unwrap().exit, Exit::Blocked(None));
    });
}

#[test]
fn a_broker_that_gives_up_root_gets_no_child_with_it() {
    if !nix::unistd::geteuid().is_root() {
        return test_skip::skip("root", "only root can give it up");
    }
    Host::new(|_| {
        Lockdown::new().apply().unwrap();
        nix::unistd::setgid(4321.into()).and_then(|()| nix::unistd::setuid(4321.into())).unwrap();
        assert_eq!(
            crate::command::printed(&mut crate::command::shell("id -u; id -g")),
            "4321\n4321\n"
        );
    })
    .succeed();
}

#[test]
fn the_launcher_ends_with_a_broker_that_has_given_up_root() {
    if !nix::unistd::geteuid().is_root() {
        return test_skip::skip("root", "only root can give it up");
    }
    let host = Host::new(|_| {
        // The second closes the launcher's link, so that only the broker's end can tell it to go.
        (0..2).for_each(|_| drop(lenient().apply().unwrap()));
        nix::unistd::setuid(4321.into()).unwrap();
        // A launcher that is slow to see that would find its broker gone already.
        thread::sleep(Duration::from_millis(100));
    });
    // The launcher holds the host's output, which is read to its end.
    let (done, ended) = mpsc::channel();
    thread::spawn(move || done.send(host.succeed()));
    ended.recv_timeout(GUARD).expect("the launcher is still there");
}

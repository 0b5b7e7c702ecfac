//! Audit mode finds the narrowest policy, and never gives the all-clear to one that would fail.

use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::{env, fs, process, thread};

use ipc_core::process::{Child, Command, Exit, Spawner};
use ipc_core::sandbox::{Policy, Syscall};

use crate::actor::{ACTOR, Act, OPEN, Props, executed, finish, run_with, start};
use crate::host::Host;

#[track_caller]
fn audited(policy: Policy, props: Props, act: Act) -> Child {
    let child = start(&executed(policy).audit(true), &ACTOR, props, act);
    assert_eq!(finish(&child), Exit::Success);
    child
}

/// Checks that audit turns `given` into `expected`, and that the act then works. The act is given a
/// directory that holds `file` and `other`, and `D` stands for that directory.
#[track_caller]
fn assert_finds(given: fn(&Path) -> Policy, expected: &str, act: Act) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().canonicalize().unwrap();
    for name in ["file", "other"] {
        fs::write(path.join(name), "text").unwrap();
    }
    let found = audited(given(&path), Props::at(&path), act).audited_policy().unwrap();
    assert_eq!(found.to_string().replace(path.to_str().unwrap(), "D"), expected);
    assert_eq!(run_with(&executed(found), Props::at(&path), act), Exit::Success);
}

fn read_the_file(props: Props) -> ipc_core::process::Outcome {
    assert_eq!(fs::read_to_string(props.path().join("file"))?, "text");
    Ok(())
}

fn miss_a_file(props: Props) -> ipc_core::process::Outcome {
    assert_eq!(fs::read(props.path().join("absent")).unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[test]
fn a_call_that_fails_by_itself_fails_alike_under_the_policy() {
    let acts: [Act; 3] = [
        |props| Ok(fs::create_dir_all(props.path())?),
        |props| {
            assert_eq!(
                fs::remove_file(props.path().join("absent")).unwrap_err().kind(),
                ErrorKind::NotFound
            );
            Ok(())
        },
        |props| thread::spawn(|| miss_a_file(props)).join().unwrap(),
    ];
    let directory = tempfile::tempdir().unwrap();
    for (act, given) in
        acts.into_iter().flat_map(|act| [(act, Policy::baseline()), (act, Policy::tolerant())])
    {
        let found = audited(given, Props::at(directory.path()), act).audited_policy().unwrap();
        assert_eq!(
            run_with(&executed(found.clone()), Props::at(directory.path()), act),
            Exit::Success,
            "{found}"
        );
    }
}

#[test]
fn a_program_works_under_its_audited_policy_whatever_name_it_reaches_a_file_by() {
    for name in ["/dev/stdin", "/proc/mounts"] {
        let mut cat = Command::new("cat");
        cat.arg(name).stdin(fs::File::open("Cargo.toml").unwrap());
        let found =
            cat.spawner(Spawner::default().audit(true)).output().unwrap().audited_policy.unwrap();
        let output = cat.spawner(Spawner::default()).policy(found.clone()).output().unwrap();
        assert_eq!(output.exit, Exit::Success, "{output} under {found}");
    }
}

#[test]
fn an_audited_program_leaves_no_process_either() {
    let mut daemon = Command::new("sh");
    daemon.args([
        "-c",
        "setsid sh -c 'echo started; exec sleep 3600 >&2' | read line & exec timeout 0.5 sleep 9",
    ]);
    // Its errors are read to their end, which the daemon would hold off.
    let output = daemon.spawner(Spawner::default().audit(true)).output().unwrap();
    assert_eq!(output.exit, Exit::Code(124), "{output}");
}

#[test]
fn each_need_is_printed_once_and_then_the_policy() {
    let host = Host::new(|directory| {
        fs::write(directory.join("file"), "text").unwrap();
        let child = audited(Policy::baseline(), Props::at(directory), |props| {
            for _ in 0..2 {
                read_the_file(Props::at(&props.path()))?;
                env::current_dir()?;
            }
            Ok(())
        });
        assert_eq!(child.audited(), [OPEN, Syscall::getcwd]);
        assert_eq!(child.layers().to_string(), "no sandbox");
    });
    let file = host.command.get_current_dir().unwrap().join("file");
    assert_eq!(
        host.succeed(),
        format!(
            "audit: `actor` needs .read({file:?}) for {} ({}) on {file:?}\n\
             audit: the narrowest policy for `actor` so far is\nPolicy::baseline()\n    .read({file:?})\n",
            OPEN.name(),
            OPEN.id()
        )
    );
}

#[test]
fn a_path_outside_the_grants_is_found_and_an_unused_grant_is_dropped() {
    let policy = |_: &Path| Policy::baseline().read("/usr").network().threads().max_memory(1 << 30);
    assert_finds(
        policy,
        r#"Policy::baseline().read("D/file").max_memory(1073741824)"#,
        read_the_file,
    );
    assert_finds(
        |path| Policy::tolerant().read(path),
        r#"Policy::tolerant().read("D")"#,
        read_the_file,
    );
}

#[test]
fn each_use_of_a_path_gets_the_least_that_covers_it() {
    let baseline = |_: &Path| Policy::baseline();
    assert_finds(baseline, r#"Policy::baseline().list("D")"#, |props| {
        Ok(fs::read_dir(props.path()).map(drop)?)
    });
    assert_finds(baseline, r#"Policy::baseline().write("D/file")"#, |props| {
        read_the_file(Props::at(&props.path()))?;
        Ok(fs::write(props.path().join("file"), "text")?)
    });
    assert_finds(baseline, r#"Policy::baseline().write("D")"#, |props| {
        env::set_current_dir(props.path())?;
        fs::create_dir_all("a/b")?;
        fs::copy("file", "a/b/copy")?;
        Ok(fs::remove_dir_all("a")?)
    });
    assert_finds(baseline, r#"Policy::baseline().read("/dev/null")"#, |props| {
        Ok(props.path().metadata().map(drop)?)
    });
    assert_finds(
        baseline,
        &format!("Policy::baseline().refuse(Syscall::{}, 2)", OPEN.name()),
        miss_a_file,
    );
    assert_finds(
        |_| Policy::tolerant().temp_dir(),
        "Policy::tolerant().temp_dir()",
        |_| Ok(fs::write(env::temp_dir().join("new"), "")?),
    );
}

#[test]
fn threads_are_found_without_the_files_that_tune_them() {
    let act: Act = |_| {
        thread::available_parallelism()?;
        thread::spawn(|| ()).join().unwrap();
        Ok(())
    };
    assert_finds(|_| Policy::baseline(), "Policy::baseline().threads()", act);
    assert_finds(|_| Policy::minimal(), "Policy::minimal().threads()", act);
    assert_finds(
        |_| Policy::tolerant(),
        "Policy::tolerant().threads()",
        |_| {
            thread::spawn(|| ()).join().unwrap();
            Ok(())
        },
    );
}

#[test]
fn a_local_socket_is_refused_and_not_granted() {
    assert_finds(
        |_| Policy::tolerant(),
        "Policy::tolerant().refuse(Syscall::socket, 13)",
        |props| {
            assert!(UnixStream::connect(props.path().join("absent")).is_err());
            Ok(())
        },
    );
}

#[test]
fn the_network_is_found_and_a_bind_fails_as_it_will_later() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let child = audited(Policy::baseline(), Props::text(listener.local_addr().unwrap()), |props| {
        assert!(UnixStream::connect("/").is_err() && TcpListener::bind("127.0.0.1:0").is_err());
        UdpSocket::bind("0.0.0.0:0")?;
        Ok(TcpStream::connect(&props.text).map(drop)?)
    });
    assert_eq!(child.audited_policy(), Some(Policy::baseline().network()));
}

#[test]
fn a_program_that_a_role_starts_is_reported_whatever_the_policy_allows() {
    let stderr = Host::new(|_| {
        let policy = [Syscall::clone, Syscall::execve]
            .into_iter()
            .fold(Policy::baseline().read("/"), Policy::allow);
        let child = audited(policy, Props::default(), |_| {
            Ok(process::Command::new("/bin/true").status().map(drop)?)
        });
        assert!(child.audited().contains(&Syscall::execve));
    })
    .succeed();
    assert!(stderr.contains("no policy is enough for its execve"), "{stderr}");
}

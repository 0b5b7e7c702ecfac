//! Audit mode finds the narrowest policy, and never gives the all-clear to one that would fail.

use std::fs::{File, Permissions};
use std::io::ErrorKind;
use std::net::{SocketAddrV4, TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::{env, fs, mem, process, thread};

use ipc_core::process::{Child, Command, Exit, Spawner};
use ipc_core::sandbox::{Policy, Syscall};
use nix::libc::{self, EACCES, EEXIST, EISDIR, ENOENT, ENOTDIR, ENOTEMPTY, EXDEV};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, setsockopt, socket, sockopt};
use nix::unistd::Uid;

use crate::actor::{ACTOR, Act, OPEN, Props, executed, finish, run_with, start};
use crate::host::{Host, succeed_as_each_user, succeed_on_each_host};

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

/// Makes the call that `Props::text` describes, and checks its error: `ERRNO VERB PATH [PATH]`.
fn fail_as_described(props: Props) -> ipc_core::process::Outcome {
    let words = Vec::from_iter(props.text.split(' '));
    let (path, mut options) = (words[2], fs::File::options());
    let outcome = match words[1] {
        "mkdir" => fs::create_dir(path),
        "rmdir" => fs::remove_dir(path),
        "unlink" => fs::remove_file(path),
        "rename" => fs::rename(path, words[3]),
        "link" => fs::hard_link(path, words[3]),
        "chmod" => fs::set_permissions(path, Permissions::from_mode(0o600)),
        "stat" => fs::metadata(path).map(drop),
        "read" => options.read(true).open(path).map(drop),
        "list" => fs::read_dir(path).map(drop),
        "create" => options.write(true).create(true).open(path).map(drop),
        "create_new" => options.write(true).create_new(true).open(path).map(drop),
        other => panic!("{other}"),
    };
    assert_eq!(outcome.unwrap_err().raw_os_error(), Some(words[0].parse()?));
    Ok(())
}

#[test]
fn a_call_that_fails_earns_no_grant_and_keeps_its_error() {
    succeed_as_each_user(|directory| {
        for name in ["full", "locked"] {
            fs::create_dir(directory.join(name)).unwrap();
        }
        for name in ["file", "secret", "full/file", "locked/file"] {
            fs::write(directory.join(name), "text").unwrap();
        }
        let chmod = |name, mode| fs::set_permissions(name, Permissions::from_mode(mode)).unwrap();
        chmod("secret", 0);
        chmod("locked", 0o500);
        let for_anyone = [
            (EEXIST, "create_new D/file"),
            (EISDIR, "create D/full"),
            (ENOTDIR, "create D/file/new"),
            (ENOTDIR, "mkdir D/file/new"),
            (ENOTDIR, "list D/file"),
            (ENOTDIR, "stat D/file/new"),
            (ENOENT, "mkdir /proc/absent"),
            (ENOENT, "chmod D/absent"),
            (ENOENT, "link D/absent D/new"),
            (ENOENT, "rename D/file D/absent/new"),
            (EISDIR, "unlink D/full"),
            (ENOTDIR, "rmdir D/file"),
            (ENOTEMPTY, "rmdir D/full"),
            (EISDIR, "rename D/file D/full"),
            (EXDEV, "rename D/file /proc/absent"),
        ];
        let for_a_user = [
            (EACCES, "mkdir D/locked/new"),
            (EACCES, "create D/locked/new"),
            (EACCES, "create D/secret"),
            (EACCES, "read D/secret"),
            (EACCES, "unlink D/locked/file"),
            (EACCES, "rename D/file D/locked/new"),
        ];
        let for_a_user = for_a_user.into_iter().filter(|_| !Uid::effective().is_root());
        let mut widened = Vec::new();
        for (errno, call) in for_anyone.into_iter().chain(for_a_user) {
            let call = call.replace('D', directory.to_str().unwrap());
            let props = || Props::text(format!("{errno} {call}"));
            let found = audited(Policy::baseline(), props(), fail_as_described);
            let found = found.audited_policy().unwrap();
            let exit = run_with(&executed(found.clone()), props(), fail_as_described);
            let only_refuses =
                found.to_string().split('.').skip(1).all(|it| it.starts_with("refuse"));
            if exit != Exit::Success || !only_refuses {
                widened.push(format!("{call}: {exit} under {found}"));
            }
        }
        chmod("locked", 0o700);
        assert!(widened.is_empty(), "{widened:#?}");
    });
}

#[test]
fn a_programs_failures_earn_no_grant_and_it_ends_the_same() {
    succeed_as_each_user(|directory| {
        fs::create_dir_all("full/inner").unwrap();
        fs::write("data", "").unwrap();
        let script = "mkdir -p full/inner /proc/absent/new data/new; rmdir full; ./data; echo $?";
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(directory);
        let audited = shell.spawner(Spawner::default().audit(true)).output().unwrap();
        let found = audited.audited_policy.unwrap();
        let text = found.to_string();
        assert!(!text.contains("write") && !text.contains("/data"), "{text}");
        let output = shell.spawner(Spawner::default()).policy(found).output().unwrap();
        assert_eq!((output.exit, output.stdout), (audited.exit, audited.stdout), "{text}");
    });
}

#[test]
fn an_error_that_the_policy_cannot_keep_is_named() {
    let stderr = Host::new(|directory| {
        fs::create_dir_all("full/inner").unwrap();
        fs::create_dir_all("own/empty").unwrap();
        let child = audited(Policy::baseline(), Props::default(), |_| {
            fs::remove_dir("full").unwrap_err();
            Ok(fs::remove_dir("own/empty")?)
        });
        assert_eq!(child.audited_policy(), Some(Policy::baseline().write(directory.join("own"))));
    })
    .succeed();
    assert!(stderr.contains("failed with ENOTEMPTY, and gets another error under"), "{stderr}");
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
fn a_program_needs_no_grant_for_its_own_file() {
    let mut compare = Command::new("cmp");
    compare.args(["/proc/self/exe", "/usr/bin/cmp"]).spawner(Spawner::default().audit(true));
    let output = compare.output().unwrap();
    assert_eq!((output.exit, output.audited_policy), (Exit::Success, Some(Policy::tolerant())));
}

/// Java tries this as it starts, and does without.
#[test]
fn a_write_to_its_own_entry_of_proc_is_refused_and_not_granted() {
    succeed_on_each_host(|_| {
        let mut shell = crate::command::shell("echo 0x33 >/proc/self/coredump_filter; echo $?");
        let audited = shell.spawner(Spawner::default().audit(true)).output().unwrap();
        assert_eq!(audited.audited_policy, Some(Policy::tolerant()));
        let output = shell.spawner(Spawner::default()).output().unwrap();
        assert_eq!((output.stdout, output.stderr), (audited.stdout, audited.stderr));
    });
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
    assert_finds(baseline, r#"Policy::baseline().list("D/file")"#, |props| {
        Ok(props.path().join("file").metadata().map(drop)?)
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
        "Policy::tolerant()",
        |_| {
            thread::spawn(|| ()).join().unwrap();
            Ok(())
        },
    );
}

#[test]
fn a_local_socket_is_refused_and_not_granted() {
    assert_finds(
        |_| Policy::baseline(),
        "Policy::baseline().refuse(Syscall::socket, 13)",
        |props| {
            assert!(UnixStream::connect(props.path().join("absent")).is_err());
            Ok(())
        },
    );
}

#[test]
fn a_socket_that_reaches_nothing_is_refused_and_not_granted() {
    let probe: Act = |_| {
        for family in [AddressFamily::Inet, AddressFamily::Inet6, AddressFamily::Packet] {
            for kind in [SockType::Stream, SockType::Datagram] {
                if let Ok(probe) = socket(family, kind, SockFlag::empty(), None) {
                    setsockopt(&probe, sockopt::KeepAlive, &true)?;
                    let _ = setsockopt(&probe, sockopt::ReusePort, &true);
                }
            }
        }
        Ok(())
    };
    assert_finds(|_| Policy::baseline(), "Policy::baseline().refuse(Syscall::socket, 13)", probe);
    assert_finds(|_| Policy::tolerant(), "Policy::tolerant().refuse(Syscall::socket, 13)", probe);
    assert_finds(|_| Policy::baseline().network(), "Policy::baseline().network()", probe);
}

#[test]
fn a_datagram_needs_the_network_by_whichever_call_it_is_sent() {
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    let acts: [Act; 2] = [
        |props| Ok(UdpSocket::bind("0.0.0.0:0")?.send_to(b"a", &props.text).map(drop)?),
        |props| {
            let (udp, to) = (UdpSocket::bind("0.0.0.0:0")?, props.text.parse::<SocketAddrV4>()?);
            let mut address = libc::sockaddr_in {
                sin_family: libc::AF_INET as _,
                sin_port: to.port().to_be(),
                sin_addr: libc::in_addr { s_addr: to.ip().to_bits().to_be() },
                sin_zero: [0; 8],
            };
            // SAFETY: zeros are a `msghdr` with no data, and the address outlives the call.
            let sent = unsafe {
                let mut header: libc::msghdr = mem::zeroed();
                header.msg_name = (&raw mut address).cast();
                header.msg_namelen = size_of_val(&address) as _;
                libc::sendmsg(udp.as_raw_fd(), &header, 0)
            };
            assert_eq!(sent, 0);
            Ok(())
        },
    ];
    for act in acts {
        let child = audited(Policy::baseline(), Props::text(server.local_addr().unwrap()), act);
        assert_eq!(child.audited_policy(), Some(Policy::baseline().network()));
    }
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
        audited(policy, Props::default(), |_| {
            Ok(process::Command::new("/bin/true").status().map(drop)?)
        });
    })
    .succeed();
    assert!(stderr.contains("no policy is enough for its execve"), "{stderr}");
}

#[test]
fn many_files_of_one_directory_become_one_grant_and_a_link_is_granted_by_its_name() {
    succeed_on_each_host(|directory| {
        fs::create_dir_all("many/inner").unwrap();
        fs::create_dir("elsewhere").unwrap();
        for name in ["many/a", "many/b", "many/c", "many/d", "many/inner/e", "elsewhere/target"] {
            fs::write(name, "text").unwrap();
        }
        std::os::unix::fs::symlink("elsewhere/target", "link").unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-ec", "cat many/a many/b many/c many/d many/inner/e link; date >$(mktemp)"]);
        let audited = shell.spawner(Spawner::default().audit(true)).output().unwrap();
        let found = audited.audited_policy.unwrap();
        assert_eq!(
            found,
            Policy::tolerant().read(directory.join("many")).read(directory.join("link"))
        );
        let output = shell.spawner(Spawner::default()).policy(found).output().unwrap();
        assert_eq!((output.exit, output.stdout), (Exit::Success, audited.stdout));
    });
}

#[test]
fn a_mode_is_advised_as_a_write_grant_and_no_call_that_reaches_further_is_advised() {
    assert_finds(
        |_| Policy::baseline(),
        r#"Policy::baseline().write("D/file")"#,
        |props| {
            Ok(File::open(props.path().join("file"))?
                .set_permissions(Permissions::from_mode(0o600))?)
        },
    );
    let expected = "Policy::baseline().refuse(Syscall::kill, 13).refuse(Syscall::ptrace, 13)";
    let child = audited(Policy::baseline(), Props::default(), |_| {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(i32::MAX - 1), None).unwrap_err();
        // SAFETY: the request is invalid, so the call touches no memory.
        assert_eq!(unsafe { libc::syscall(libc::SYS_ptrace, -1, -1, 0, 0) }, -1);
        Ok(())
    });
    let sorted =
        |text: &str| std::collections::BTreeSet::from_iter(text.split('.').map(String::from));
    assert_eq!(sorted(&child.audited_policy().unwrap().to_string()), sorted(expected));
}

#[test]
fn a_command_needs_the_network_for_the_hosts_server_and_not_for_its_own() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let own =
        "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())";
    let hosts =
        format!("socket.create_connection(('127.0.0.1', {}))", server.local_addr().unwrap().port());
    for (script, needs_network) in [(own, false), (&hosts, true)] {
        let Some(mut python) = crate::programs::python(&format!("import socket; {script}")) else {
            return;
        };
        let found = python
            .spawner(Spawner::default().audit(true))
            .output()
            .unwrap()
            .audited_policy
            .unwrap();
        assert_eq!(found.to_string().contains(".network()"), needs_network, "{found}");
        let output = python.spawner(Spawner::default()).policy(found).output().unwrap();
        assert_eq!(output.exit, Exit::Success, "{output}");
    }
}

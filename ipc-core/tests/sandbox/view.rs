//! What exists for a child, with namespaces and without.

use std::ffi::CStr;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::num::NonZeroUsize;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::{env, process, thread};

use ipc_core::process::{Exit, Pool, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::{Function, Role};
use nix::libc;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{getgid, getuid};

use crate::actor::{
    ACTOR, Act, GUARD, Props, executed, executed_and_forked, finish, offset_of, run_with,
};
use crate::command::{printed, shell};
use crate::degraded::deny_namespaces;
use crate::host::{Host, directory, has_namespaces, succeed_on_each_host};

#[track_caller]
pub(crate) fn assert_works(policy: Policy, act: Act) {
    assert_eq!(run_with(&executed(policy), Props::at(&directory()), act), Exit::Success);
}

#[track_caller]
fn assert_absent<T: std::fmt::Debug>(result: io::Result<T>) {
    assert_eq!(result.unwrap_err().kind(), ErrorKind::NotFound);
}

pub(crate) fn make(paths: &[&str]) {
    for path in paths.iter().map(Path::new) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "text").unwrap();
    }
}

fn names_in(directory: &str) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names = Vec::from_iter(entries.map(|it| it.unwrap().file_name().display().to_string()));
    names.sort();
    names
}

/// Mounts each source over its place, for this process and its children alone. It needs root.
fn bind_privately(mounts: &[(&str, &str)]) {
    let none = None::<&str>;
    unshare(CloneFlags::CLONE_NEWNS).unwrap();
    mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none).unwrap();
    for &(source, place) in mounts {
        mount(Some(source), place, none, MsFlags::MS_BIND | MsFlags::MS_REC, none).unwrap();
    }
}

/// Values that rest on nothing of the user's.
fn harmless() -> String {
    let file = env::temp_dir().join(format!("harmless-{}", process::id()));
    fs::write(&file, "").unwrap();
    let created = fs::metadata(&file).unwrap().mode();
    fs::set_permissions(&file, Permissions::from_mode(0o604)).unwrap();
    let modes = (created, fs::metadata(&file).unwrap().mode(), fs::remove_file(&file).is_ok());
    // SAFETY: no other thread runs, and the strings are C strings.
    let of_libc = unsafe {
        let has_library = !libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW).is_null();
        let has_latin_2 =
            libc::iconv_open(c"UTF-8".as_ptr(), c"ISO-8859-2".as_ptr()) as isize != -1;
        let characters = CStr::from_ptr(libc::nl_langinfo(libc::CODESET));
        ((*libc::localtime(&1_800_050_000)).tm_hour, characters, has_library, has_latin_2)
    };
    let files = ["/etc/os-release", "/etc/services", "/proc/self/auxv"]
        .map(|it| fs::read(it).map(|it| it.len()).ok());
    let system = (
        thread::available_parallelism().ok(),
        fs::read_dir("/usr/share").map(Iterator::count).ok(),
    );
    let own = (
        getuid(),
        getgid(),
        env::current_dir().ok(),
        env::current_exe().ok(),
        thread::spawn(|| 7).join().ok(),
    );
    format!("{modes:?} {of_libc:?} {files:?} {system:?} {own:?}")
}

#[test]
fn harmless_code_gives_the_same_result_inside_as_outside() {
    let main = |_: &Path| {
        // SAFETY: no other thread runs.
        unsafe { libc::setlocale(libc::LC_ALL, c"".as_ptr()) };
        umask(Mode::from_bits_truncate(0o027));
        for spawner in executed_and_forked(Policy::tolerant()) {
            let exit = run_with(&spawner, Props::text(harmless()), |props| {
                assert_eq!(harmless(), props.text);
                Ok(())
            });
            assert_eq!(exit, Exit::Success);
        }
    };
    for mut host in
        Host::of_each_user(main).chain(Host::of_each_user(main).map(Host::without_namespaces))
    {
        host.command.env("TZ", "Asia/Tokyo").env("LC_ALL", "C.UTF-8");
        host.succeed();
    }
}

#[test]
fn a_role_learns_nothing_of_a_file_outside_its_grants() {
    succeed_on_each_host(|_| {
        make(&["granted/file", "secret/file"]);
        symlink("file", "secret/link").unwrap();
        symlink("../secret", "granted/way-out").unwrap();
        let act: Act = |props| {
            let ways = [
                props.path().join("secret"),
                "secret".into(),
                "granted/../secret".into(),
                "granted/way-out".into(),
            ];
            for secret in ways {
                assert_absent(fs::symlink_metadata(secret.join("file")));
                assert_absent(fs::read_link(secret.join("link")));
                assert_absent(fs::read_dir(&secret));
                assert_absent(env::set_current_dir(&secret));
            }
            assert!(
                fs::read("/proc/self/root/etc/passwd").is_err()
                    && fs::read("/proc/self/cwd/secret/file").is_err()
            );
            // It would pass for the real directory, with files missing.
            assert!(fs::read_dir(".").is_err());
            Ok(())
        };
        let tolerant = Policy::tolerant;
        for policy in [
            tolerant(),
            tolerant().write("granted"),
            Policy::baseline().read("granted"),
            Policy::baseline().time_zone(),
        ] {
            assert_works(policy, act);
        }
    });
}

#[test]
fn a_listed_directory_stays_unreadable_inside_the_childs_own_tmp() {
    succeed_on_each_host(|_| {
        make(&["listed/file"]);
        assert_works(Policy::tolerant().list("listed"), |_| {
            assert_eq!(names_in("listed"), ["file"]);
            assert_eq!(fs::read("listed/file").unwrap_err().kind(), ErrorKind::PermissionDenied);
            Ok(fs::write(env::temp_dir().join("new"), "")?)
        });
    });
}

#[test]
fn the_hosts_proc_shows_a_role_nothing_that_only_its_parent_may_read() {
    succeed_on_each_host(|_| {
        assert_works(Policy::tolerant().read("/proc"), |_| {
            assert!(fs::read_to_string("/proc/self/comm")?.starts_with("actor"));
            assert!(fs::read(format!("/proc/{}/environ", nix::unistd::getppid())).is_err());
            Ok(())
        });
    });
}

#[test]
fn another_mount_of_proc_inside_a_grant_shows_a_role_nothing_of_its_parent() {
    if !getuid().is_root() {
        return test_skip::skip("root", "the test's own mount needs it");
    }
    Host::new(|_| {
        make(&["granted/proc/file"]);
        bind_privately(&[("/proc", "granted/proc")]);
        // The warden then opens its files, and `self` would be the parent.
        deny_namespaces(&[libc::CLONE_NEWUSER]);
        assert_works(Policy::baseline().read("granted"), |_| {
            assert_absent(File::open("granted/proc/self/environ"));
            Ok(())
        });
    })
    .succeed();
}

#[test]
fn dev_can_be_granted_on_a_host_that_has_no_dev_shm() {
    if !getuid().is_root() {
        return test_skip::skip("root", "the test's own mount needs it");
    }
    Host::new(|_| {
        make(&["dev/null"]);
        bind_privately(&[("/dev/null", "dev/null"), ("dev", "/dev")]);
        assert_works(Policy::tolerant().read("/dev"), |_| Ok(fs::write("/tmp/new", "")?));
    })
    .succeed();
}

#[test]
fn scratch_is_empty_and_private_and_a_write_beside_a_grant_is_not_silently_lost() {
    succeed_on_each_host(|directory| {
        make(&["granted/file"]);
        let name = format!("scratch-of-{}", process::id());
        for spawner in executed_and_forked(Policy::tolerant()) {
            for _ in 0..2 {
                let exit = run_with(&spawner, Props::text(&name), |props| {
                    for place in [Path::new("/tmp"), "/dev/shm".as_ref(), &env::home_dir().unwrap()]
                    {
                        File::create_new(place.join(&props.text))?;
                    }
                    Ok(())
                });
                assert_eq!(exit, Exit::Success);
            }
        }
        assert!(!Path::new("/tmp").join(name).exists());
        assert_works(Policy::tolerant().read(directory.join("granted")), |props| {
            assert!(fs::write(props.path().join("beside"), "").is_err());
            Ok(())
        });
    });
}

#[test]
fn a_grant_through_a_link_that_a_sandbox_could_have_made_is_refused() {
    succeed_on_each_host(|_| {
        make(&["out/file", "secret/file"]);
        symlink("../secret", "out/planted").unwrap();
        let error = executed(Policy::tolerant().write("out").read("out/planted"))
            .spawn(&ACTOR)
            .unwrap_err();
        assert!(error.to_string().contains("which a sandbox may change"), "{error}");
        symlink("secret", "link").unwrap();
        assert_works(Policy::baseline().read("link"), |_| Ok(fs::read("link/file").map(drop)?));
    });
}

#[test]
fn a_link_that_takes_a_files_place_during_a_spawn_or_after_it_is_not_followed() {
    succeed_on_each_host(|directory| {
        make(&["project/.env", "project/file"]);
        fs::write("secret", "secret").unwrap();
        symlink(directory.join("secret"), "link").unwrap();
        // Each neighbour of a hidden file is looked up first, and mounted or opened later.
        let spawner = executed(Policy::tolerant().read("project").hide("project/.env"));
        let act: Act = |_| {
            for _ in 0..200 {
                assert_ne!(fs::read("project/file").unwrap_or_default(), b"secret");
            }
            Ok(())
        };
        let spawn = || match spawner.spawn(&ACTOR) {
            Ok((child, link)) => {
                link.perform(offset_of(act as *const ()), Props::default()).unwrap();
                assert_eq!(finish(&child), Exit::Success);
            }
            Err(error) => assert!(error.to_string().contains("cannot be mounted"), "{error}"),
        };
        thread::scope(|scope| {
            let spawns = scope.spawn(|| (0..30).for_each(|_| spawn()));
            while !spawns.is_finished() {
                exchange(c"link", c"project/file");
            }
        });
    });
}

fn exchange(one: &CStr, other: &CStr) {
    let (here, flags) = (libc::AT_FDCWD, libc::RENAME_EXCHANGE);
    // SAFETY: the names are C strings.
    let result = unsafe {
        libc::syscall(libc::SYS_renameat2, here, one.as_ptr(), here, other.as_ptr(), flags)
    };
    assert_eq!(result, 0);
}

#[test]
fn a_hidden_path_is_absent_from_a_read_grant() {
    succeed_on_each_host(|_| {
        make(&["project/.env", "project/code", "project/deep/keys/key", "project/deep/notes"]);
        symlink(".env", "project/link").unwrap();
        let hidden = ["project/.env", "project/deep/keys", "project/not-yet"];
        assert_works(hidden.iter().fold(Policy::tolerant().read("project"), Policy::hide), |_| {
            for path in
                ["project/.env", "project/link", "project/deep/keys/key", "project/deep/../.env"]
            {
                assert_absent(fs::metadata(path));
            }
            assert_eq!(names_in("project"), ["code", "deep", "link"]);
            assert_eq!(names_in("project/deep"), ["notes"]);
            Ok(fs::read("project/code").and(fs::read("project/deep/notes")).map(drop)?)
        });
        assert_works(Policy::tolerant().read("/").hide("project"), |_| {
            assert_absent(fs::metadata("project"));
            Ok(fs::read("/etc/passwd").and(fs::write(env::temp_dir().join("new"), ""))?)
        });
    });
}

#[test]
fn a_hidden_paths_neighbours_may_come_and_go_during_a_spawn() {
    succeed_on_each_host(|_| {
        make(&["project/.env"]);
        let policy = Policy::tolerant().read("project").hide("project/.env");
        thread::scope(|scope| {
            let spawns =
                scope.spawn(|| (0..10).for_each(|_| assert_works(policy.clone(), |_| Ok(()))));
            while !spawns.is_finished() {
                let names = (0..50).map(|number| format!("project/{number}"));
                names.clone().for_each(|name| fs::write(name, "").unwrap());
                names.for_each(|name| fs::remove_file(name).unwrap());
            }
        });
    });
}

#[test]
fn a_hidden_path_in_a_write_grant_cannot_be_opened_replaced_or_moved() {
    succeed_on_each_host(|_| {
        make(&["project/deep/.env", "project/keys/key"]);
        let policy =
            Policy::tolerant().write("project").hide("project/deep/.env").hide("project/keys");
        let policy = policy.hide("project/keys/key").hide("project/deep/.env");
        assert_works(policy.clone(), |_| {
            env::set_current_dir("project")?;
            fs::write("deep/new", "new")?;
            for path in ["deep/.env", "keys/key"] {
                assert!(fs::set_permissions(path, Permissions::from_mode(0o777)).is_err());
                assert!(fs::read(path).is_err() && fs::write(path, "").is_err());
                assert!(
                    fs::hard_link(path, "deep/same").is_err()
                        && fs::rename(path, "deep/moved").is_err()
                );
                assert!(fs::rename("deep/new", path).is_err() && fs::remove_file(path).is_err());
            }
            assert!(fs::read_dir("keys").is_err() && fs::rename("deep", "other").is_err());
            Ok(())
        });
        for (path, text) in [("deep/.env", "text"), ("keys/key", "text"), ("deep/new", "new")] {
            assert_eq!(fs::read_to_string(Path::new("project").join(path)).unwrap(), text);
        }
        let error = executed(policy.clone().hide("project/absent")).spawn(&ACTOR).unwrap_err();
        assert!(error.to_string().contains("inside a write grant, it must exist"), "{error}");
        symlink("deep/.env", "project/link").unwrap();
        let error = executed(policy.clone().hide("project/link")).spawn(&ACTOR).unwrap_err();
        assert!(error.to_string().contains("a sandbox may change the link"), "{error}");

        let output = shell("cat project/deep/.env").policy(policy).output();
        match output {
            Ok(output) => assert!(has_namespaces() && output.exit == Exit::Code(1), "{output}"),
            Err(error) => assert!(
                !has_namespaces() && error.to_string().contains("`hide` cannot be enforced")
            ),
        }
    });
}

#[test]
fn a_command_has_its_own_user_processes_and_temporary_files() {
    crate::host::succeed_as_each_user(|directory| {
        if !has_namespaces() {
            return test_skip::skip("user-namespace", "a command then sees the host's");
        }
        make(&["secret"]);
        let outside = process::Command::new("whoami").output().unwrap().stdout;
        assert_eq!(printed(&mut shell("cut -d: -f1 /etc/passwd")).as_bytes(), outside);
        let capabilities = "grep -E '^Cap(Prm|Bnd)' /proc/self/status | cut -f2 | uniq";
        assert_eq!(printed(&mut shell(capabilities)), "0000000000000000\n");
        assert_eq!(printed(&mut shell("cd /proc; echo [0-9]*; cat keys cmdline")), "1 2\n");
        // Not every kernel has each of these.
        let others = "key-users kpage* sched_debug timer_list vmallocinfo";
        let count = format!("cd /proc; head -qc8 {others} 2>/dev/null | wc -c");
        assert_eq!(printed(&mut shell(&count)), "0\n");
        assert_eq!(
            printed(shell("ls -A /tmp /dev/shm ~ | grep -v : | grep . || :").current_dir("/")),
            ""
        );
        let line = format!("[ -e {}/secret ] || ls", directory.display());
        assert_eq!(shell(&line).output().unwrap().exit, Exit::Code(2));
    });
}

pub(crate) static READER: Role<Function<String, Option<String>>> =
    Role::function("reader", |path| fs::read_to_string(path).ok());

#[test]
fn a_worker_is_not_reused_once_a_granted_file_or_the_working_directory_has_changed() {
    succeed_on_each_host(|directory| {
        make(&["a/file", "b/file"]);
        fs::write("b/file", "other").unwrap();
        let pool = |policy| {
            Pool::new(&Spawner::default().policy(policy), &READER, NonZeroUsize::MIN, GUARD)
        };
        let read = |pool: &Pool<_>, path: &str| {
            pool.call(|it: &ipc_core::process::Caller<String, Option<String>>| it.call(path.into()))
                .unwrap()
        };
        env::set_current_dir("a").unwrap();
        let (of_a_file, of_all) = (
            pool(Policy::tolerant().read(directory.join("a/file"))),
            pool(Policy::tolerant().read(directory)),
        );
        let status =
            || read(&of_a_file, "/proc/self/stat").unwrap().split(' ').next().unwrap().to_owned();
        assert_eq!(status(), status(), "it was not reused at all");
        assert_eq!(read(&of_all, "file").unwrap(), "text");

        fs::write("new", "saved").and_then(|()| fs::rename("new", "file")).unwrap();
        assert_eq!(read(&of_a_file, "file").unwrap(), "saved");
        env::set_current_dir("../b").unwrap();
        assert_eq!(read(&of_all, "file").unwrap(), "other");
    });
}

//! Each opt-in works, and the same act is stopped without it.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::Barrier;
use std::time::Duration;
use std::{mem, ptr, thread};

use ipc_core::Role;
use ipc_core::process::{Exit, Outcome, SpawnError, Spawner};
use ipc_core::sandbox::{Layer, Policy, Syscall};
use nix::errno::Errno;
use nix::libc;
use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, mprotect};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Builder;

use crate::actor::{
    ACTOR, Act, GUARD, Props, assert_ends, blocked, executed, finish, perform, run, run_with,
    stage, start,
};

pub(crate) static LENIENT: Role<stage::Server> = Role::new("lenient", perform)
    .policy(|| Policy::baseline().allow(Syscall::getuid).refuse(Syscall::getgid, libc::EPERM));

pub(crate) static THREADED: Role<stage::Server> = Role::new("threaded", perform)
    .policy(|| Policy::baseline().threads().refuse(Syscall::getgid, libc::ENOENT));

/// Checks that `act` succeeds under `policy`, and dies at `call` under the baseline.
#[track_caller]
fn assert_needs(policy: Policy, call: Syscall, act: Act) {
    assert_ends(policy, Exit::Success, act);
    assert_ends(Policy::baseline(), blocked(call), act);
}

/// Which call comes first in a new thread depends on the C library.
#[track_caller]
fn assert_lacks_threads(exit: Exit) {
    assert!([Syscall::clone, Syscall::clone3].map(blocked).contains(&exit), "{exit}");
}

fn one_thread(_: Props) -> Outcome {
    thread::spawn(|| {}).join().unwrap();
    Ok(())
}

fn query(call: Syscall) -> Result<libc::c_long, Errno> {
    assert!([Syscall::getuid, Syscall::getgid, Syscall::sched_yield].contains(&call));
    // SAFETY: these calls take no arguments.
    Errno::result(unsafe { libc::syscall(call.id().into()) })
}

#[test]
fn threads_run_and_allocate_heavily() {
    /// More than the eight arenas after which glibc counts the processors.
    const THREADS: usize = 12;
    assert_ends(Policy::baseline().threads(), Exit::Success, |_| {
        thread::available_parallelism()?;
        let all_alive = Barrier::new(THREADS);
        let work = || {
            let blocks = black_box(vec![vec![1u8; 32 << 10]; 128]);
            all_alive.wait();
            drop(blocks);
        };
        thread::scope(|scope| {
            let builder = || thread::Builder::new().name("worker".into());
            (0..THREADS).try_for_each(|_| builder().spawn_scoped(scope, work).map(drop))
        })?;
        assert_eq!(File::open("/").unwrap_err().kind(), ErrorKind::PermissionDenied);
        Ok(())
    });
    assert_lacks_threads(run(&Spawner::processes(), one_thread));
}

fn exercise(mut builder: Builder) -> Outcome {
    builder.enable_all().build()?.block_on(async {
        let (mut near, mut far) = tokio::net::UnixStream::pair()?;
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            far.write_u8(7).await
        });
        assert_eq!(near.read_u8().await?, 7);
        Ok(())
    })
}

#[test]
fn tokio_runs_on_the_current_thread() {
    let act: Act = |_| exercise(Builder::new_current_thread());
    assert_ends(Policy::minimal().async_runtime(), Exit::Success, act);
    assert_ends(Policy::minimal(), blocked(Syscall::fcntl), act);
}

#[test]
fn tokio_runs_on_many_threads() {
    let act: Act = |_| exercise(Builder::new_multi_thread());
    assert_ends(Policy::baseline().async_runtime().threads(), Exit::Success, act);
    assert_ends(Policy::minimal().threads(), blocked(Syscall::fcntl), act);
}

#[test]
fn the_network_carries_tcp_with_its_usual_options() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let props = Props::text(listener.local_addr().unwrap());
    let child = start(&executed(Policy::baseline().network()), &ACTOR, props, |props| {
        let mut stream = TcpStream::connect_timeout(&props.text.parse()?, GUARD)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(GUARD))?;
        assert_eq!(stream.set_ttl(1).unwrap_err().raw_os_error(), Some(libc::ENOPROTOOPT));
        Ok(stream.write_all(b"hello")?)
    });
    assert_eq!(finish(&child), Exit::Success);
    assert_eq!(io::read_to_string(listener.accept().unwrap().0).unwrap(), "hello");
}

#[test]
fn the_network_grants_no_out_of_band_data() {
    let act: Act = |props| {
        // SAFETY: with no messages, nothing is read.
        unsafe { libc::syscall(libc::SYS_sendmmsg, -1, 0usize, 0, props.text.parse::<i32>()?) };
        Ok(())
    };
    let spawner = executed(Policy::baseline().network());
    assert_eq!(run_with(&spawner, Props::text(0), act), Exit::Success);
    assert_eq!(run_with(&spawner, Props::text(libc::MSG_OOB), act), blocked(Syscall::sendmmsg));
}

#[test]
fn dns_resolves_localhost() {
    let act: Act = |_| {
        assert!(("localhost", 80).to_socket_addrs()?.next().unwrap().ip().is_loopback());
        Ok(())
    };
    assert_eq!(run(&executed(Policy::baseline().dns()), act), Exit::Success);
    assert!(matches!(run(&Spawner::processes(), act), Exit::Blocked(Some(_))));
}

/// These are the resolver's own steps for a long answer and for a link-local name server.
#[test]
fn dns_lets_the_c_library_sort_many_addresses_and_name_an_interface() {
    extern "C" fn equal(_: *const libc::c_void, _: *const libc::c_void) -> libc::c_int {
        0
    }
    let exit = run(&executed(Policy::baseline().dns()), |_| {
        let mut order = [0usize; 200];
        // SAFETY: the sizes are those of the array, and the name is a C string.
        unsafe {
            libc::qsort(order.as_mut_ptr().cast(), order.len(), size_of::<usize>(), Some(equal));
            libc::if_nametoindex(c"lo".as_ptr());
        }
        Ok(())
    });
    assert_eq!(exit, Exit::Success);
}

#[test]
fn a_readable_directory_can_be_walked_and_not_changed() {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("inner")).unwrap();
    fs::write(directory.path().join("inner/file"), "text").unwrap();
    let spawner = executed(Policy::baseline().read(&directory));
    let exit = run_with(&spawner, Props::at(directory.path()), |props| {
        let entry = fs::read_dir(props.path().join("inner"))?.next().unwrap()?;
        assert_eq!(entry.metadata()?.len(), 4);
        assert_eq!(fs::read_to_string(entry.path().canonicalize()?)?, "text");
        assert!(!props.path().join("absent").try_exists()?);
        assert_eq!(fs::write(entry.path(), "").unwrap_err().kind(), ErrorKind::PermissionDenied);
        Ok(fs::remove_file(entry.path())?)
    });
    assert!(
        matches!(exit, Exit::Blocked(Some(call)) if call.name().starts_with("unlink")),
        "{exit}"
    );
}

#[test]
fn a_writable_directory_takes_the_whole_life_of_a_file() {
    let directory = tempfile::tempdir().unwrap();
    let spawner = executed(Policy::baseline().write(&directory));
    let exit = run_with(&spawner, Props::at(directory.path()), |props| {
        let inner = props.path().join("a/b");
        fs::create_dir_all(&inner)?;
        let mut file = File::create_new(inner.join("draft"))?;
        file.lock()?;
        file.write_all(b"text")?;
        fs::rename(inner.join("draft"), inner.join("final"))?;
        fs::write(props.path().join("kept"), fs::read(inner.join("final"))?)?;
        fs::remove_file(inner.join("final"))?;
        Ok(fs::remove_dir(inner)?)
    });
    assert_eq!(exit, Exit::Success);
    assert_eq!(fs::read(directory.path().join("kept")).unwrap(), b"text");
}

#[test]
fn granting_a_file_grants_no_sibling() {
    let directory = tempfile::tempdir().unwrap();
    let [granted, sibling] = ["granted", "sibling"].map(|name| directory.path().join(name));
    [&granted, &sibling].into_iter().for_each(|path| fs::write(path, "").unwrap());
    let spawner = executed(Policy::baseline().write(&granted));
    let act: Act = |props| Ok(fs::write(props.path(), "text")?);
    assert_eq!(run_with(&spawner, Props::at(&granted), act), Exit::Success);

    let child = start(&spawner, &ACTOR, Props::at(&sibling), act);
    if !child.layers().has(Layer::Landlock) {
        return test_skip::skip("landlock", "a child runs without it");
    }
    assert!(matches!(finish(&child), Exit::Failed(_)) && fs::read(sibling).unwrap().is_empty());
}

#[test]
fn a_listed_directory_shows_its_names_and_not_its_files() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("file"), "text").unwrap();
    let child = start(
        &executed(Policy::baseline().list(&directory)),
        &ACTOR,
        Props::at(directory.path()),
        |props| Ok(fs::read(fs::read_dir(props.path()).unwrap().next().unwrap()?.path()).map(drop)?),
    );
    if !child.layers().has(Layer::Landlock) {
        return test_skip::skip("landlock", "a child runs without it");
    }
    assert_eq!(finish(&child), Exit::Failed(io::Error::from(Errno::EACCES).to_string().into()));
}

#[test]
fn a_missing_path_is_named_in_the_error() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("absent");
    for policy in [Policy::baseline().read(&path), Policy::baseline().write(&path)] {
        assert_eq!(
            executed(policy).spawn(&ACTOR).unwrap_err().to_string(),
            format!(
                "`actor` could not start: the granted path {} cannot be opened: {}; to have it \
                 created, grant its directory",
                path.display(),
                io::Error::from(Errno::ENOENT)
            )
        );
    }
}

#[test]
fn a_zygote_takes_no_role_with_paths_or_the_network() {
    for policy in
        [Policy::baseline().network(), Policy::baseline().dns(), Policy::baseline().read("/")]
    {
        assert!(matches!(executed(policy).zygote(&[&ACTOR]), Err(SpawnError::Zygote("actor", _))));
    }
}

#[test]
fn an_ioctl_is_granted_by_number_or_with_all_others() {
    let act: Act = |_| {
        let ((mut near, mut far), mut waiting) = (UnixStream::pair()?, 0);
        far.write_all(b"abc")?;
        // SAFETY: this request writes one `int`.
        Errno::result(unsafe { libc::ioctl(near.as_raw_fd(), libc::FIONREAD, &raw mut waiting) })?;
        assert_eq!(waiting, near.read(&mut [0; 8])? as libc::c_int);
        Ok(())
    };
    assert_needs(Policy::baseline().ioctl(libc::FIONREAD as u32), Syscall::ioctl, act);
    assert_ends(Policy::baseline().any_ioctl(), Exit::Success, act);
    assert_ends(Policy::baseline().ioctl(libc::FIONBIO as u32), blocked(Syscall::ioctl), act);
}

#[test]
fn any_ioctl_cannot_choose_whom_a_socket_signals() {
    const FIOSETOWN: u32 = 0x8901;
    const SIOCSPGRP: u32 = 0x8902;
    for request in [FIOSETOWN, SIOCSPGRP] {
        let spawner = executed(Policy::baseline().any_ioctl());
        let exit = run_with(&spawner, Props::text(request), |props| {
            // SAFETY: the descriptor is invalid, so the argument is never read.
            unsafe { libc::ioctl(-1, props.text.parse()?, ptr::null::<libc::c_int>()) };
            Ok(())
        });
        assert_eq!(exit, blocked(Syscall::ioctl));
    }
}

#[test]
fn executable_memory_runs_generated_code() {
    /// A function that returns 42.
    const CODE: &[u8] = if cfg!(target_arch = "x86_64") {
        &[0xb8, 42, 0, 0, 0, 0xc3]
    } else {
        &[0x40, 0x05, 0x80, 0x52, 0xc0, 0x03, 0x5f, 0xd6]
    };
    assert_needs(Policy::baseline().executable_memory(), Syscall::mprotect, |_| {
        let (length, private) = (CODE.len().try_into()?, MapFlags::MAP_PRIVATE);
        // SAFETY: the mapping is new, and holds a whole function of that type. The kernel makes
        // the caches agree when a page first becomes executable.
        let generated = unsafe {
            let page = mmap_anonymous(None, length, ProtFlags::PROT_WRITE, private)?;
            ptr::copy_nonoverlapping(CODE.as_ptr(), page.as_ptr().cast(), CODE.len());
            mprotect(page, CODE.len(), ProtFlags::PROT_READ | ProtFlags::PROT_EXEC)?;
            mem::transmute::<*mut libc::c_void, extern "C" fn() -> i32>(page.as_ptr())
        };
        assert_eq!(generated(), 42);
        Ok(())
    });
}

#[test]
fn allow_adds_one_call() {
    let policy = Policy::baseline().allow(Syscall::getuid);
    assert_needs(policy.clone(), Syscall::getuid, |_| Ok(query(Syscall::getuid).map(drop)?));
    assert_ends(policy, blocked(Syscall::getgid), |_| Ok(query(Syscall::getgid).map(drop)?));
}

#[test]
fn refuse_answers_with_its_errno_even_for_a_call_of_the_baseline() {
    let policy = Policy::baseline()
        .refuse(Syscall::getuid, libc::EROFS)
        .refuse(Syscall::sched_yield, libc::EBUSY);
    assert_needs(policy, Syscall::getuid, |_| {
        assert_eq!(query(Syscall::getuid), Err(Errno::EROFS));
        assert_eq!(query(Syscall::sched_yield), Err(Errno::EBUSY));
        Ok(())
    });
}

#[test]
#[should_panic = "an errno is from 1 to 4095, not 0"]
fn refuse_cannot_feign_success() {
    let _ = Policy::baseline().refuse(Syscall::setuid, 0);
}

#[test]
fn and_joins_rights_and_lets_the_second_policy_decide() {
    let first = Policy::baseline().threads().allow(Syscall::getgid).max_memory(1);
    let second = Policy::baseline()
        .allow(Syscall::getuid)
        .refuse(Syscall::getgid, libc::EPERM)
        .max_memory(256 << 20);
    assert_ends(first.and(second), Exit::Success, |props| {
        query(Syscall::getuid)?;
        assert_eq!(query(Syscall::getgid), Err(Errno::EPERM));
        one_thread(props)
    });
}

#[test]
fn roles_of_one_zygote_get_nothing_of_each_others_policies() {
    let zygote = Spawner::processes().zygote(&[&ACTOR, &LENIENT, &THREADED]).unwrap();
    let exits = |act| {
        [&ACTOR, &LENIENT, &THREADED]
            .map(|role| finish(&start(&zygote, role, Props::default(), act)))
    };
    let failed = |errno: Errno| Exit::Failed(errno.to_string().into());
    assert_eq!(
        exits(|_| Ok(query(Syscall::getuid).map(drop)?)),
        [blocked(Syscall::getuid), Exit::Success, blocked(Syscall::getuid)]
    );
    assert_eq!(
        exits(|_| Ok(query(Syscall::getgid).map(drop)?)),
        [blocked(Syscall::getgid), failed(Errno::EPERM), failed(Errno::ENOENT)]
    );
    let [plain, lenient, threaded] = exits(one_thread);
    [plain, lenient].into_iter().for_each(assert_lacks_threads);
    assert_eq!(threaded, Exit::Success);
}

#[test]
fn a_forked_child_keeps_none_of_the_calls_that_sealed_it() {
    use Syscall::{capset, clone, dup3, pidfd_open, prctl, prlimit64, seccomp};
    let zygote = Spawner::processes().zygote(&[&ACTOR]).unwrap();
    for call in [capset, clone, dup3, pidfd_open, prctl, prlimit64, seccomp] {
        let exit = run_with(&zygote, Props::text(call.id()), |props| {
            let invalid: libc::c_long = -1;
            // SAFETY: each of these calls refuses such arguments, and so touches no memory.
            unsafe { libc::syscall(props.text.parse()?, invalid, invalid, invalid, invalid) };
            Ok(())
        });
        assert_eq!(exit, blocked(call));
    }
}

#[test]
fn only_a_role_with_threads_may_use_a_futex_that_other_processes_could() {
    let wake: Act = |_| {
        static WORD: u32 = 0;
        // SAFETY: a wake does not touch the word.
        Errno::result(unsafe { libc::syscall(libc::SYS_futex, &WORD, libc::FUTEX_WAKE, 1) })?;
        Ok(())
    };
    assert_ends(Policy::baseline(), blocked(Syscall::futex), wake);
    assert_ends(Policy::baseline().threads(), Exit::Success, wake);
}

#[test]
fn the_c_library_knows_a_forks_own_thread_id() {
    assert_ends(Policy::baseline().threads(), Exit::Success, |_| {
        // SAFETY: each call writes only the value that it is lent. The clock's ID holds the thread's.
        Errno::result(unsafe {
            let (mut clock, mut time) = mem::zeroed();
            libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock);
            libc::clock_gettime(clock, &mut time)
        })?;
        Ok(())
    });
}

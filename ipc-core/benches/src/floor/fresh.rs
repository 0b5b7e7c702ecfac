//! The system calls that give a fork a machine of its own, and the least that a call needs.
//!
//! Every core forks at once, so no way of starting children ahead of their calls could do better.

use std::fs::{self, File};
use std::io::{self, IoSlice, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Instant;
use std::{env, thread};

use nix::libc::{self, sock_filter, sock_fprog, syscall};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, chdir, dup2_stderr, dup2_stdout, getgid, getuid, pivot_root, setsid};

use crate::host::Forked;
use crate::messages::PAYLOAD;
use crate::timing::Timing;

/// Makes this program run [`serve`], so that it forks as small a process as a zygote does.
pub const ARGUMENT: &str = "--forks-alone";

/// Enough to keep a core busy while some children wait for their namespaces to be freed.
const FORKERS_PER_CORE: u32 = 4;
const FORKS: u32 = 40;

/// Instructions in the filter that a fork of ipc-core's zygote adds.
const FILTER_LENGTH: u32 = 215;

/// Mounts that each fork makes for itself.
const OWN_MOUNTS: usize = 4;

#[ipc_core::sandboxed]
fn count_mounts() -> usize {
    fs::read_to_string("/proc/self/mountinfo").unwrap().lines().count()
}

pub fn measure() -> Timing {
    let mounts = (count_mounts().unwrap() - OWN_MOUNTS).to_string();
    let output =
        Command::new(env::current_exe().unwrap()).args([ARGUMENT, &mounts]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let mean = String::from_utf8(output.stdout).unwrap().trim().parse().unwrap();
    Timing { mean, p99: None, processor: None }
}

/// Prints the microseconds for each fork.
pub fn serve(shared_mounts: usize) {
    let ids = [("uid_map", getuid().as_raw()), ("gid_map", getgid().as_raw())];
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS).unwrap();
    fs::write("/proc/self/setgroups", "deny").unwrap();
    for (map, id) in ids {
        fs::write(format!("/proc/self/{map}"), format!("{id} {id} 1")).unwrap();
    }
    let forkers = FORKERS_PER_CORE * thread::available_parallelism().unwrap().get() as u32;
    mount_memory("/tmp");
    chdir("/tmp").unwrap();
    // The root is one of them.
    for index in 1..shared_mounts {
        fs::create_dir(index.to_string()).unwrap();
        bind("/usr/bin", &index.to_string());
    }
    ["scratch", "self", "tmp", "shm"].into_iter().for_each(|name| fs::create_dir(name).unwrap());
    pivot_root(".", ".").and_then(|()| umount2(".", MntFlags::MNT_DETACH)).unwrap();

    let started = Instant::now();
    let running: Vec<_> =
        (0..forkers).map(|_| Forked::run(|| (0..FORKS).for_each(|_| fork()))).collect();
    running.into_iter().for_each(Forked::join);
    println!("{}", started.elapsed().as_secs_f64() * 1e6 / f64::from(FORKS * forkers));
}

fn fork() {
    let [(mut link, mut their_link), (warden, to_warden)] =
        [(); 2].map(|()| UnixStream::pair().unwrap());
    let [(_output, printer), (_reports, _reporter)] = [(); 2].map(|()| io::pipe().unwrap());
    let flags = libc::CLONE_NEWPID | libc::CLONE_NEWNS | libc::SIGCHLD;
    // SAFETY: this process has one thread.
    let child = unsafe { syscall(libc::SYS_clone, flags, 0, 0, 0, 0) } as i32;
    let mut payload = PAYLOAD;
    if child == 0 {
        setsid().and_then(|_| dup2_stdout(&printer)).and_then(|()| dup2_stderr(&printer)).unwrap();
        let rights = [ControlMessage::ScmRights(&[confine()])];
        sendmsg::<()>(
            to_warden.as_raw_fd(),
            &[IoSlice::new(&[0])],
            &rights,
            MsgFlags::empty(),
            None,
        )
        .unwrap();
        their_link.read_exact(&mut payload).and_then(|()| their_link.write_all(&payload)).unwrap();
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(0) }
    }
    let warden = thread::spawn(move || {
        (&warden).read_exact(&mut [0]).unwrap();
        waitpid(Pid::from_raw(child), None)
    });
    link.write_all(&payload).and_then(|()| link.read_exact(&mut payload)).unwrap();
    let status = warden.join().unwrap();
    assert!(matches!(status, Ok(WaitStatus::Exited(_, 0))) && payload == PAYLOAD, "{status:?}");
}

/// Returns the filter's listener.
fn confine() -> RawFd {
    /// Landlock's rights to write and to read a file.
    const RIGHTS: u64 = 0b110;

    #[repr(C, packed)]
    struct Beneath(u64, i32);

    bind("/1", "/self");
    mount_memory("/scratch");
    for part in ["/tmp", "/shm"] {
        fs::create_dir(format!("/scratch{part}")).unwrap();
        bind(&format!("/scratch{part}"), part);
    }
    prctl::set_no_new_privs().unwrap();
    let step = |code: u32, k| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let mut filter = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0)];
    // The kernel tries each call on a new filter, and a real one decides in a few steps.
    filter.push(step(libc::BPF_JMP | libc::BPF_JA, FILTER_LENGTH - 3));
    filter.extend((3..FILTER_LENGTH).map(|number| step(libc::BPF_JMP | libc::BPF_JEQ, number)));
    filter.push(step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW));
    let program = sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: each pointer is to a value of the layout that its call reads.
    unsafe {
        let ruleset = syscall(libc::SYS_landlock_create_ruleset, &RIGHTS, size_of::<u64>(), 0);
        for path in ["/", "/scratch", "/tmp", "/shm"] {
            let directory = File::open(path).unwrap();
            let rule = Beneath(RIGHTS, directory.as_raw_fd());
            assert_eq!(syscall(libc::SYS_landlock_add_rule, ruleset, 1, &rule, 0), 0);
        }
        assert_eq!(syscall(libc::SYS_landlock_restrict_self, ruleset, 0), 0);
        let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, listen, &program) as RawFd
    }
}

fn mount_memory(over: &str) {
    mount(Some("tmpfs"), over, Some("tmpfs"), MsFlags::empty(), None::<&str>).unwrap();
}

fn bind(source: &str, over: &str) {
    mount(Some(source), over, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)
        .unwrap();
}

//! What code finds when it looks around under the attribute's default policy.

use std::io::{ErrorKind, IsTerminal, Read};
use std::{env, fs, io, thread};

use ipc_core::capability::ReadFile;
use ipc_core::process::{Exit, Spawner};
use ipc_core::sandbox::{Policy, Syscall};
use ipc_core::{Function, Role, sandboxed};
use nix::libc;

use crate::{assert_mentions, exit_of};

fn look_around(file: ReadFile) -> Vec<io::Result<String>> {
    let shown = |value: &dyn std::fmt::Debug| format!("{value:?}");
    let mut file = fs::File::from(file);
    vec![
        fs::read_to_string("/etc/passwd"),
        fs::metadata("/etc/passwd").map(|it| shown(&it)),
        fs::read_dir("/").map(|it| shown(&it)),
        env::current_dir().map(|it| shown(&it)),
        fs::read_link("/proc/self/exe").map(|it| shown(&it)),
        fs::write("/tmp/file", "").map(|it| shown(&it)),
        fs::create_dir("/tmp/directory").map(|it| shown(&it)),
        fs::remove_file("/tmp/file").map(|it| shown(&it)),
        Ok(shown(&io::stdout().is_terminal())),
        Ok(shown(&thread::available_parallelism().is_ok())),
        file.metadata().map(|it| shown(&it.is_file())),
        file.try_clone().and_then(|_| file.read(&mut [0])).map(|it| shown(&it)),
    ]
}

#[sandboxed]
fn alone(file: ReadFile) -> Vec<io::Result<String>> {
    look_around(file)
}

#[sandboxed(policy = || Policy::tolerant().threads())]
fn on_a_thread(file: ReadFile) -> Vec<io::Result<String>> {
    thread::spawn(|| look_around(file)).join().unwrap()
}

static FORKED: Role<Function<ReadFile, Vec<io::Result<String>>>> =
    Role::function("forked", look_around).policy(Policy::tolerant);
ipc_core::register!(FORKED);

#[test]
fn files_are_absent_changes_are_refused_and_held_files_work() {
    let file = || ReadFile::open("Cargo.toml").unwrap();
    let (_child, forked) = Spawner::default().zygote(&[&FORKED]).unwrap().spawn(&FORKED).unwrap();
    let mut expected = vec![Err(ErrorKind::NotFound); 5];
    expected.extend([Err(ErrorKind::PermissionDenied); 3]);
    expected.extend([Ok("false"), Ok("true"), Ok("true"), Ok("1")]);
    for found in
        [alone(file()).unwrap(), on_a_thread(file()).unwrap(), forked.call(file()).wait().unwrap()]
    {
        let found: Vec<_> = found.iter().map(|it| it.as_deref().map_err(io::Error::kind)).collect();
        assert_eq!(found, expected);
    }
}

#[sandboxed]
fn spawn_a_thread() {
    thread::spawn(|| ());
}

#[test]
fn a_thread_is_refused_and_the_panic_names_the_grant() {
    assert_mentions(exit_of(spawn_a_thread()), "see Policy::threads()");
}

#[sandboxed]
fn system_call(number: i32, arguments: [i64; 6]) -> i64 {
    let [a, b, c, d, e, f] = arguments;
    // SAFETY: the callers pass no pointer, and every call is one that the filter stops.
    #[expect(unsafe_code)]
    unsafe {
        libc::syscall(number.into(), a, b, c, d, e, f)
    }
}

#[test]
fn what_no_honest_library_tries_still_kills() {
    let executable =
        [0, 4096, libc::PROT_EXEC.into(), (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS).into(), -1, 0];
    let typing = [-1, libc::TIOCSTI as i64, 0, 0, 0, 0];
    let plain =
        [Syscall::execve, Syscall::execveat, Syscall::clone, Syscall::ptrace, Syscall::socket]
            .into_iter()
            .chain([Syscall::kill, Syscall::unshare, Syscall::io_uring_setup, Syscall::bpf])
            .map(|call| (call, [-2; 6]));
    for (call, arguments) in plain.chain([(Syscall::mmap, executable), (Syscall::ioctl, typing)]) {
        assert_eq!(exit_of(system_call(call.id(), arguments)), Exit::Blocked(Some(call)));
    }
}

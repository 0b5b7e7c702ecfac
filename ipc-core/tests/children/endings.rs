//! How a child ends, what it sent before that, and that it ends with its parent.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use ipc_core::capability::SealedBytes;
use ipc_core::process::{Exit, SpawnError, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::{Error, Function, Message, Protocol, Role};

use crate::GUARD;

#[derive(Debug, Clone, Copy, Message)]
enum Ending {
    Return,
    Fail,
    Panic,
    Exit(i32),
    Abort,
    Overflow,
}

#[derive(Protocol)]
enum Last {
    #[step]
    End(Ending),
    #[event]
    Words(SealedBytes),
}

#[expect(unconditional_recursion, reason = "it overflows the stack")]
fn recurse() -> u64 {
    std::hint::black_box(recurse()) + 1
}

static MORTAL: Role<last::Server> = Role::new("mortal", |mut link: last::Server| {
    let last::server::InOpen::End(ending) = link.recv()?;
    link.words(SealedBytes::new(b"last words"))?;
    match ending {
        Ending::Return => Ok(()),
        Ending::Fail => Err("on purpose".into()),
        Ending::Panic => panic!("on purpose"),
        Ending::Exit(status) => process::exit(status),
        Ending::Abort => process::abort(),
        Ending::Overflow => Err(recurse().to_string().into()),
    }
});

static STILLBORN: Role<last::Server> =
    Role::new("stillborn", |_| Ok(())).warm_up(|| process::exit(7));
ipc_core::register!(MORTAL, STILLBORN, HOLDER);

#[test]
fn each_ending_is_told_apart_and_loses_nothing_that_was_sent_before_it() {
    for (ending, expected) in [
        (Ending::Return, "exited normally"),
        (Ending::Fail, "failed: on purpose"),
        (Ending::Panic, "panicked: on purpose (at "),
        (Ending::Exit(101), "exited with status 101"),
        (Ending::Exit(137), "exited with status 137"),
        (Ending::Abort, "crashed with SIGABRT"),
        (Ending::Overflow, "crashed with SIGSEGV"),
    ] {
        let (child, mut link) = MORTAL.spawn().unwrap();
        link.end(ending).unwrap();
        let exit =
            child.wait_timeout(GUARD).map_or("it still runs".into(), |exit| exit.to_string());
        assert!(exit.starts_with(expected), "{ending:?}: {exit}");
        let last::client::InOpen::Words(words) = link.recv().unwrap();
        assert_eq!(*words.map().unwrap(), *b"last words");
        assert!(matches!(link.recv(), Err(Error::Closed)));
    }
}

#[test]
fn a_child_that_ends_before_its_handshake_fails_the_spawn() {
    assert!(matches!(STILLBORN.spawn(), Err(SpawnError::Died("stillborn", Exit::Code(7)))));
}

#[test]
fn a_childs_processor_time_grows_as_it_works() {
    let (child, holder) = HOLDER.spawn().unwrap();
    let (started, _busy) = (child.processor_time().unwrap(), holder.call(None));
    while child.processor_time().unwrap() < started + Duration::from_millis(50) {
        thread::yield_now();
    }
    child.kill();
    assert_eq!((child.wait(), child.processor_time()), (Exit::Killed, None));
}

#[test]
fn a_child_is_killed_at_its_limit_on_processor_time() {
    let policy = Policy::baseline().max_processor_time(Duration::from_secs(1));
    let (child, holder) = Spawner::default().policy(policy).spawn(&HOLDER).unwrap();
    let _busy = holder.call(None);
    assert_eq!(child.wait_timeout(GUARD), Some(Exit::OutOfProcessorTime));
}

#[ipc_core::sandboxed(policy = || Policy::baseline().max_memory(64 << 20))]
fn hold(mebibytes: usize, is_for_good: bool) {
    let _held = std::hint::black_box(vec![1u8; mebibytes << 20]);
    if is_for_good {
        thread::sleep(Duration::MAX);
    }
}

#[test]
fn a_child_cannot_hold_more_than_its_memory() {
    hold(16, false).unwrap();
    if cfg!(windows) && test_skip::is_listed("sandbox") {
        return test_skip::skip("sandbox", "Wine does not enforce a job's limits");
    }
    let failure = hold(128, true).unwrap_err().to_string();
    // Windows refuses the allocation, and does not say why the child then aborted.
    assert!(failure.contains(if cfg!(windows) { "SIGABRT" } else { "memory" }), "{failure}");
}

#[test]
#[cfg(unix)]
fn a_child_that_is_stopped_has_not_ended_and_is_killed_at_its_deadline() {
    use nix::sys::signal::{Signal, kill};

    let (child, _holder) = HOLDER.spawn().unwrap();
    kill(nix::unistd::Pid::from_raw(child.id().unwrap().cast_signed()), Signal::SIGSTOP).unwrap();
    child.kill_after(Duration::from_millis(200));
    assert_eq!(child.wait_timeout(GUARD), Some(Exit::TimedOut));
}

/// Keeps a pipe, or with none spins.
static HOLDER: Role<Function<Option<io::PipeWriter>, ()>> =
    Role::function("holder", |pipe| match pipe {
        Some(pipe) => std::mem::forget(pipe),
        None => loop {
            std::hint::spin_loop();
        },
    });

/// Set where the test runs again, as the parent that is killed.
const DOOMED: &str = "IPC_CORE_TEST_DOOMED";

#[test]
fn a_busy_child_dies_when_its_parent_is_killed() {
    if env::var_os(DOOMED).is_some() {
        let (child, holder) = HOLDER.spawn().unwrap();
        holder.call(Some(own_stdout())).wait().unwrap();
        let _busy = holder.call(None);
        io::stdout().write_all(b"\nready\n").unwrap();
        panic!("its child {}", child.wait());
    }
    let (output, their_output) = io::pipe().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(DOOMED, "");
    let mut parent = command.stdout(their_output).stderr(Stdio::null()).spawn().unwrap();
    drop(command);
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "ready"));
    parent.kill().unwrap();
    parent.wait().unwrap();
    // The pipe ends only when the child, which holds it too, has gone.
    assert_eq!(lines.next(), None);
}

#[cfg(unix)]
fn own_stdout() -> io::PipeWriter {
    std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned().unwrap().into()
}

#[cfg(windows)]
fn own_stdout() -> io::PipeWriter {
    std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned().unwrap().into()
}

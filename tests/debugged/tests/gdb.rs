//! Follows the manual's recipe for gdb, as a user with no privilege.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

/// Only a hang takes this long.
const GUARD: Duration = Duration::from_secs(120);

/// Well past the program's `TIMEOUT` and the extension of a deadline that is noticed late.
const PAST_TIMEOUT: Duration = Duration::from_secs(3);

/// Past the time that a child has for its handshake.
const PAST_HANDSHAKE: Duration = Duration::from_secs(13);

const NOBODY: u32 = 65534;

/// A tracer with the program under it, and the lines that both print.
struct Traced {
    tracer: Child,
    lines: Receiver<String>,
    unclaimed: Vec<String>,
    _directory: TempDir,
}

impl Traced {
    fn start(tracer: &str, options: &[&str], ways: &[&str]) -> Option<Self> {
        if let Err(error) = Command::new(tracer).arg("--version").output() {
            test_skip::skip(tracer, error);
            return None;
        }
        // Another user may not be able to reach the build directory.
        let directory = tempfile::tempdir().unwrap();
        fs::set_permissions(&directory, Permissions::from_mode(0o755)).unwrap();
        // A copy that this process wrote could still be open in another test's fork, and not run.
        let program = env!("CARGO_BIN_EXE_debugged");
        assert!(Command::new("cp").arg(program).arg(directory.path()).status().unwrap().success());
        fs::write(directory.path().join("sandbox.gdb"), recipe()).unwrap();

        let (output, writer) = io::pipe().unwrap();
        let mut command = Command::new(tracer);
        command.args(options).arg("./debugged").args(ways);
        command.current_dir(&directory).env("HOME", directory.path()).env("LC_ALL", "C");
        command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer);
        if nix::unistd::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        let (sender, lines) = mpsc::channel();
        let printed = BufReader::new(output).lines().map_while(Result::ok);
        thread::spawn(move || printed.into_iter().try_for_each(|line| sender.send(line)));
        let tracer = command.spawn().unwrap();
        Some(Self { tracer, lines, unclaimed: Vec::new(), _directory: directory })
    }

    fn by_gdb(breakpoint: &str, ways: &[&str]) -> Option<Self> {
        if !cfg!(debug_assertions) {
            test_skip::skip("debug-build", "an optimised program has no variables to print");
            return None;
        }
        let mut gdb = Self::start("gdb", &["-q", "-nx", "-x", "sandbox.gdb", "--args"], ways)?;
        gdb.enter(&format!("break {breakpoint}\nrun"));
        Some(gdb)
    }

    fn enter(&mut self, commands: &str) {
        writeln!(self.tracer.stdin.as_ref().unwrap(), "{commands}").unwrap();
    }

    /// Waits for a line with `text` that no earlier call has returned.
    #[track_caller]
    fn expect(&mut self, text: &str) -> String {
        loop {
            if let Some(index) = self.unclaimed.iter().position(|line| line.contains(text)) {
                return self.unclaimed.remove(index);
            }
            match self.lines.recv_timeout(GUARD) {
                Ok(line) if !line.contains(": Err(") || line.contains(text) => {
                    self.unclaimed.push(line)
                }
                other => {
                    panic!("expected `{text}`, got {other:?} after:\n{}", self.unclaimed.join("\n"))
                }
            }
        }
    }

    /// Waits for the breakpoint, and selects the thread that has reached it.
    #[track_caller]
    fn await_stop(&mut self) {
        let line = self.expect("hit Breakpoint");
        let thread = line.split_whitespace().skip_while(|word| *word != "Thread").nth(1).unwrap();
        assert!(!thread.starts_with("1."), "the parent has stopped: {line}");
        self.enter(&format!("thread {thread}"));
    }

    /// The file in `/proc` that describes the selected process.
    fn status_file(&mut self) -> String {
        self.enter("inferior");
        let line = self.expect("Current inferior");
        let id = line.split_once("[process ").unwrap().1.split_once(']').unwrap().0;
        format!("/proc/{id}/status")
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        // What gdb has started dies with it, and the program ends by itself without strace.
        let _ = self.tracer.kill();
        let _ = self.tracer.wait();
    }
}

fn recipe() -> &'static str {
    let manual = include_str!("../../../docs/policies.md");
    manual.split_once("```gdb\n").unwrap().1.split_once("```").unwrap().0
}

fn in_double() -> String {
    let mut lines = include_str!("../src/main.rs").lines();
    format!("main.rs:{}", lines.position(|line| line.ends_with("stop here.")).unwrap() + 1)
}

#[test]
fn gdb_stops_in_each_kind_of_child_prints_a_local_and_continues() {
    // The third call of a function gets a fork that was made ahead of it.
    let ways = ["fresh", "fresh", "fresh", "strict", "reused", "reused", "threaded", "object"];
    let Some(mut gdb) = Traced::by_gdb(&in_double(), &ways) else { return };
    for (way, doubled) in ways.into_iter().zip((42..).step_by(2)) {
        gdb.await_stop();
        let status = gdb.status_file();
        assert!(fs::read_to_string(&status).unwrap().contains("Seccomp:\t2"));
        // The kernel gives root the files of a process that is not dumpable.
        assert!(way != "strict" || fs::metadata(&status).unwrap().uid() == 0);
        gdb.enter("print doubled\ncontinue");
        gdb.expect(&format!(" = {doubled}"));
        gdb.expect(&format!("{way}: Ok({doubled})"));
    }
}

#[test]
fn a_held_fork_outlives_its_zygote() {
    let Some(mut gdb) = Traced::by_gdb(&in_double(), &["fresh"]) else { return };
    gdb.await_stop();
    gdb.expect("[Inferior 2 (process");
    gdb.enter("continue");
    gdb.expect("fresh: Ok(42)");
}

/// That nothing happens in this time is what is tested, so there is no event to wait on.
#[track_caller]
fn assert_outlives(time: Duration, breakpoint: &str, way: &str, result: &str) {
    let Some(mut gdb) = Traced::by_gdb(breakpoint, &[way]) else { return };
    gdb.await_stop();
    thread::sleep(time);
    gdb.enter("continue");
    gdb.expect(result);
}

#[test]
fn a_held_child_outlives_its_deadline() {
    assert_outlives(PAST_TIMEOUT, &in_double(), "deadline", "deadline: Ok(42)");
}

#[test]
fn a_held_child_outlives_its_calls_timeout() {
    assert_outlives(PAST_TIMEOUT, &in_double(), "hurried", "hurried: Ok(42)");
}

#[test]
fn a_held_object_outlives_the_time_for_its_drop() {
    assert_outlives(PAST_TIMEOUT, &in_double(), "lingering", "dropped: 42");
}

#[test]
fn a_held_warm_up_outlives_the_time_for_the_handshake() {
    assert_outlives(PAST_HANDSHAKE, "debugged::warm_up", "warmed", "warmed: Ok(42)");
}

#[test]
fn the_deadline_holds_again_once_gdb_lets_go() {
    let Some(mut gdb) = Traced::by_gdb("debugged::spin", &["endless"]) else { return };
    gdb.await_stop();
    thread::sleep(PAST_TIMEOUT);
    gdb.enter("detach");
    gdb.expect("`endless` was killed at its deadline");
}

#[test]
fn under_strace_the_deadline_holds() {
    let options = ["--follow-forks", "--output=/dev/null"];
    let Some(mut strace) = Traced::start("strace", &options, &["endless"]) else { return };
    strace.expect("`endless` was killed at its deadline");
}

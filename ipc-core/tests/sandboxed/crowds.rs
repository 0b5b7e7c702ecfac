//! More callers than a process has descriptors for, in a process of their own.

use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use ipc_core::process::{Call, Failure};
use ipc_core::sandboxed;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::rerun;

const WORK: Duration = Duration::from_millis(20);

macro_rules! sleepers {
    ($($name:ident($($option:tt)*))*) => {
        $(#[sandboxed($($option)*)] fn $name() { thread::sleep(WORK) })*
        const SLEEPERS: &[fn() -> Result<(), Failure>] = &[$($name),*];
    };
}

sleepers!(one() two() three() four(reuse) five(reuse) six(reuse));

fn count_children() -> usize {
    let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
    let lists =
        tasks.map(|task| fs::read_to_string(task.path().join("children")).unwrap_or_default());
    lists.map(|list| list.split_whitespace().count()).sum()
}

#[test]
fn threads_that_call_many_functions_all_succeed_and_leave_one_worker_for_each_that_is_reused() {
    let mut command = rerun(|| {
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, 1024, most).unwrap();
        thread::scope(|scope| {
            for sleeper in SLEEPERS.iter().cycle().take(240) {
                scope.spawn(|| (0..2).for_each(|_| sleeper().unwrap()));
            }
        });
        // No event tells of a child that the library has let go.
        let started = Instant::now();
        while count_children() > 3 {
            assert!(started.elapsed() < Duration::from_secs(60), "{} are left", count_children());
            thread::sleep(WORK);
        }
    });
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// How long the line of `lone_item` stands still before it raises its share of descriptors.
const STALL: Duration = Duration::from_secs(2);

#[sandboxed(timeout = 2 * STALL)]
fn lone_item(_: &Call) -> impl Iterator<Item = ()> {
    std::iter::once(())
}

#[test]
fn calls_past_the_share_of_descriptors_do_not_wait_for_a_stall_each() {
    let mut command = rerun(|| {
        // That is a share for 20 workers, so 20 of these calls are past it.
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, 480, most).unwrap();
        let call = Call::new().timeout(Duration::from_secs(60));
        let held = [(); 40].map(|()| (Instant::now(), lone_item(&call).unwrap(), Instant::now()));
        let has_stalled = held.each_ref().map(|(start, _, end)| *end - *start >= STALL);
        assert!(
            has_stalled.contains(&true) && has_stalled[25..].contains(&false),
            "{has_stalled:?}"
        );
    });
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[sandboxed(timeout = STALL)]
fn outlast_a_stall(_: &Call) {
    thread::sleep(STALL);
}

#[test]
fn calls_that_are_only_slow_do_not_run_out_of_descriptors() {
    let mut command = rerun(|| {
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, 200, most).unwrap();
        let call = || outlast_a_stall(&Call::new().timeout(Duration::from_secs(60))).unwrap();
        thread::scope(|scope| [(); 60].map(|()| scope.spawn(call)).len());
    });
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[sandboxed(max_workers = 1, timeout = Duration::from_secs(6))]
fn drain(mut input: PipeReader) {
    input.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn calls_that_wait_for_each_other_past_the_bound_are_warned_of() {
    let mut command = rerun(|| {
        let (input, _never_closed) = io::pipe().unwrap();
        let call = || drop(drain(input.try_clone().unwrap()));
        thread::scope(|scope| [(); 2].map(|()| scope.spawn(call)).len());
    });
    let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(process.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .find(|it| it.contains("drain"));
    process.kill().and_then(|()| process.wait()).unwrap();
    assert!(line.as_ref().is_some_and(|it| it.contains("raise `max_workers`")), "{line:?}");
}

//! What a parent is left with after its children, and they after it.

use std::io::{BufRead, BufReader};
use std::num::NonZeroUsize;
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use ipc_core::Role;
use ipc_core::process::{Exit, Pool, Spawner};
use nix::sys::signal::{SigHandler, Signal, signal};

use crate::dispatch_all;
use crate::outsider::Process;
use crate::servant::{GUARD, SERVANT, assert_serves, errand, process_spawners, serve, stubborn};

/// The argument that makes this program run [`doomed_parent`].
pub(crate) const DOOMED_PARENT: &str = "--doomed-parent";

pub(crate) static STILLBORN: Role<errand::Server> =
    Role::new("stillborn", serve).warm_up(|| process::exit(1));

/// This process's children by the kernel's account, zombies included.
pub(crate) fn children() -> Vec<u32> {
    let own_id = process::id().to_string();
    let is_child = |id: &u32| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
        status.lines().any(|line| line.strip_prefix("PPid:\t") == Some(&own_id))
    };
    let names = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().file_name());
    names.filter_map(|name| name.to_str()?.parse().ok()).filter(is_child).collect()
}

/// For what the library does in the background, and announces to nobody.
#[track_caller]
pub(crate) fn assert_settles<T: PartialEq + std::fmt::Debug>(observe: impl Fn() -> T, expected: T) {
    const POLL: Duration = Duration::from_millis(2);
    let start = Instant::now();
    while observe() != expected {
        assert!(start.elapsed() < GUARD, "{:?} never became {expected:?}", observe());
        thread::sleep(POLL);
    }
}

#[derive(Debug, PartialEq)]
struct Holdings {
    children: Vec<u32>,
    descriptors: usize,
    threads: usize,
}

impl Holdings {
    fn now() -> Self {
        let count = |directory| fs::read_dir(directory).unwrap().count();
        Self {
            children: children(),
            descriptors: count("/proc/self/fd"),
            threads: count("/proc/self/task"),
        }
    }

    /// What is held once the library has made all that it keeps for good.
    fn at_rest(spawners: &[Spawner]) -> Self {
        for spawner in spawners {
            let (child, link) = spawner.spawn(&SERVANT).unwrap();
            // The first deadline starts the timers' thread.
            child.kill_after(GUARD);
            assert_eq!(child.shutdown(GUARD), Exit::Success);
            drop(link);
        }
        Self::now()
    }

    /// Waits until no more is held than this. Less is fine: a thread that cleans up after a child
    /// may have been counted, and have ended since.
    #[track_caller]
    fn assert_regained(self) {
        let Self { descriptors, threads, .. } = self;
        let observe = || {
            let now = Self::now();
            Self {
                descriptors: now.descriptors.max(descriptors),
                threads: now.threads.max(threads),
                ..now
            }
        };
        assert_settles(observe, self);
    }
}

/// Prints the IDs of a zygote and of two children that ignore their links, and waits to be killed.
pub(crate) fn doomed_parent() -> ! {
    dispatch_all();
    let spawners = process_spawners();
    let children = spawners.each_ref().map(stubborn);
    let ids = children
        .iter()
        .map(|(child, _)| child.id())
        .chain([spawners[1].zygote_child().unwrap().id()]);
    ids.for_each(|id| println!("{}", id.unwrap()));
    // Should the test die first, this ends.
    let _ = io::stdin().read_line(&mut String::new());
    process::exit(1)
}

pub(crate) fn children_die_when_their_parent_is_killed() {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg(DOOMED_PARENT).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut parent = command.spawn().unwrap();
    let mut ids = BufReader::new(parent.stdout.take().unwrap()).lines();
    let orphans = [(); 3].map(|()| Process::watch(ids.next().unwrap().unwrap().parse().unwrap()));
    parent.kill().unwrap();
    parent.wait().unwrap();
    orphans.iter().for_each(Process::assert_ends);
}

pub(crate) fn hundreds_of_children_leave_no_zombie_descriptor_or_thread() {
    const ROUNDS: usize = 30;
    dispatch_all();
    let spawners = process_spawners();
    let before = Holdings::at_rest(&spawners);
    // Handles are kept, since one whose child has ended should hold nothing.
    let mut handles = Vec::new();
    for spawner in spawners.iter().cycle().take(2 * ROUNDS) {
        let [closed, killed, timed_out, failed, abandoned] =
            [(); 5].map(|()| spawner.spawn(&SERVANT).unwrap());
        killed.0.kill();
        timed_out.0.kill_after(Duration::ZERO);
        failed.1.fail("as asked".into()).unwrap();
        handles.extend([closed.0, killed.0, timed_out.0, failed.0]);
        drop(abandoned);
    }
    before.assert_regained();
    assert_settles(|| handles.iter().all(|child| child.try_wait().is_some()), true);
}

pub(crate) fn spawns_that_fail_leave_nothing_behind() {
    dispatch_all();
    let spawners = process_spawners();
    let before = Holdings::at_rest(&spawners);
    let nowhere = tempfile::tempdir().unwrap();
    for _ in 0..5 {
        STILLBORN.spawn().unwrap_err();
        Spawner::processes().zygote(&[&STILLBORN]).unwrap_err();
        Spawner::processes().executable(nowhere.path()).spawn(&SERVANT).unwrap_err();
        for spawner in &spawners {
            spawner.clone().cgroup(nowhere.path()).strict(true).spawn(&SERVANT).unwrap_err();
        }
    }
    // Its own spawns come last, so the zygote has by then dealt with every earlier request.
    Holdings::at_rest(&spawners);
    before.assert_regained();
}

pub(crate) fn spares_are_ready_before_they_are_taken_and_end_when_dropped() {
    const COUNT: NonZeroUsize = NonZeroUsize::new(3).unwrap();
    dispatch_all();
    let spares = Pool::new(&Spawner::processes(), &SERVANT, COUNT, GUARD).spares(COUNT.get());
    assert_settles(|| children().len(), COUNT.get());
    let ready = children();

    let (child, link) = spares.take().unwrap();
    let id = child.id().unwrap();
    assert!(ready.contains(&id));
    assert_settles(|| children().len(), COUNT.get() + 1);

    drop(spares);
    assert_settles(children, vec![id]);
    assert_serves(&link);
}

pub(crate) fn a_worker_that_has_had_a_job_is_no_spare() {
    dispatch_all();
    let pool = Pool::new(&Spawner::processes(), &SERVANT, NonZeroUsize::MAX, GUARD).spares(1);
    pool.call(|link| link.echo(1)).unwrap();
    let mut taken = Vec::new();
    for _ in 0..20 {
        taken.push(pool.take().unwrap());
        // The other two are the worker and the spare.
        assert_settles(|| children().len(), taken.len() + 2);
    }
}

pub(crate) fn a_spare_that_was_killed_is_passed_over() {
    dispatch_all();
    let spares = Pool::new(&Spawner::processes(), &SERVANT, NonZeroUsize::MAX, GUARD).spares(2);
    // The second is started only after the first has shaken hands, so only the first is killed.
    assert_settles(|| children().len(), 2);
    let lists = || {
        let tasks = fs::read_dir("/proc/self/task").unwrap();
        tasks.map(|task| fs::read_to_string(task.unwrap().path().join("children")))
    };
    let Ok(oldest_first) = lists().collect::<io::Result<String>>() else {
        return test_skip::skip("proc-children", "the kernel does not list a task's children");
    };
    let first = oldest_first.split(' ').next().unwrap().parse().unwrap();
    Process::watch(first).kill();
    // One thread reaps all children in turn, so it has recorded that end before this one.
    assert_eq!(SERVANT.spawn().unwrap().0.shutdown(GUARD), Exit::Success);

    (0..2).for_each(|_| assert_serves(&spares.take().unwrap().1));
}

#[expect(unsafe_code, reason = "a signal's action has no safe setter")]
pub(crate) fn a_parent_that_ignores_sigchld_loses_no_layer_and_on_a_recent_kernel_no_status() {
    dispatch_all();
    let layers_and_exits = || {
        process_spawners().map(|spawner| {
            let (child, link) = spawner.spawn(&SERVANT).unwrap();
            assert_serves(&link);
            (child.layers().in_force().collect::<Vec<_>>(), child.shutdown(GUARD))
        })
    };
    let heeding = layers_and_exits();
    // SAFETY: ignoring a signal runs none of this program's code.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigIgn) }.unwrap();
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let version: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    let exit = if version >= vec![6, 15] { Exit::Success } else { Exit::Unknown };
    assert_eq!(layers_and_exits(), heeding.map(|(layers, _)| (layers, exit.clone())));
}

pub(crate) fn the_deadlines_of_many_children_take_one_thread() {
    dispatch_all();
    let threads = || fs::read_dir("/proc/self/task").unwrap().count();
    let children: Vec<_> = (0..20).map(|_| SERVANT.spawn().unwrap()).collect();
    let before = threads();
    children.iter().for_each(|(child, _)| child.kill_after(GUARD));
    assert!(threads() <= before + 1, "{before} threads became {}", threads());
}

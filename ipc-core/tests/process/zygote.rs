//! The zygote: what its children share and do not share, what it refuses, and its own death.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::{mem, process, thread};

use ipc_core::capability::{TileMut, TileSize};
use ipc_core::process::{Exit, SpawnError, Spawner};
use ipc_core::sandbox::{Layer, Policy};
use ipc_core::{Message, Protocol, Role, Transport};
use nix::libc;

use crate::outsider::Process;
use crate::servant::{GUARD, SERVANT, assert_serves, errand, serve};

#[derive(Protocol)]
pub(crate) enum Witness {
    #[call(reply = Testimony)]
    Testify,
}

/// What a child sees of itself.
#[derive(Debug, Message)]
pub(crate) struct Testimony {
    id: u32,
    warm_ups: u32,
    /// Drawn by the warm-up, so that only forks of one process agree on it.
    birthmark: u64,
    /// The type and inode of each open descriptor.
    descriptors: Vec<(u32, u64)>,
}

static WARM_UPS: AtomicU32 = AtomicU32::new(0);
static BIRTHMARK: AtomicU64 = AtomicU64::new(0);

impl witness::server::Handler for () {
    fn testify(&mut self) -> Testimony {
        Testimony {
            id: process::id(),
            warm_ups: WARM_UPS.load(Relaxed),
            birthmark: BIRTHMARK.load(Relaxed),
            descriptors: (0..1024).filter_map(describe).collect(),
        }
    }
}

#[expect(unsafe_code, reason = "a confined child has no /proc in which to list its descriptors")]
fn describe(descriptor: i32) -> Option<(u32, u64)> {
    // SAFETY: a `stat` of zeroes is valid, and the call writes to nothing else.
    unsafe {
        let mut status: libc::stat = mem::zeroed();
        let is_open = libc::syscall(libc::SYS_fstat, descriptor, &raw mut status) == 0;
        is_open.then_some((status.st_mode & libc::S_IFMT, status.st_ino))
    }
}

pub(crate) static WITNESS: Role<witness::Server> =
    Role::new("witness", |link: witness::Server| Ok(link.serve(())?)).warm_up(|| {
        WARM_UPS.fetch_add(1, Relaxed);
        BIRTHMARK.store(RandomState::new().hash_one(()), Relaxed);
    });

pub(crate) static NETWORKED: Role<errand::Server> =
    Role::new("networked", serve).policy(|| Policy::baseline().network());

pub(crate) static READER: Role<errand::Server> =
    Role::new("reader", serve).policy(|| Policy::baseline().read(env!("CARGO_MANIFEST_DIR")));

pub(crate) static THREADED: Role<errand::Server> =
    Role::new("threaded", serve_on_a_thread).policy(|| Policy::baseline().threads());

pub(crate) static KEEPS_A_TILE: Role<errand::Server> = Role::new("keeps a tile", serve)
    .warm_up(|| mem::forget(TileMut::new(TileSize::new(1, 1).unwrap())));

fn serve_on_a_thread(link: errand::Server) -> ipc_core::process::Outcome {
    thread::spawn(|| serve(link)).join().unwrap()
}

fn zygote() -> Spawner {
    Spawner::processes().zygote(&[&SERVANT, &THREADED, &WITNESS]).unwrap()
}

fn testimony(spawner: &Spawner) -> Testimony {
    spawner.spawn(&WITNESS).unwrap().1.testify().wait().unwrap()
}

fn kill_zygote(spawner: &Spawner) {
    Process::watch(spawner.zygote_child().unwrap().id().unwrap()).kill();
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, SpawnError>, expected: &str) {
    match outcome {
        Err(SpawnError::Zygote(_, reason)) => assert!(reason.contains(expected), "{reason}"),
        Err(other) => panic!("{other}"),
        Ok(_) => panic!("it was not refused"),
    }
}

#[test]
fn forks_share_one_warm_up_and_executed_children_do_not() {
    for (spawner, is_shared) in [(zygote(), true), (Spawner::processes(), false)] {
        let [first, second] = [(); 2].map(|()| testimony(&spawner));
        assert_eq!((first.warm_ups, second.warm_ups), (1, 1));
        assert_eq!(first.birthmark == second.birthmark, is_shared);
    }
    assert_eq!(WARM_UPS.load(Relaxed), 0, "the parent ran the warm-up");
}

#[test]
fn each_fork_is_pid_1_of_a_namespace_of_its_own() {
    let spawner = zygote();
    for (child, link) in [(); 2].map(|()| spawner.spawn(&WITNESS).unwrap()) {
        let expected = if child.layers().has(Layer::PidNamespace) {
            1
        } else {
            test_skip::skip("pid-namespaces", "a fork runs without one");
            child.id().unwrap()
        };
        assert_eq!(link.testify().wait().unwrap().id, expected);
    }
}

#[test]
fn each_role_of_a_zygote_keeps_its_own_policy() {
    let spawner = zygote();
    assert_serves(&spawner.spawn(&THREADED).unwrap().1);

    let tight = THREADED.policy(Policy::baseline);
    let roomy = SERVANT.policy(|| Policy::baseline().threads());
    let spawner = Spawner::processes().zygote(&[&roomy, &tight]).unwrap();
    let (child, _link) = spawner.spawn(&tight).unwrap();
    let exit = child.wait_timeout(GUARD);
    assert!(matches!(exit, Some(Exit::Blocked(_))), "{exit:?}");
}

#[test]
fn a_fork_can_talk_through_shared_memory() {
    assert_serves(&zygote().transport(Transport::SharedMemory).spawn(&SERVANT).unwrap().1);
}

#[test]
fn a_zygote_is_not_started_for_a_role_more_privileged_than_itself() {
    assert_refused(Spawner::processes().zygote(&[&SERVANT, &NETWORKED]), "grants the network");
    assert_refused(Spawner::processes().zygote(&[&READER]), "grants paths");
}

#[test]
fn a_zygote_forks_only_the_roles_and_policies_that_it_was_started_with() {
    let spawner = zygote();
    let id = spawner.zygote_child().unwrap().id();
    assert_refused(spawner.spawn(&NETWORKED), "not started with that role");

    let wider = || Policy::baseline().network();
    for outcome in [
        spawner.clone().policy(wider()).spawn(&SERVANT),
        spawner.clone().audit(true).spawn(&SERVANT),
        spawner.spawn(&SERVANT.policy(wider)),
        // To fork this would give it more than its caller asked for.
        spawner.spawn(&THREADED.policy(Policy::baseline)),
    ] {
        assert_refused(outcome, "fixed when it started");
    }
    assert_serves(&spawner.spawn(&SERVANT).unwrap().1);
    assert_eq!(spawner.zygote_child().unwrap().id(), id);
}

#[test]
fn forks_survive_their_zygote() {
    for end_zygote in [|spawner| kill_zygote(&spawner), drop::<Spawner>] {
        let spawner = zygote();
        let (child, link) = spawner.spawn(&SERVANT).unwrap();
        let process = Process::watch(spawner.zygote_child().unwrap().id().unwrap());
        end_zygote(spawner);
        process.assert_ends();
        assert_serves(&link);
        assert_eq!(child.shutdown(GUARD), Exit::Success);
    }
}

#[test]
fn a_zygote_that_is_killed_is_restarted_five_times() {
    let spawner = zygote();
    let mut birthmarks = HashSet::new();
    for _ in 0..=5 {
        assert!(birthmarks.insert(testimony(&spawner).birthmark));
        kill_zygote(&spawner);
    }
    for _ in 0..2 {
        let error = spawner.spawn(&WITNESS).unwrap_err();
        assert!(matches!(error, SpawnError::RestartLimit("zygote", 5, _)), "{error}");
    }
}

/// Has many threads fork at once, and hears each child while all of them still run.
fn crowd(spawner: &Spawner, meanwhile: impl FnOnce()) -> Vec<Testimony> {
    const THREADS: usize = 8;
    const FORKS_EACH: usize = 4;
    let forks = || [(); FORKS_EACH].map(|()| spawner.spawn(&WITNESS).unwrap().1);
    let links = thread::scope(|scope| {
        let threads = [(); THREADS].map(|()| scope.spawn(forks));
        meanwhile();
        threads.map(|thread| thread.join().unwrap())
    });
    links.iter().flatten().map(|link| link.testify().wait().unwrap()).collect()
}

#[test]
fn a_fork_holds_no_descriptor_of_its_zygote_or_its_siblings() {
    let kinds = |testimony: &Testimony| {
        // An eventfd has no type, and a child makes one only if it has had to wait.
        let kinds = testimony.descriptors.iter().map(|&(kind, _)| kind).filter(|&kind| kind != 0);
        let mut kinds: Vec<_> = kinds.collect();
        kinds.sort_unstable();
        kinds
    };
    // The standard streams, the pipe for its last words, and its link.
    let expected = [[libc::S_IFIFO; 4].as_slice(), &[libc::S_IFSOCK]].concat();
    assert_eq!(kinds(&testimony(&Spawner::processes())), expected);

    let mut seen = HashSet::new();
    for testimony in crowd(&zygote(), || {}) {
        assert_eq!(kinds(&testimony), expected);
        assert!(testimony.descriptors.len() <= expected.len() + 1, "{testimony:?}");
        // All share stdin, a pipe that nobody can write to.
        let own: HashSet<_> =
            testimony.descriptors.into_iter().skip(1).filter(|&(kind, _)| kind != 0).collect();
        assert!(own.into_iter().all(|descriptor| seen.insert(descriptor)));
    }
}

#[test]
fn spawns_in_flight_when_the_zygote_dies_succeed_and_share_one_successor() {
    let spawner = zygote();
    let first = testimony(&spawner).birthmark;
    let testimonies = crowd(&spawner, || kill_zygote(&spawner));
    let successor = testimony(&spawner).birthmark;
    assert_ne!(first, successor);
    assert!(testimonies.iter().all(|child| [first, successor].contains(&child.birthmark)));
}

#[test]
fn a_warm_up_cannot_leave_its_forks_memory_to_share() {
    let error = Spawner::processes().zygote(&[&KEEPS_A_TILE]).unwrap_err().to_string();
    assert!(error.contains("kept shared memory"), "{error}");
    assert_serves(&KEEPS_A_TILE.spawn().unwrap().1);
}

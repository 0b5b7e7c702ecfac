//! When a fresh process is a fork, and when it is executed anew.

use std::collections::HashSet;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};

use ipc_core::process::{Exit, Spawner};
use ipc_core::sandbox::{Policy, Syscall};
use ipc_core::sandboxed;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{Signal, raise};

use crate::exit_of;

/// Where the program's code lies, and a random number.
fn layout_and_luck() -> (usize, u64) {
    ((layout_and_luck as *const ()).addr(), RandomState::new().hash_one(0))
}

#[sandboxed]
fn by_default() -> (usize, u64) {
    layout_and_luck()
}

#[sandboxed(spawner = Spawner::processes)]
fn by_request() -> (usize, u64) {
    layout_and_luck()
}

#[sandboxed(warm_up = || ())]
fn warmed_up() -> (usize, u64) {
    layout_and_luck()
}

#[sandboxed(policy = || Policy::tolerant().allow(Syscall::shmget))]
fn with_a_call_of_its_own() -> (usize, u64) {
    layout_and_luck()
}

#[test]
fn forks_share_a_layout_for_a_while_and_never_their_random_keys() {
    let (mut calls, mut luck) = (Vec::new(), HashSet::new());
    // It ends once some call has shared the layout of the one before, and a later one has not.
    while !matches!(calls[..], [.., first, second, third] if first == second && second != third) {
        let (layout, number) = by_default().unwrap();
        assert!(luck.insert(number), "two calls had the same keys");
        assert!(calls.len() < 100_000, "the layout is always or never the same");
        calls.push(layout);
    }
}

#[test]
fn a_spawner_a_warm_up_or_an_allowed_call_gets_each_call_a_layout_of_its_own() {
    for function in [by_request, warmed_up, with_a_call_of_its_own] {
        let layouts = HashSet::from([(); 3].map(|()| function().unwrap().0));
        assert_eq!(layouts.len(), 3);
    }
}

#[sandboxed]
fn give_up() {
    raise(Signal::SIGTERM).unwrap();
}

#[test]
fn a_fork_dies_of_a_signal_that_it_raises() {
    let exit = exit_of(give_up());
    assert!(matches!(exit, Exit::Signalled(_)) && exit.to_string().contains("SIGTERM"), "{exit}");
}

/// Says whether an earlier call has done the same.
#[sandboxed(policy = || Policy::tolerant().async_runtime())]
fn mark_the_null_device() -> bool {
    let null = File::open("/dev/null").unwrap();
    let flags = OFlag::from_bits_retain(fcntl(&null, FcntlArg::F_GETFL).unwrap());
    fcntl(&null, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).unwrap();
    flags.contains(OFlag::O_NONBLOCK)
}

#[test]
fn one_fork_leaves_the_next_no_sign_on_the_null_device() {
    assert_eq!([(); 3].map(|()| mark_the_null_device().unwrap()), [false; 3]);
}

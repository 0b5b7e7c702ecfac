//! When a fresh process is a fork, and when it is executed anew.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use ipc_core::process::Spawner;
use ipc_core::sandbox::{Policy, Syscall};
use ipc_core::sandboxed;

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

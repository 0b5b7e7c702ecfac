//! Work that shows whether an allocator runs in a sandbox, and keeps to its limit there.

use std::hint::black_box;
use std::thread;

use ipc_core::sandbox::Policy;
use ipc_core::sandboxed;

fn fill(mebibytes: usize) -> usize {
    black_box(vec![vec![1u8; 1 << 20]; mebibytes]).len()
}

#[sandboxed(policy = Policy::baseline)]
fn plain(mebibytes: usize) -> usize {
    fill(mebibytes)
}

#[sandboxed]
fn tolerant(mebibytes: usize) -> usize {
    fill(mebibytes)
}

#[sandboxed(policy = || Policy::baseline().threads())]
fn on_a_thread(mebibytes: usize) -> usize {
    thread::spawn(move || fill(mebibytes)).join().unwrap()
}

#[sandboxed(policy = || Policy::baseline().max_memory(64 << 20))]
fn capped(mebibytes: usize) -> usize {
    fill(mebibytes)
}

pub fn report() {
    (0..200).for_each(|_| assert_eq!(plain(8).unwrap(), 8));
    let sizes = [tolerant(100), on_a_thread(100), capped(16)].map(Result::unwrap);
    println!("{sizes:?}; {}", capped(200).unwrap_err());
}

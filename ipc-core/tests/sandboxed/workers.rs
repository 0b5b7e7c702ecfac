//! How many processes a function has, and for how long.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::Barrier;
use std::thread;

use ipc_core::sandboxed;

/// Says that it runs, waits for `gate` to close, and gives a number that is its process's own.
fn attend(mut present: PipeWriter, mut gate: PipeReader) -> u64 {
    static NAME: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
    present.write_all(b"!").unwrap();
    gate.read_to_end(&mut Vec::new()).unwrap();
    *NAME.get_or_init(|| std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0))
}

#[sandboxed(reuse, max_workers = 3)]
fn attend_in_threes(present: PipeWriter, gate: PipeReader) -> u64 {
    attend(present, gate)
}

#[test]
fn blocking_callers_share_the_number_of_workers_that_is_set() {
    const CALLERS: usize = 12;
    let ((mut roll, present), (gate, opener)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let start = Barrier::new(CALLERS);
    let call = || {
        start.wait();
        attend_in_threes(present.try_clone().unwrap(), gate.try_clone().unwrap()).unwrap()
    };
    let names: std::collections::BTreeSet<_> = thread::scope(|scope| {
        let calls = [(); CALLERS].map(|()| scope.spawn(call));
        roll.read_exact(&mut [0; 3]).unwrap();
        drop(opener);
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert_eq!(names.len(), 3);
}

#[sandboxed(max_workers = 0)]
fn unstaffed() {}

#[test]
fn a_function_that_may_have_no_worker_says_so() {
    let reason = unstaffed().unwrap_err().to_string();
    assert_eq!(reason, "`unstaffed` could not start: `max_workers` must be at least 1");
}

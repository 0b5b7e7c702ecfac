//! Closures and iterators that stay in the caller.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use ipc_core::process::{Exit, Failure};
use ipc_core::testing::forge_answer;
use ipc_core::{Error, sandboxed};
use rayon::prelude::*;

use crate::{assert_mentions, exit_of};

#[sandboxed(reuse)]
fn words(
    text: &str,
    mut found: impl FnMut(usize, &str) -> bool,
    done: impl FnOnce(Vec<u8>),
) -> usize {
    let count = text.split(' ').enumerate().take_while(|&(index, word)| found(index, word)).count();
    done(vec![count as u8]);
    count
}

#[test]
fn closures_run_in_order_on_the_callers_thread_and_may_borrow() {
    let (log, caller) = (Rc::new(RefCell::new(Vec::new())), thread::current().id());
    let found = |index, word: &str| {
        assert_eq!(thread::current().id(), caller);
        log.borrow_mut().push(format!("{index} {word}"));
        word != "stop"
    };
    assert_eq!(
        words("a b stop c", found, |it| log.borrow_mut().push(format!("{it:?}"))).unwrap(),
        2
    );
    assert_eq!(*log.borrow(), ["0 a", "1 b", "2 stop", "[2]"]);
}

#[sandboxed]
fn pull<F>(source: &mut F, check: &dyn Fn(&[u8]) -> std::io::Result<()>) -> std::io::Result<Vec<u8>>
where
    F: FnMut(&mut [u8]) -> usize + ?Sized,
{
    let mut buffer = [9; 4];
    let count = source(&mut buffer);
    check(&buffer[..count]).map(|()| buffer.to_vec())
}

#[test]
fn a_closure_changes_its_argument_and_returns_an_error() {
    let mut source = |buffer: &mut [u8]| {
        buffer[0] += 1;
        1
    };
    assert_eq!(pull(&mut source, &|_| Ok(())).unwrap().unwrap(), [10, 9, 9, 9]);
    let error =
        pull(&mut source, &|_| Err(std::io::ErrorKind::QuotaExceeded.into())).unwrap().unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::QuotaExceeded);
}

#[sandboxed]
fn sum_until_zero(numbers: impl IntoIterator<Item = u32>) -> u32 {
    numbers.into_iter().take_while(|&number| number != 0).sum()
}

#[test]
fn an_iterator_gives_only_what_is_asked_of_it() {
    let mut numbers = [1, 2, 0, 4].into_iter();
    assert_eq!(sum_until_zero(&mut numbers).unwrap(), 3);
    assert_eq!(numbers.next(), Some(4));
}

#[sandboxed]
fn in_parallel(double: impl Fn(u64) -> u64 + Sync + Send) -> u64 {
    (0..500).into_par_iter().map(double).sum()
}

#[test]
fn the_childs_threads_each_get_their_own_outcome() {
    assert_eq!(in_parallel(|number| 2 * number).unwrap(), 499 * 500);
}

#[sandboxed(timeout = Duration::from_secs(2))]
fn repeat(times: u64, mut step: impl FnMut()) {
    (0..times).for_each(|_| step());
}

#[test]
fn the_callers_time_does_not_count() {
    repeat(2, || thread::sleep(Duration::from_millis(1500))).unwrap();
}

#[test]
fn a_child_that_calls_back_for_ever_times_out() {
    assert_eq!(exit_of(repeat(u64::MAX, || ())), Exit::TimedOut);
}

#[test]
fn a_closure_may_call_its_own_function() {
    let mut inner = 0;
    repeat(2, || repeat(3, || inner += 1).unwrap()).unwrap();
    assert_eq!(inner, 6);
}

#[test]
fn a_closure_that_panics_spoils_no_later_call() {
    let call = || words("a b", |_, _| std::panic::resume_unwind(Box::new("no")), |_| ());
    assert!(catch_unwind(AssertUnwindSafe(call)).is_err());
    assert_eq!(words("a b", |_, _| true, |_| ()).unwrap(), 2);
}

#[sandboxed(reuse)]
fn call_the_last(next: Box<dyn Fn() -> u32 + Send>) -> Option<u32> {
    static LAST: Mutex<Option<Box<dyn Fn() -> u32 + Send>>> = Mutex::new(None);
    LAST.lock().unwrap().replace(next).map(|last| last())
}

#[test]
fn a_closure_that_outlives_its_call_never_reaches_the_next_calls() {
    assert_eq!(call_the_last(Box::new(|| 1)).unwrap(), None);
    let failure = call_the_last(Box::new(|| unreachable!())).unwrap_err();
    assert_mentions(failure, "outside the call that it was passed to");
}

#[sandboxed]
async fn look_up(
    keys: Vec<u8>,
    mut find: impl AsyncFnMut(u8) -> Option<String>,
    seen: impl Fn(u8),
) -> String {
    let mut found = String::new();
    for key in keys {
        seen(key);
        found.extend(find(key).await);
    }
    found
}

#[tokio::test]
async fn an_async_closure_is_awaited_on_the_callers_task() {
    let find = async |key: u8| {
        tokio::task::yield_now().await;
        (key > 1).then(|| key.to_string())
    };
    let found = tokio::spawn(look_up(vec![1, 2, 3], find, |key| assert!(key < 4)));
    assert_eq!(found.await.unwrap().unwrap(), "23");
}

#[sandboxed]
fn lie(
    answers: Vec<Vec<u8>>,
    _once: impl FnOnce(),
    _reader: impl std::io::BufRead,
    _changed: &mut [u8],
) {
    answers.iter().for_each(|answer| drop(forge_answer(answer)));
}

#[test]
fn a_child_gets_nothing_that_the_signature_does_not_give() {
    let refusal = |answers: &[&[u8]]| {
        let (mut runs, mut reader, mut changed) = (0, &b"abc"[..], [7, 7]);
        let answers = answers.iter().map(|answer| answer.to_vec()).collect();
        let outcome = lie(answers, || runs += 1, &mut reader, &mut changed);
        assert!(runs <= 1 && reader == b"abc" && changed == [7, 7]);
        let Err(Failure::Link(Error::Violation(violation))) = outcome else {
            panic!("{outcome:?}")
        };
        violation.to_string()
    };
    assert_mentions(refusal(&[&[]]), "neither a result nor a callback");
    assert_mentions(refusal(&[&[1, 2]]), "no such callback");
    assert_mentions(refusal(&[&[1, 0], &[1, 0]]), "no such callback");
    assert_mentions(refusal(&[&[1, 0, 0]]), "trailing bytes");
    assert_mentions(refusal(&[&[2, 0, 1, 0, 0, 0, 0, 0, 0, 0]]), "no such callback");
    // A write to a reader, and consuming more than it has shown.
    assert_mentions(refusal(&[&[1, 1, 0, 2, 0, 0]]), "does not allow");
    assert_mentions(refusal(&[&[1, 1, 0, 1, 0, 0], &[1, 1, 4, 6, 0, 0]]), "does not allow");
    // A result whose slice has one byte.
    assert_mentions(refusal(&[&[0, 0, 0xd8, 0x40, 0x41, 1]]), "another length");
}

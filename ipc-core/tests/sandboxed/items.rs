//! Iterators and streams as results.

use std::io::{self, BufRead, BufWriter, Write};
use std::num::ParseIntError;
use std::thread;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use ipc_core::process::Exit;
use ipc_core::sandboxed;

use crate::{assert_mentions, exit_of};

#[sandboxed(reuse, max_workers = 2)]
fn numbers(
    text: &str,
    mut parsing: impl FnMut(),
) -> impl Iterator<Item = Result<u8, ParseIntError>> {
    text.split(',').map(move |number| {
        parsing();
        number.parse()
    })
}

#[test]
fn each_item_is_made_when_it_is_asked_for_and_may_borrow_from_the_arguments() {
    let parsed = std::cell::Cell::new(0);
    let text = "1,x,3".to_owned() + &",0".repeat(50_000);
    let mut items = numbers(&text, || parsed.set(parsed.get() + 1)).unwrap();
    assert_eq!(parsed.get(), 0);
    assert_eq!(items.next().unwrap().unwrap().unwrap(), 1);
    assert_mentions(items.next().unwrap().unwrap().unwrap_err(), "invalid digit");
    assert_eq!(parsed.get(), 2);

    let other = numbers("4,5", || ()).unwrap();
    let pairs = other.zip(items).map(|pair| [pair.0, pair.1].map(|it| it.unwrap().unwrap()));
    assert_eq!(pairs.collect::<Vec<_>>(), [[4, 3], [5, 0]]);
    // Neither still holds a worker.
    let [_one, _other] = ["1", "2"].map(|text| numbers(text, || ()).unwrap());
}

#[sandboxed]
fn logged(
    from: impl BufRead,
    log: impl Write,
) -> io::Result<impl Iterator<Item = io::Result<String>>> {
    let (mut lines, mut log) = (from.lines(), BufWriter::new(log));
    lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    Ok(lines.inspect(move |_| log.write_all(b".").unwrap()))
}

#[test]
fn dropping_an_iterator_drops_what_it_holds_in_the_child() {
    let (mut text, mut log) = (&b"head\na\nb\nc\n"[..], Vec::new());
    let lines = logged(&mut text, &mut log).unwrap().unwrap().take(2);
    assert_eq!(lines.map(|line| line.unwrap().unwrap()).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!((text, &log[..]), (&b"c\n"[..], &b".."[..]));
    let error = logged(io::empty(), io::sink()).unwrap().err().unwrap();
    assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
}

#[sandboxed(timeout = Duration::from_secs(2))]
fn count_down(from: u64) -> impl Iterator<Item = u64> + Send + 'static {
    (0..=from).rev().map(|left| 6 / left)
}

#[test]
fn a_failure_is_the_last_item() {
    let mut items = thread::spawn(|| count_down(2).unwrap()).join().unwrap();
    assert_eq!([items.next(), items.next()].map(|item| item.unwrap().unwrap()), [3, 6]);
    assert!(matches!(exit_of(items.next().unwrap()), Exit::Panicked(_)));
    assert!(items.next().is_none());
}

#[test]
fn the_loops_time_does_not_count() {
    for item in count_down(9).unwrap().take(3) {
        item.unwrap();
        thread::sleep(Duration::from_secs(1));
    }
}

#[test]
fn all_items_share_the_timeout() {
    assert_eq!(exit_of(count_down(u64::MAX).unwrap().last().unwrap()), Exit::TimedOut);
}

#[sandboxed(max_workers = 1)]
async fn ticks(from: impl tokio::io::AsyncRead + Unpin) -> impl Stream<Item = u8> {
    stream::unfold(from, async |mut from| {
        tokio::time::sleep(Duration::from_millis(1)).await;
        Some((tokio::io::AsyncReadExt::read_u8(&mut from).await.ok()?, from))
    })
}

#[tokio::test]
async fn a_stream_is_awaited_in_any_task_and_dropping_it_frees_its_worker() {
    let mut endless = ticks(tokio::io::repeat(5)).await.unwrap();
    assert_eq!(endless.next().await.unwrap().unwrap(), 5);
    drop(endless);
    let all =
        async { ticks(&b"abc"[..]).await.unwrap().map(Result::unwrap).collect::<Vec<_>>().await };
    assert_eq!(tokio::spawn(all).await.unwrap(), b"abc");
}

#[sandboxed]
async fn lines(from: impl tokio::io::AsyncBufRead + Unpin) -> impl Stream<Item = String> {
    stream::unfold(tokio::io::AsyncBufReadExt::lines(from), async |mut lines| {
        Some((lines.next_line().await.ok()??, lines))
    })
}

#[tokio::test]
async fn a_dropped_stream_has_consumed_what_its_items_took() {
    let mut text = &b"one\ntwo\n"[..];
    assert_eq!(lines(&mut text).await.unwrap().next().await.unwrap().unwrap(), "one");
    assert_eq!(text, b"two\n");
}

#[sandboxed(max_workers = 1)]
fn digits() -> impl Iterator<Item = u8> {
    0..10
}

#[test]
fn a_call_waits_for_the_worker_of_an_iterator_that_another_thread_has() {
    let first = digits().unwrap();
    let consumer =
        thread::spawn(|| first.inspect(|_| thread::sleep(Duration::from_millis(20))).count());
    assert_eq!([digits().unwrap().count(), consumer.join().unwrap()], [10, 10]);
}

#[sandboxed]
fn once(number: u8) -> impl Iterator<Item = u8> {
    std::iter::once(number)
}

#[test]
fn one_thread_may_hold_more_iterators_than_a_function_has_workers() {
    let all: Vec<_> = (0..70).map(|number| once(number).unwrap()).collect();
    assert!(all.into_iter().flatten().map(Result::unwrap).eq(0..70));
}

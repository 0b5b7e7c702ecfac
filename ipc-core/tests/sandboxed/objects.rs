//! An `impl` block, whose object lives in one child.

use std::io::{self, Write};
use std::rc::Rc;
use std::time::Duration;
use std::{fs, process};

use ipc_core::capability::WriteFile;
use ipc_core::process::{Exit, Failure};
use ipc_core::{Error, sandboxed};

use crate::{assert_mentions, exit_of};

/// Not `Send`, as a C library's context is not.
struct Notebook {
    lines: Vec<Rc<str>>,
    file: Option<WriteFile>,
}

#[sandboxed(max_size = 1000)]
impl Notebook {
    const TITLE: &str = "notes";

    fn new() -> Self {
        Self { lines: vec![Self::TITLE.into()], file: None }
    }

    fn saving_to(file: WriteFile, title: &str) -> io::Result<Notebook> {
        if title.is_empty() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let mut notebook = Self::new();
        notebook.file = Some(file);
        notebook.add(title);
        Ok(notebook)
    }

    fn maybe(is_made: bool) -> Option<Self> {
        assert_eq!(Self::new().lines.len(), 1);
        is_made.then(Self::new)
    }

    fn add(&mut self, line: &str) -> usize {
        self.lines.push(line.into());
        self.lines.len()
    }

    fn line(&self, index: usize) -> String {
        self.lines[index].to_string()
    }

    fn blank(&self, bytes: usize) -> Vec<u8> {
        vec![0; bytes]
    }

    fn process(&self) -> u32 {
        process::id()
    }

    #[cfg(false)]
    fn absent(&self) -> Missing {}

    fn finish(self) -> String {
        self.lines.join(" ")
    }
}

impl Drop for Notebook {
    fn drop(&mut self) {
        if let Some(file) = &mut self.file {
            std::thread::sleep(Duration::from_millis(20));
            file.write_all(self.lines.join(" ").as_bytes()).unwrap();
        }
    }
}

#[test]
fn each_object_keeps_its_state_in_a_process_of_its_own() {
    let (mut one, other): (NotebookHandle, _) =
        (Notebook::new().unwrap(), Notebook::new().unwrap());
    assert_eq!([one.add("a").unwrap(), one.add("b").unwrap()], [2, 3]);
    let ids = [one.process().unwrap(), other.process().unwrap(), process::id()];
    assert!(ids[0] != ids[1] && ids[0] != ids[2], "{ids:?}");
    assert_eq!([one.finish().unwrap(), other.finish().unwrap()], ["notes a b", "notes"]);
}

#[test]
fn a_constructor_may_fail_and_dropping_the_handle_waits_for_the_objects_drop() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("notes");
    let open = |title| Notebook::saving_to(WriteFile::create(&path).unwrap(), title).unwrap();
    assert_eq!(open("").unwrap_err().kind(), io::ErrorKind::InvalidInput);
    drop(open("saved").unwrap());
    assert_eq!(fs::read_to_string(&path).unwrap(), "notes saved");

    assert!(Notebook::maybe(false).unwrap().is_none());
    assert!(Notebook::maybe(true).unwrap().is_some());
}

#[test]
fn after_a_crash_every_call_gives_the_reason_and_a_new_object_works() {
    let notebook = Notebook::new().unwrap();
    assert_mentions(notebook.line(9).unwrap_err(), "`Notebook` panicked: index out of bounds");
    assert_mentions(notebook.line(0).unwrap_err(), "`Notebook` panicked: index out of bounds");
    assert_eq!(Notebook::new().unwrap().line(0).unwrap(), "notes");
}

#[test]
fn an_object_outlives_an_argument_or_a_result_that_is_too_large() {
    let mut notebook = Notebook::new().unwrap();
    for failure in [notebook.add(&"x".repeat(1000)).unwrap_err(), notebook.blank(1000).unwrap_err()]
    {
        assert!(matches!(failure, Failure::Link(Error::Encode(_))), "{failure}");
        assert_mentions(failure, "over its limit of 1000; raise `max_size`");
    }
    assert_eq!(notebook.add("still here").unwrap(), 2);
}

#[test]
fn threads_may_share_a_handle() {
    let notebook = Notebook::new().unwrap();
    std::thread::scope(|scope| {
        for bytes in 0..8 {
            let notebook = &notebook;
            scope.spawn(move || assert_eq!(notebook.blank(bytes).unwrap().len(), bytes));
        }
    });
}

struct Counter(u32);

#[sandboxed]
impl Counter {
    async fn starting_at(count: u32) -> Self {
        Self(count)
    }

    async fn next(&mut self) -> u32 {
        tokio::task::yield_now().await;
        self.0 += 1;
        self.0
    }
}

#[tokio::test]
async fn an_object_may_be_async() {
    let task = tokio::spawn(async {
        let mut counter = Counter::starting_at(5).await.unwrap();
        [counter.next().await.unwrap(), counter.next().await.unwrap()]
    });
    assert_eq!(task.await.unwrap(), [6, 7]);
}

struct Sleeper;

#[sandboxed(timeout = Duration::from_secs(3))]
impl Sleeper {
    fn new() -> Self {
        Self
    }

    async fn sleep(&self, millis: u64) {
        std::thread::sleep(Duration::from_millis(millis));
    }
}

#[tokio::test]
async fn the_time_of_an_abandoned_call_is_not_charged_to_the_next() {
    let sleeper = Sleeper::new().unwrap();
    tokio::time::timeout(Duration::ZERO, sleeper.sleep(1600)).await.unwrap_err();
    sleeper.sleep(1600).await.unwrap();
}

struct Echo;

#[sandboxed(timeout = Duration::from_secs(3), max_size = 1000)]
impl Echo {
    fn new() -> Self {
        Self
    }

    async fn twice(&self, text: &str, millis: u64) -> String {
        std::thread::sleep(Duration::from_millis(millis));
        text.repeat(2)
    }
}

#[tokio::test]
async fn an_encode_error_in_or_after_an_abandoned_call_costs_the_next_call_no_time() {
    let (echo, half) = (Echo::new().unwrap(), "x".repeat(600));
    // Its result is too large.
    tokio::time::timeout(Duration::ZERO, echo.twice(&half, 1600)).await.unwrap_err();
    assert_eq!(echo.twice("a", 1600).await.unwrap(), "aa");

    tokio::time::timeout(Duration::ZERO, echo.twice("a", 1600)).await.unwrap_err();
    assert_mentions(echo.twice(&half.repeat(2), 0).await.unwrap_err(), "over its limit of 1000");
    assert_eq!(echo.twice("b", 1600).await.unwrap(), "bb");
}

struct Stuck;

#[sandboxed(timeout = Duration::from_millis(50))]
impl Stuck {
    fn new() -> Self {
        loop {
            std::hint::spin_loop();
        }
    }
}

#[test]
fn a_call_on_an_object_has_a_timeout() {
    assert_eq!(exit_of(Stuck::new()), Exit::TimedOut);
}

#[derive(Debug, serde::Serialize, serde::Deserialize)]
struct Node {
    next: Option<Box<Node>>,
}

impl Node {
    fn list(length: usize) -> Self {
        (1..length).fold(Self { next: None }, |next, _| Self { next: Some(next.into()) })
    }
}

/// The drop that the compiler writes would recurse.
impl Drop for Node {
    fn drop(&mut self) {
        while let Some(mut next) = self.next.take() {
            self.next = next.next.take();
        }
    }
}

struct Lists;

#[sandboxed]
impl Lists {
    fn new() -> Self {
        Self
    }

    fn answer(&self, _list: &Node, length: usize) -> Node {
        Node::list(length)
    }
}

#[test]
fn an_object_outlives_an_argument_or_a_result_that_nests_too_deeply() {
    let lists = Lists::new().unwrap();
    lists.answer(&Node::list(64), 64).unwrap();
    for (argument, result) in [(65, 1), (100_000, 1), (1, 65), (1, 100_000)] {
        let failure = lists.answer(&Node::list(argument), result).unwrap_err();
        assert_mentions(failure, "it nests deeper than 128 levels");
        lists.answer(&Node::list(1), 1).unwrap();
    }
}

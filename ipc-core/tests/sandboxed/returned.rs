//! Objects and iterators that a method returns.

use std::cell::RefCell;
use std::num::ParseIntError;
use std::rc::Rc;

use futures_util::{Stream, StreamExt};
use ipc_core::process::{Exit, Failure};
use ipc_core::sandboxed;

use crate::{assert_mentions, exit_of};

struct Database {
    rows: Vec<u32>,
    log: Rc<RefCell<Vec<String>>>,
}

#[sandboxed(returns(Statement, Transaction, self::Log))]
impl Database {
    fn open(rows: Vec<u32>) -> Self {
        Self { rows, log: Rc::default() }
    }

    fn prepare(&self, least: &str) -> Result<Statement<'_>, ParseIntError> {
        Ok(Statement { database: self, least: least.parse()? })
    }

    fn begin(&mut self) -> Transaction<'_> {
        Transaction(self, Vec::new())
    }

    fn log(&self) -> Option<Log> {
        Some(Log(self.log.clone()))
    }

    fn reversed(mut self) -> Self {
        self.rows.reverse();
        self
    }

    fn rows(&self) -> impl Iterator<Item = u32> + '_ {
        self.rows.iter().copied()
    }

    fn snapshot(&self) -> impl Iterator<Item = u32> + 'static {
        self.rows.clone().into_iter()
    }

    async fn stream(&self) -> impl Stream<Item = u32> {
        futures_util::stream::iter(self.rows.iter().copied())
    }
}

struct Statement<'a> {
    database: &'a Database,
    least: u32,
}

#[sandboxed(returned)]
impl Statement<'_> {
    fn query(&mut self) -> impl Iterator<Item = u32> {
        self.least += 1;
        self.database.rows.iter().copied().filter(|&row| row + 1 >= self.least)
    }

    fn inspect(&self, inside: impl FnOnce()) {
        inside();
    }
}

impl Drop for Statement<'_> {
    fn drop(&mut self) {
        self.database.log.borrow_mut().push("finalised".into());
    }
}

struct Transaction<'a>(&'a mut Database, Vec<u32>);

#[sandboxed(returned, returns(Statement))]
impl<'a> Transaction<'a> {
    fn insert(&mut self, row: u32) {
        self.1.push(row);
    }

    fn all(&self) -> Statement<'_> {
        Statement { database: self.0, least: 0 }
    }

    fn commit(self) {
        self.0.rows.extend(self.1);
    }
}

struct Log(Rc<RefCell<Vec<String>>>);

#[sandboxed(returned)]
impl Log {
    fn read(&self) -> (Vec<String>, usize) {
        (self.0.take(), Rc::strong_count(&self.0))
    }
}

fn all(rows: Result<impl Iterator<Item = Result<u32, Failure>>, Failure>) -> Vec<u32> {
    rows.unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_statement_borrows_its_database_and_its_rows_borrow_it() -> Result<(), Failure> {
    let mut database = Database::open(vec![1, 2, 3])?;
    let log = database.log()?.unwrap();
    assert_mentions(database.prepare("x")?.unwrap_err(), "invalid digit");
    {
        let (mut one, mut other) =
            (database.prepare("1")?.unwrap(), database.prepare("3")?.unwrap());
        let mut unfinished = one.query()?;
        assert_eq!(all(other.query()), [3]);
        assert_eq!(unfinished.next().unwrap()?, 1);
        drop((unfinished, other));
        assert_eq!(log.read()?.0, ["finalised"]);
        assert_eq!(all(one.query()), [2, 3]);
    }

    let before = database.snapshot();
    let mut transaction = database.begin()?;
    transaction.insert(4)?;
    assert_eq!(all(transaction.all()?.query()), [1, 2, 3]);
    transaction.commit()?;
    database.begin()?.insert(5)?;
    let database = database.reversed()?;
    assert_eq!(all(before), [1, 2, 3]);
    assert_eq!(all(database.rows()), [4, 3, 2, 1]);
    Ok(())
}

#[test]
fn the_process_lasts_until_its_last_object_is_dropped_and_a_kill_ends_them_all() {
    let database = Database::open(Vec::new()).unwrap();
    let [log, other] = [(); 2].map(|()| database.log().unwrap().unwrap());
    drop(database);
    assert_eq!(log.read().unwrap().1, 2);
    other.kill();
    assert_eq!(exit_of(log.read()), Exit::Killed);
}

#[test]
fn a_borrow_that_the_child_still_holds_refuses_a_call_that_conflicts() {
    let mut database = Database::open(vec![1]).unwrap();
    let statement = database.prepare("0").unwrap().unwrap();
    let inside = || {
        assert_eq!(all(database.rows()), [1]);
        assert_mentions(statement.inspect(|| ()).unwrap_err(), "an object that borrows");
    };
    statement.inspect(inside).unwrap();
    std::mem::forget(statement);
    assert_mentions(database.begin().unwrap_err(), "is using the object");
    database.kill();
}

#[tokio::test]
async fn a_dropped_stream_ends_its_borrow() {
    let mut database = Database::open(vec![1, 2]).unwrap();
    assert_eq!(database.stream().await.unwrap().next().await.unwrap().unwrap(), 1);
    database.begin().unwrap();
}

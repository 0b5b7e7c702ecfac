//! Arguments of every kind, fresh and reused processes, and the ways in which a call fails.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::io::Read;
use std::marker::PhantomData;
use std::net::IpAddr;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, process, thread};

use ipc_core::capability::{ReadFile, Tile, TileMut, TileSize};
use ipc_core::process::{Exit, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::{Message, sandboxed};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{assert_mentions, exit_of};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Settings {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    admin: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Query<'a> {
    text: &'a str,
}

#[sandboxed]
fn borrowed(bytes: &[u8], text: &str, numbers: &[f32], path: &Path, settings: &Settings) -> String {
    format!("{bytes:?} {text} {numbers:?} {path:?} {settings:?}")
}

#[sandboxed]
fn nested<'a>(
    name: Option<&'a str>,
    bytes: Option<&[u8]>,
    words: &[&str],
    query: &Query<'a>,
    cow: Cow<'_, str>,
) -> String {
    format!("{name:?} {bytes:?} {words:?} {} {cow}", query.text)
}

#[test]
fn arguments_may_be_borrowed() {
    let settings = Settings { note: None, admin: false };
    assert_eq!(
        borrowed(&[1, 255], "é", &[0.5], Path::new("a/b"), &settings).unwrap(),
        r#"[1, 255] é [0.5] "a/b" Settings { note: None, admin: false }"#
    );
    assert_eq!(
        nested(Some("a"), Some(&[200]), &["b", "c"], &Query { text: "d" }, "e".into()).unwrap(),
        r#"Some("a") Some([200]) ["b", "c"] d e"#
    );
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Term<'a> {
    Word { text: &'a str },
    Weighted { text: Cow<'a, str>, weight: u8 },
}

#[sandboxed]
fn terms(moved: Option<Term<'_>>, lent: &[Term<'_>]) -> usize {
    moved.iter().chain(lent).count()
}

#[test]
fn an_argument_that_borrows_arrives_equal_or_is_refused() {
    let word = || Term::Word { text: "a" };
    let weighted = || Term::Weighted { text: "a".into(), weight: 2 };
    assert_eq!(terms(Some(word()), &[word()]).unwrap(), 2);
    for sent in [terms(Some(weighted()), &[]), terms(None, &[weighted()])] {
        assert_mentions(sent.unwrap_err(), "would not arrive as it was sent");
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Tally {
    counts: Vec<Cell<u32>>,
    log: Option<Box<Mutex<String>>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    done: AtomicU32,
}

#[derive(Message)]
struct Job(Arc<Progress>);

#[derive(Serialize, Deserialize)]
struct Labelled<'a>(&'a str, Cell<u32>);

#[sandboxed]
fn tally(_: &Tally, _: Option<Job>, _: &[Labelled<'_>]) {}

#[test]
fn a_cell_that_the_caller_shares_inside_its_own_type_fails_the_call() {
    let counts = Tally { counts: vec![Cell::new(0)], log: None };
    let log = Tally { counts: vec![], log: Some(Box::default()) };
    let empty = Tally::default();
    tally(&empty, None, &[]).unwrap();
    // A type that has crossed before is refused too.
    count_alone(Tally { counts: vec![Cell::new(0)], log: None }, &Sheet::default()).unwrap();
    for (sent, cell) in [
        (tally(&counts, None, &[]), "Cell<u32>"),
        (tally(&log, None, &[]), "Mutex<"),
        (tally(&empty, Some(Job(Arc::default())), &[]), "Atomic"),
        (tally(&empty, None, &[Labelled("a", Cell::new(0))]), "Cell<u32>"),
    ] {
        let failure = sent.unwrap_err();
        assert_mentions(&failure, cell);
        assert_mentions(&failure, "return the new one");
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Sheet {
    title: Arc<String>,
    first: sheet::Cell<u8>,
    not_sync: PhantomData<Cell<u8>>,
    #[serde(skip)]
    width: OnceCell<u32>,
    #[serde(skip)]
    lookups: AtomicU32,
}

mod sheet {
    #[derive(Default, serde::Serialize, serde::Deserialize)]
    pub(super) struct Cell<T>(T);
}

#[sandboxed]
fn count_alone(tally: Tally, sheet: &Sheet) -> (Tally, Arc<Progress>) {
    sheet.lookups.fetch_add(1, Ordering::Relaxed);
    tally.counts[0].set(*sheet.width.get_or_init(|| 7));
    (tally, Arc::default())
}

#[test]
fn a_cell_may_be_moved_returned_or_kept_as_a_private_cache() {
    let tally = Tally { counts: vec![Cell::new(0)], log: Some(Box::default()) };
    assert_eq!(count_alone(tally, &Sheet::default()).unwrap().0.counts[0].get(), 7);
}

#[sandboxed]
fn foreign(mut value: Value, address: IpAddr, (left, right): (u128, u128), _: ()) -> Value {
    value["address"] = json!(address);
    value["sum"] = json!((left + right).to_string());
    value
}

#[test]
fn any_serde_type_crosses_and_parameters_may_be_patterns() {
    let value = foreign(json!({ "a": [null] }), [10, 0, 0, 1].into(), (1 << 100, 1), ()).unwrap();
    let sum = "1267650600228229401496703205377";
    assert_eq!(value, json!({ "a": [null], "address": "10.0.0.1", "sum": sum }));
}

#[sandboxed]
fn fill(mut file: ReadFile, width: u32) -> Tile {
    let mut tile = TileMut::new(TileSize::new(width, 1).unwrap());
    file.read_exact(tile.pixels_mut()).unwrap();
    tile.seal().unwrap()
}

#[test]
fn capabilities_cross_both_ways() {
    let tile = fill(ReadFile::open("Cargo.toml").unwrap(), 2).unwrap();
    assert_eq!(tile.map().unwrap().pixels(), b"[package");
}

#[sandboxed]
fn factorial(factorial: u64) -> u64 {
    (1..=factorial).product()
}

#[sandboxed]
fn fibonacci(n: u32) -> u32 {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

#[sandboxed]
fn nesting() -> String {
    fibonacci(1).unwrap_err().to_string()
}

#[test]
fn a_function_may_call_itself_but_starts_no_other_sandbox() {
    assert_eq!(factorial(5).unwrap(), 120);
    assert_eq!(fibonacci(10).unwrap(), 55);
    assert_mentions(nesting().unwrap(), "`fibonacci` cannot be started from inside a sandbox");
}

fn count_calls() -> u32 {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    CALLS.fetch_add(1, Ordering::Relaxed) + 1
}

#[sandboxed]
fn fresh() -> u32 {
    count_calls()
}

#[sandboxed(reuse)]
fn reused() -> (u32, u32) {
    (count_calls(), process::id())
}

#[test]
fn each_call_has_a_fresh_process_unless_it_is_reused() {
    assert_eq!([fresh().unwrap(), fresh().unwrap()], [1, 1]);
    let [(first, id), (second, same_id)] = [reused().unwrap(), reused().unwrap()];
    assert_eq!((first, second, id), (1, 2, same_id));
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Act {
    Behave,
    Segfault,
    Panic,
    RunForStatus,
    RunForOutput,
    Connect,
}

fn perform(act: Act) -> bool {
    match act {
        Act::Behave => true,
        // SAFETY: it is not: this is the bug that the sandbox contains.
        #[expect(unsafe_code)]
        Act::Segfault => unsafe { std::ptr::without_provenance::<bool>(8).read_volatile() },
        Act::Panic => panic!("on purpose"),
        Act::RunForStatus => process::Command::new("/bin/true").status().is_ok(),
        Act::RunForOutput => process::Command::new("true").output().is_ok(),
        Act::Connect => std::net::UdpSocket::bind("127.0.0.1:0").is_ok(),
    }
}

#[sandboxed]
fn act_fresh(act: Act) -> bool {
    perform(act)
}

#[sandboxed(reuse)]
fn act_reused(act: Act) -> bool {
    perform(act)
}

#[test]
fn each_misdeed_is_a_failure_and_the_next_call_works() {
    for call in [act_fresh, act_reused] {
        let failing = |act| {
            let exit = exit_of(call(act));
            assert!(call(Act::Behave).unwrap());
            exit
        };
        assert_mentions(failing(Act::Segfault), "crashed with SIGSEGV");
        assert_mentions(failing(Act::Panic), "panicked: on purpose (at ipc-core");
    }
}

#[test]
#[cfg(linux_backend)]
fn a_forbidden_call_and_the_address_of_a_fault_are_named() {
    use ipc_core::sandbox::Syscall;

    for call in [act_fresh, act_reused] {
        let failing = |act| {
            let exit = exit_of(call(act));
            assert!(call(Act::Behave).unwrap());
            exit
        };
        assert_eq!(failing(Act::Segfault).to_string(), "crashed with SIGSEGV at 0x8");
        assert_eq!(failing(Act::RunForStatus), Exit::Blocked(Some(Syscall::clone)));
        assert_eq!(failing(Act::RunForOutput), Exit::Blocked(Some(Syscall::clone)));
        assert_eq!(failing(Act::Connect), Exit::Blocked(Some(Syscall::socket)));
    }
}

#[sandboxed(reuse, timeout = Duration::from_millis(50))]
fn endless() {
    loop {
        std::hint::spin_loop();
    }
}

#[test]
fn an_endless_loop_is_killed_for_each_caller() {
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(exit_of(endless()), Exit::TimedOut));
        }
    });
}

fn with_manifest() -> Policy {
    Policy::tolerant().read(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"))
}

static WARMED: AtomicU32 = AtomicU32::new(0);

#[sandboxed(policy = with_manifest, warm_up = || WARMED.store(7, Ordering::Relaxed))]
fn can_read(path: &Path) -> (bool, u32) {
    (fs::read(path).is_ok(), WARMED.load(Ordering::Relaxed))
}

#[sandboxed(spawner = Spawner::unsandboxed)]
fn own_id() -> u32 {
    process::id()
}

#[test]
fn the_options_reach_the_role() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(can_read(&directory.join("Cargo.toml")).unwrap(), (true, 7));
    assert_eq!(own_id().unwrap(), process::id());
    if test_skip::is_listed("sandbox") {
        return test_skip::skip("sandbox", "nothing withholds another path");
    }
    assert_eq!(can_read(&directory.join("src/lib.rs")).unwrap(), (false, 7));
}

#[sandboxed(reuse)]
async fn slowly(text: &str, fails: bool) -> anyhow::Result<String> {
    tokio::time::sleep(Duration::from_millis(1)).await;
    anyhow::ensure!(!fails, "it fails");
    Ok(tokio::spawn(std::future::ready(text.to_uppercase())).await?)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_async_function_awaits_in_the_child_and_many_tasks_may_call_it() {
    let mut tasks = tokio::task::JoinSet::new();
    for number in 0..100 {
        tasks.spawn(async move { (number, slowly(&format!("a{number}"), false).await) });
    }
    for (number, result) in tasks.join_all().await {
        assert_eq!(result.unwrap().unwrap(), format!("A{number}"));
    }
    assert_eq!(slowly("", true).await.unwrap().unwrap_err().to_string(), "it fails");
}

static GREETING: std::sync::OnceLock<String> = std::sync::OnceLock::new();

#[sandboxed(
    warm_up_with = |value| Ok(GREETING.set(value.get()?)?),
    spawner = || ipc_core::process::Spawner::default().warm_up_value("hello"),
)]
fn greeting() -> String {
    GREETING.wait().clone()
}

#[test]
fn a_warm_up_takes_a_value_from_the_spawner() {
    assert_eq!(greeting().unwrap(), "hello");
}

//! The protocols that most tests share, and the harness that runs a test over each transport.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{panic, thread};

use cpu_time::ThreadTime;
use ipc_core::process::Spawner;
use ipc_core::{Error, Protocol, Reply, Start, Transport, link_over};

/// Turns a hang into a failure. No test comes near it, even on a busy machine.
pub(crate) const GUARD: Duration = Duration::from_secs(60);

/// A timeout that is meant to pass.
pub(crate) const MOMENT: Duration = Duration::from_millis(10);

/// Bytes in a message that no socket buffer or lane can hold at once.
pub(crate) const OVERSIZE: usize = 1 << 20;

/// Processes, or threads in a build that has none.
pub(crate) fn spawner() -> Spawner {
    if cfg!(feature = "multi-process") { Spawner::default() } else { Spawner::unsandboxed() }
}

/// Calls that [`Job`] lets each side have in flight.
pub(crate) const JOB_SLOTS: u32 = 4;

/// The turn passes back and forth.
#[derive(Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Working = Worker), max_calls = JOB_SLOTS as usize)]
pub(crate) enum Job {
    #[step(Idle => Working)]
    Start(u32),
    #[call(Idle, reply = u32)]
    Estimate(u32),
    #[step(Working)]
    Item(u32),
    #[step(Working => Idle)]
    Done,
    #[call(Working, reply = u32, from = Host)]
    Status,
    #[notice(Working)]
    Cancel,
}

/// Steps one way, for ever.
#[derive(Protocol)]
pub(crate) enum Feed {
    #[step]
    Entry(u32, Vec<u8>),
    #[notice]
    Enough,
}

/// Calls both ways.
#[derive(Protocol)]
#[protocol(max_calls = 4096)]
pub(crate) enum Rpc {
    #[call(reply = u32)]
    Ask(u32),
    #[call(reply = u32, from = Server)]
    AskBack(u32),
}

/// Calls with payloads of any size.
#[derive(Protocol)]
pub(crate) enum Mirror {
    #[call(reply = Vec<u8>)]
    Reflect(Vec<u8>),
}

pub(crate) fn over_each_transport(test: fn(Transport)) {
    for transport in [Transport::Socket, Transport::SharedMemory] {
        eprintln!("over {transport:?}");
        let (running, ended) = channel::<()>();
        let runner = thread::spawn(move || {
            let _running = running;
            test(transport);
        });
        assert_eq!(ended.recv_timeout(GUARD), Err(RecvTimeoutError::Disconnected), "it hangs");
        runner.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
    }
}

pub(crate) fn one_thread() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

pub(crate) fn pair<E: Start>(transport: Transport) -> (E, E::Peer) {
    let (one, other) = link_over::<E>(transport).unwrap();
    (one.open().unwrap(), other.open().unwrap())
}

/// A link of [`Job`] on which the worker has the turn.
pub(crate) fn working(transport: Transport) -> (job::host::Working, job::worker::Working) {
    let (host, worker) = pair::<job::Host>(transport);
    let host = host.start(0).unwrap();
    let job::worker::InIdle::Start(_, worker) = worker.recv().unwrap() else { panic!("no start") };
    (host, worker)
}

pub(crate) fn next_ask(server: &mut rpc::Server) -> (u32, Reply<u32>) {
    let rpc::server::InOpen::Ask(number, reply) = server.recv().unwrap();
    (number, reply)
}

/// Answers each `Ask` with twice its number, until the link closes.
pub(crate) struct Doubler;

impl rpc::server::Handler for Doubler {
    fn ask(&mut self, number: u32) -> u32 {
        number * 2
    }
}

/// The numbers of all entries up to the link's close.
pub(crate) fn entries(mut server: feed::Server) -> Vec<u32> {
    let mut numbers = Vec::new();
    loop {
        match server.recv() {
            Ok(feed::server::InOpen::Entry(number, _)) => numbers.push(number),
            Err(Error::Closed) => return numbers,
            Err(error) => panic!("{error}"),
        }
    }
}

/// Sends entries of `size` bytes on a non-blocking link until it is full, and counts them.
pub(crate) fn fill(client: &feed::Client, first: u32, size: usize) -> u32 {
    let is_refused = |&number: &u32| match client.entry(number, vec![0; size]) {
        Ok(()) => false,
        Err(Error::Full) => true,
        Err(error) => panic!("{error}"),
    };
    (first..first + 100_000).find(is_refused).expect("the queue has no bound") - first
}

#[track_caller]
pub(crate) fn assert_counts_to(numbers: &[u32], end: u32) {
    assert_eq!(numbers, Vec::from_iter(0..end));
}

/// Checks that this thread sleeps, rather than spins, while `wait` lets the given time pass.
#[track_caller]
pub(crate) fn assert_sleeps(wait: impl FnOnce(Duration)) {
    const IDLE: Duration = Duration::from_millis(300);
    let started = ThreadTime::now();
    wait(IDLE);
    let spent = started.elapsed();
    assert!(spent < IDLE / 10, "it was on a processor for {spent:?} of {IDLE:?}");
}

/// The error of a result whose value need not be `Debug`.
#[track_caller]
pub(crate) fn failure<T, E: Into<Error>>(result: Result<T, E>) -> Error {
    result.err().expect("it succeeded").into()
}

/// Asserts that a result is an error of this shape.
macro_rules! assert_fails {
    ($result:expr, $($pattern:tt)+) => {
        match $crate::fixtures::failure($result) {
            ipc_core::Error::$($pattern)+ => {}
            other => panic!("expected {}, got {other:?}", stringify!($($pattern)+)),
        }
    };
}
pub(crate) use assert_fails;

//! Starts engines that may reach loopback, and looks at their processes from outside.

mod broker;
mod browser;
mod footprint;
mod server;
mod tap;

use std::io::Read;
use std::time::{Duration, Instant};
use std::{fs, thread};

pub(crate) use broker::{Broker, Page, bytes_of, subrequest};
pub(crate) use browser::*;
use engine::{Config, Engine, Events, NetSettings, Request, Response, WebUrl, Zone};
pub(crate) use footprint::*;
use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;
pub(crate) use server::{Reply, Server};
pub(crate) use tap::Tap;

/// How long anything may take before a test gives up. Only a failing test waits for it.
pub(crate) const GUARD: Duration = Duration::from_secs(20);

/// A timeout that a test means to run into.
pub(crate) const BRIEFLY: Duration = Duration::from_millis(300);

pub(crate) fn settings() -> NetSettings {
    let mut settings = NetSettings::default();
    settings.allow_private.push("127.0.0.0/30".parse().unwrap());
    settings
}

pub(crate) fn start_with(edit: impl FnOnce(&mut Config)) -> (Engine, Events) {
    let mut config = Config::default();
    config.net = settings();
    edit(&mut config);
    engine::start(config).unwrap()
}

pub(crate) fn engine_with(edit: impl FnOnce(&mut Config)) -> Engine {
    start_with(edit).0
}

pub(crate) fn engine() -> Engine {
    engine_with(|_| {})
}

pub(crate) fn zone(name: &str) -> Zone {
    name.parse().unwrap()
}

pub(crate) fn request(url: &WebUrl, edit: impl FnOnce(&mut Request)) -> Request {
    let mut request = Request::new(url.clone());
    // So that a test never sees the end of this for the event that it waits for.
    request.timeout = 2 * GUARD;
    edit(&mut request);
    request
}

pub(crate) fn get(url: &WebUrl) -> Request {
    request(url, |_| {})
}

pub(crate) fn get_in(zone: &Zone, url: &WebUrl) -> Request {
    request(url, |request| request.zone = zone.clone())
}

#[track_caller]
pub(crate) fn text(mut response: Response) -> String {
    let mut text = String::new();
    response.body.read_to_string(&mut text).unwrap();
    text
}

/// A response whose body stays open for as long as the sender is held, and its connection's port.
pub(crate) fn open_stream(
    engine: &Engine,
    server: &Server,
    request: Request,
) -> (Response, server::Sender, u16) {
    thread::scope(|scope| {
        let fetch = scope.spawn(|| engine.fetch(request));
        let held = server.next();
        let connection = held.seen.connection;
        let sender = held.stream();
        (fetch.join().unwrap().unwrap(), sender, connection)
    })
}

/// The `Cookie` header that a fetch in `zone` brings to `server`.
#[track_caller]
pub(crate) fn cookies_sent(engine: &Engine, zone: &Zone, server: &Server) -> String {
    engine.fetch(get_in(zone, &server.serve("/cookies", Reply::ok("")))).unwrap();
    server.last().header("cookie").unwrap_or_default().to_owned()
}

/// Bytes in which a shifted or repeated block shows.
pub(crate) fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(0..251).repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes
}

#[track_caller]
pub(crate) fn assert_says(error: impl ToString, words: &str) {
    let error = error.to_string();
    assert!(error.contains(words), "`{words}` is not in: {error}");
}

/// Polls for a state that no event announces.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < GUARD, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// `None` unless the service is running.
pub(crate) fn process_id(engine: &Engine, role: &str) -> Option<u32> {
    engine.processes().iter().find(|process| process.role == role)?.id
}

pub(crate) fn send_signal(id: u32, signal: Signal) {
    signal::kill(Pid::from_raw(id.cast_signed()), signal).unwrap();
}

/// Kills one of the engine's services, and returns once it is gone.
pub(crate) fn kill(engine: &Engine, role: &str) {
    let id = process_id(engine, role).unwrap();
    send_signal(id, Signal::SIGKILL);
    eventually("it is reaped", || (process_id(engine, role) != Some(id)).then_some(()));
}

/// What a process has open, or `None` if this user may not look into a sandboxed one.
pub(crate) fn descriptors(id: u32) -> Option<Vec<String>> {
    let Ok(entries) = fs::read_dir(format!("/proc/{id}/fd")) else {
        let reason = "this user may not list the descriptors of a sandboxed process";
        test_skip::skip("ptrace", reason);
        return None;
    };
    let targets = entries.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    Some(targets.map(|target| target.display().to_string()).collect())
}

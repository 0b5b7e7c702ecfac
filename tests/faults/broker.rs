//! System calls that fail or block under the broker.

use std::fs::{self, File};
use std::sync::mpsc;
use std::{env, thread};

use engine::{Point, Source};
use nix::libc;
use nix::sys::stat::Mode;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::*;

/// Makes every wait on an epoll fail with EIO, in this thread and those that it starts.
fn break_epoll() {
    let waits = [
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait,
        libc::SYS_epoll_pwait,
        libc::SYS_epoll_pwait2,
    ];
    let rules = waits.map(|call| (call, Vec::new())).into();
    let (allow, fail) = (SeccompAction::Allow, SeccompAction::Errno(libc::EIO as u32));
    let filter = SeccompFilter::new(rules, allow, fail, env::consts::ARCH.try_into().unwrap());
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

#[test]
fn a_loop_that_cannot_poll_gives_its_callers_the_reason() {
    let starter = thread::spawn(|| {
        break_epoll();
        start_with(|_| {})
    });
    let (engine, events) = starter.join().unwrap();
    assert!(matches!(events.last(), Some(engine::Event::ShutDown)));

    let reason = "the broker cannot wait on its links: Input/output error";
    assert_says(engine.render(Source::html(""), small()).wait().unwrap_err(), reason);
    assert_says(engine.fetch(get(&Server::start().url("/"))).unwrap_err(), reason);
    assert_says(engine.close_zone(&zone("a")).unwrap_err(), reason);
}

#[test]
fn a_local_page_that_blocks_in_open_holds_up_neither_other_pages_nor_the_shutdown() {
    let scratch = tempfile::tempdir().unwrap();
    let (site, other) = (scratch.path().join("site"), scratch.path().join("other.html"));
    fs::create_dir(&site).unwrap();
    fs::write(site.join("a.html"), html("red", "<a href=b.html></a>")).unwrap();
    fs::write(site.join("b.html"), html("blue", "")).unwrap();
    fs::write(&other, html("lime", "")).unwrap();
    let mut browser = Browser::start();
    let tab = browser.open(Source::File(site.join("a.html")));
    tab.click(Point { x: 5, y: 5 });
    browser.arrival(&tab);

    // Opening a FIFO blocks, as opening the directory would on a mount that does not answer.
    fs::remove_dir_all(&site).unwrap();
    nix::unistd::mkfifo(&site, Mode::S_IRWXU).unwrap();
    tab.reload();
    let (engine, (done, outcome)) = (browser.engine.clone(), mpsc::channel());
    thread::spawn(move || {
        let rendered = engine.render(Source::File(other), small()).wait();
        engine.shut_down();
        let _ = done.send(rendered);
    });
    let outcome = outcome.recv_timeout(GUARD);
    let _unblocks_the_open = File::options().read(true).write(true).open(&site).unwrap();
    assert_eq!(colour(&outcome.expect("the broker is blocked").unwrap().picture), LIME);
}

//! A renderer that keeps to the protocol, and takes all that it can.

use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use contracts::{
    Body, Fetching, FontStyle, Granting, Level, LoadError, PageState, Progress, Quotas, Report,
    Subrequest,
};
use engine::Event;
use engine::url::Url;
use ipc_core::Pending;
use ipc_core::capability::ring;

use crate::memory::post;
use crate::rogue::*;
use crate::stage::{SLACK, Stage, turn};
use crate::support::*;

/// Rounds of a flood before it is measured. By then it has sent 100 MiB of reports alone.
const ROUNDS: usize = 32;

/// How long a flood may take before its test gives up. It needs seconds of processor time, which a
/// busy machine gives slowly.
const FLOOD_GUARD: Duration = GUARD.saturating_mul(6);

/// Descriptors that a process may hold for one busy renderer: three for each fetch, and its links.
const BUSY: usize = 3 * Fetching::LIMIT + 32;

pub(crate) fn flood(rogue: &Rogue) {
    fn burst<T>(call: impl Fn() -> Pending<T>) {
        let calls = Vec::from_iter((0..64).map(|_| call()));
        // The other half is cancelled.
        calls.into_iter().step_by(2).for_each(|call| drop(answer(call)));
    }
    let Rogue { broker, grants, url } = rogue;
    let (loader, cookies, storage) =
        (open(grants.loader()), open(grants.cookies()), open(grants.storage()));
    let (fonts, scene) = (open(grants.fonts()), open(grants.compositor()));
    let (text, mut signal) = ("x".repeat(50 << 10), None);
    for round in 0.. {
        for slot in 0..64 {
            broker.report(Report::Console(Level::Info, text.as_str().into())).unwrap();
            broker.open_window(url.clone()).unwrap();
            broker.painted(PageState::new(Progress::Loading)).unwrap();
            scene.put(slot, dot()).unwrap();
        }
        burst(|| scene.commit(vec![(0, CORNER)]));
        burst(|| rogue.load(&loader, "file:///"));
        burst(|| cookies.write("/".into(), format!("flood{round}=1").into()));
        burst(|| storage.set("flood".into(), round.to_string()));
        burst(|| fonts.find(SERIF, FontStyle::default()));
        signal = signal.or_else(|| (round == ROUNDS).then(|| rogue.load(&loader, "/held")));
    }
}

#[test]
fn a_flood_on_every_link_neither_starves_another_tab_nor_piles_up() {
    let mut stage = Stage::set();
    let tab = stage.begin("flood");
    let _held = stage.server.next_within(FLOOD_GUARD);
    assert_eq!(stage.grown(BUSY, SLACK), [""; 0]);
    stage.assert_the_bystander_paints();
    stage.survives("behave");
    let id = tab.id();
    tab.close();
    loop {
        match stage.browser.next(Some(id)) {
            Event::TabClosed { .. } => break stage.assert_unharmed(),
            event => assert!(!matches!(event, Event::TabCrashed { .. }), "{event:?}"),
        }
    }
}

/// It waits for no answer, and each of the broker's reads brings several reports.
pub(crate) fn chatter(rogue: &Rogue) {
    let (loader, kib) = (open(rogue.grants.loader()), "x".repeat(1 << 10));
    for _ in 0..2 * SLACK {
        rogue.broker.report(Report::Console(Level::Info, kib.as_str().into())).unwrap();
    }
    let _signal = rogue.load(&loader, "/held");
    freeze();
}

#[test]
fn small_steps_without_a_pause_do_not_pile_up() {
    let mut stage = Stage::set();
    let tab = stage.begin("chatter");
    let held = stage.server.next_within(FLOOD_GUARD);
    assert_eq!(stage.grown(BUSY, SLACK), [""; 0]);
    drop((held, tab));
    stage.assert_unharmed();
}

pub(crate) fn ask_and_never_read(rogue: &Rogue) {
    let grants = &rogue.grants;
    let [small, large, signal] = [(); 3].map(|()| open(grants.loader()));
    let storage = open(grants.storage());
    answer(storage.set("large".into(), "x".repeat(Quotas::MAX_VALUE / 4))).unwrap();
    let _unread = (
        storage.get("large".into()),
        [(); Fetching::LIMIT].map(|()| rogue.load(&small, "/small")),
        [(); Fetching::LIMIT / 2].map(|()| rogue.load(&large, "/large")),
        [(); 64].map(|()| grants.decode(crate::decoders::encoded("rogue.short"))),
        rogue.load(&signal, "/held"),
    );
    freeze();
}

#[test]
fn a_renderer_that_never_reads_holds_up_nobody_and_is_killed() {
    let mut stage = Stage::with(|config| config.bounds.hang = Duration::from_secs(3));
    stage.serve("/small", Reply::ok(pattern(60 << 10)));
    stage.serve("/large", Reply::ok(pattern(8 << 20)));
    let tab = stage.begin("deaf");
    let _held = stage.server.next();
    tab.stop();
    stage.survives("behave");
    // Of the 128 MiB that it asked for, only the windows are filled.
    assert_eq!(stage.grown(2 * BUSY, 3 * SLACK), [""; 0]);
    assert_says(stage.end_of(tab), "hung for 3s");
    stage.serve("/large", Reply::ok(""));
    stage.assert_unharmed();
}

pub(crate) fn leave_descriptors_unread(rogue: &Rogue) {
    let [loader, signal] = [(); 2].map(|()| open(rogue.grants.loader()));
    // Each answer brings a ring, of two descriptors.
    let _unread = [(); Fetching::LIMIT].map(|()| rogue.load(&loader, "/streamed"));
    let _signal = rogue.load(&signal, "/held");
    freeze();
}

#[test]
fn a_renderer_that_reads_nothing_has_few_descriptors_in_flight() {
    let mut stage = Stage::set();
    stage.serve("/streamed", Reply::ok(pattern(100 << 10)));
    let tab = stage.begin("unread");
    let held = stage.server.next();
    let (renderer, net) = (
        stage.browser.renderer(&tab).id.unwrap(),
        process_id(&stage.browser.engine, "net").unwrap(),
    );
    if descriptors(net).is_none() {
        return;
    }
    eventually("net has an answer for each", || {
        let rings = descriptors(net)?.into_iter().filter(|it| it.contains("memfd")).count();
        let waiting = Fetching::LIMIT - Granting::UNREAD / 2;
        (rings >= waiting && unread_descriptors(renderer) > 0).then_some(())
    });
    assert!(unread_descriptors(renderer) <= Granting::UNREAD);
    drop((held, tab));
    stage.assert_unharmed();
}

/// The page's budget, and the bytes of a body that comes by ring.
const BUDGET: u64 = 1 << 20;
const STREAMED: u64 = 128 << 10;

pub(crate) fn download_without_end(rogue: &Rogue) {
    let mut total = 0;
    for path in ["/small", "/large"].into_iter().cycle().take(Granting::PER_KIND.into()) {
        let loader = open(rogue.grants.loader());
        let refusal = loop {
            total += match answer(rogue.load(&loader, path)).map(body) {
                Ok(Body::Stream(end)) => {
                    let mut bytes = Vec::new();
                    let _ = end.open().unwrap().read_to_end(&mut bytes);
                    bytes.len() as u64
                }
                Ok(inline) => bytes_of(inline).len() as u64,
                Err(refusal) => break refusal,
            };
            assert!(total < 4 * (BUDGET + STREAMED), "it got {total} bytes");
        };
        assert_eq!(refusal, LoadError::OverBudget);
        assert!(total > BUDGET, "an honest page would have been cut short");
    }
}

#[test]
fn net_holds_a_renderer_that_ignores_its_download_budget() {
    let mut stage = Stage::with(|config| config.bounds.download = BUDGET);
    stage.serve("/small", Reply::ok(pattern(60 << 10)));
    stage.serve("/large", Reply::ok(pattern(STREAMED as usize)));
    stage.survives("download");
    stage.assert_unharmed();
}

/// A renderer can make no ring, so this process plays one that has got hold of some.
#[test]
fn an_upload_to_a_server_that_reads_nothing_ends_with_its_fetch() {
    let (_turn, broker, server) = (turn(), Broker::start(), Server::start());
    let (page, deaf) = (broker.page(&server), TcpListener::bind("127.0.0.1:0").unwrap());
    let url: Url = format!("http://{}/", deaf.local_addr().unwrap()).parse().unwrap();
    page.cookies();
    let before = Footprint::of(broker.net_id());
    for _ in 0..3 {
        let (writer, end) = ring::pair().unwrap();
        let _call = page.loader.load(post(Subrequest::embed(url.clone()), end));
        let mut writer = writer.open().unwrap();
        // Past the window, net has certainly begun. It stalls when the socket is full.
        writer.write_all(&[0; 300 << 10]).unwrap();
        writer.set_stall_timeout(Some(BRIEFLY));
        io::copy(&mut io::repeat(0), &mut writer).unwrap_err();
    }
    eventually("net lets go", || {
        Footprint::of(broker.net_id()).is_within(before, SLACK).then_some(())
    });
}

#[test]
fn a_scripts_deadline_counts_from_when_it_is_given() {
    Stage::set().survives("late-script");
}

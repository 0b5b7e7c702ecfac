//! 50,000 navigations over 100 tabs, among kills.
//!
//! Services are killed in the first rounds alone, since a restart would hide what one had leaked.

use std::collections::{BTreeMap, HashMap};
use std::thread;
use std::time::{Duration, Instant};

use engine::{Event, Progress, Tab, WebUrl};
use fastrand::Rng;

use crate::support::*;
use crate::{ALLOCATOR, Verdicts};

const TABS: usize = 100;

/// In each, every tab navigates once.
const ROUNDS: usize = 500;

/// Rounds before memory is judged, since a new net's heap and the tabs' histories take some 30 and
/// 50 rounds to fill.
const WARM_UP: usize = 65;

/// Rounds that have no kills, and end in a measurement. Each after the warm-up is held to the
/// memory at its end, and to the descriptors of the first.
const MEASURED: [usize; 11] = [5, WARM_UP, 100, 150, 200, 250, 300, 350, 400, 450, ROUNDS];

/// The last round in which a service is killed.
const LAST_RESTART: usize = 30;

/// Tabs that are closed and opened anew in each round.
const TURNOVER: usize = 5;

const SERVICES: [&str; 6] = ["net", "vault", "storage", "font", "gpu", "zygote"];

/// The least time between two kills of services, so that none is restarted over 5 times in a
/// minute.
const RESPITE: Duration = Duration::from_millis(2200);

/// Loads that a tab may need in one round, since each of two kills can spoil one.
const TRIES: usize = 3;

/// KiB by which a process may grow. A leak of 80 bytes for each navigation exceeds it.
const SLACK: u64 = 3 << 10;

/// KiB by which the broker's live allocations may grow. A leak of about 12 bytes for each
/// navigation exceeds it.
const HEAP_SLACK: usize = 500;

/// It turns lime once it has used every service.
const PAGE: &str = "<link rel=stylesheet href=style><body><h1>Soak</h1><img src=image><script>
    localStorage.setItem('last', location.search);
    document.cookie = `last=${location.search}; Max-Age=3600`;
    fetch('colour').then(it => it.text()).then(it => document.body.style.background = it);
</script>";

pub(crate) const IMAGE: &str = "<svg xmlns='http://www.w3.org/2000/svg' width='32' height='32'>
    <circle cx='16' cy='16' r='16'/></svg>";

struct Soak {
    tabs: Vec<Tab>,
    browser: Browser,
    servers: Vec<Server>,
    random: Rng,
    kills: BTreeMap<&'static str, usize>,
    repeats: usize,
    failures: Vec<String>,
}

pub(crate) fn run(verdicts: &mut Verdicts) {
    let profile = tempfile::tempdir().unwrap();
    let browser = Browser::with(|config| {
        config.profile = Some(profile.path().to_owned());
        // Every round kills a renderer, and there are few origins.
        config.bounds.crashes = usize::MAX;
    });
    let servers = [Server::start, Server::on_another_site].repeat(2).into_iter().map(|start| {
        let server = start();
        server.page("/", "red", PAGE);
        server.serve("/style", Reply::ok("h1{color:navy}").with("content-type", "text/css"));
        server.serve("/image", Reply::ok(IMAGE).with("content-type", "image/svg+xml"));
        server.serve("/colour", Reply::ok("lime"));
        server
    });
    let mut soak = Soak {
        tabs: Vec::new(),
        browser,
        servers: servers.collect(),
        random: Rng::with_seed(1),
        kills: BTreeMap::new(),
        repeats: 0,
        failures: Vec::new(),
    };
    soak.tabs = Vec::from_iter((0..TABS).map(|index| soak.open(index)));

    let (started, mut services) = (Instant::now(), SERVICES.into_iter().cycle());
    let (mut last_kill, mut measurements) = (started, Vec::new());
    let mut heap = Vec::new();
    for round in 1..=ROUNDS {
        let is_measured = MEASURED.contains(&round);
        let mut victims = if is_measured { Vec::new() } else { vec!["renderer", "decoder"] };
        if !is_measured && round <= LAST_RESTART && last_kill.elapsed() > RESPITE {
            victims.extend(services.next());
        }
        soak.round(round, &victims, &mut last_kill);
        if is_measured {
            measurements.push(soak.measure());
            heap.push(ALLOCATOR.allocated() >> 10);
        }
    }

    let (time, Soak { kills, repeats, failures, .. }) = (started.elapsed(), &soak);
    verdicts.record(
        failures.is_empty(),
        format_args!(
            "{} navigations over {TABS} tabs in {time:.0?}; {repeats} repeated after kills of \
             {kills:?}; failures: {failures:?}",
            TABS * ROUNDS
        ),
    );
    for role in ["broker"].into_iter().chain(SERVICES) {
        let all: [_; MEASURED.len()] = std::array::from_fn(|index| measurements[index][role]);
        let [first, warm, later @ ..] = all;
        let (memory, descriptors) = (all.map(|it| it.memory), all.map(|it| it.descriptors));
        verdicts.record(
            later.iter().all(|it| it.is_within(Footprint { memory: warm.memory, ..first }, SLACK)),
            format_args!(
                "{role:8} after rounds {MEASURED:?}: {memory:?} KiB, {descriptors:?} open"
            ),
        );
    }
    let [_, warm, later @ ..] = &heap[..] else { unreachable!("each measured round has run") };
    verdicts.record(
        later.iter().all(|&later| later <= warm + HEAP_SLACK),
        format_args!("the broker's live allocations after the same rounds: {heap:?} KiB"),
    );
    let zombies = children(std::process::id()).into_iter().filter(|&id| !is_alive(id)).count();
    soak.browser.engine.shut_down();
    let left = children(std::process::id()).len();
    verdicts.record(zombies + left == 0, format_args!("{zombies} zombies, {left} processes left"));
}

impl Soak {
    /// Every other tab has a throwaway zone.
    fn open(&self, index: usize) -> Tab {
        let named = small().zone(zone(["work", "home"][index / 2 % 2]));
        self.browser.engine.open_tab(if index.is_multiple_of(2) { named } else { small() })
    }

    fn round(&mut self, round: usize, victims: &[&'static str], last_kill: &mut Instant) {
        for _ in 0..TURNOVER {
            let index = self.random.usize(..TABS);
            self.tabs[index] = self.open(index);
        }
        let mut loading = HashMap::new();
        for (index, tab) in self.tabs.iter().enumerate() {
            let url: WebUrl = self.random.choice(&self.servers).unwrap().url(&format!("/?{round}"));
            tab.navigate(url.clone());
            loading.insert(tab.id(), (index, url, 1, false));
        }
        let mut moment = Some(self.random.usize(TABS / 4..TABS));
        while !loading.is_empty() {
            if moment.take_if(|moment| loading.len() <= *moment).is_some() {
                victims.iter().for_each(|role| self.kill(role, last_kill));
            }
            let event = self.browser.events.next_timeout(4 * GUARD).expect("a tab is stuck");
            let Some((id, (index, url, tries, has_committed))) =
                event.tab().and_then(|id| Some((id, loading.get_mut(&id)?)))
            else {
                continue;
            };
            let failure = match event {
                Event::NavigationCommitted { .. } => {
                    *has_committed = true;
                    continue;
                }
                Event::FrameReady { frame, .. }
                    if *has_committed && frame.page.progress != Progress::Loading =>
                {
                    (colour(&frame.picture) != LIME).then(|| "the page is unfinished".to_owned())
                }
                Event::NavigationFailed { error, .. } => Some(error.to_string()),
                Event::PageFailed { error, .. } | Event::TabCrashed { error, .. }
                    if *has_committed =>
                {
                    Some(error.to_string())
                }
                _ => continue,
            };
            if failure.is_some() && !victims.is_empty() && *tries < TRIES {
                (*tries, *has_committed, self.repeats) = (*tries + 1, false, self.repeats + 1);
                self.tabs[*index].navigate(url.clone());
            } else {
                self.failures.extend(failure);
                loading.remove(&id);
            }
        }
        self.servers.iter().for_each(|server| drop(server.take_seen()));
    }

    fn kill(&mut self, role: &'static str, last_kill: &mut Instant) {
        let mut processes = self.browser.engine.processes();
        processes.retain(|process| process.role == role);
        if let Some(victim) = self.random.choice(processes) {
            victim.kill();
            *self.kills.entry(role).or_default() += 1;
            if SERVICES.contains(&role) {
                *last_kill = Instant::now();
            }
        }
    }

    /// Connections that are kept for reuse come and go, so they are not counted.
    fn measure(&self) -> BTreeMap<&'static str, Footprint> {
        thread::sleep(Duration::from_secs(2));
        let kept: usize = self.servers.iter().map(Server::open_connections).sum();
        let mut all = footprints(&self.browser.engine);
        for role in ["broker", "net"] {
            all.entry(role).and_modify(|it| it.descriptors = it.descriptors.saturating_sub(kept));
        }
        all
    }
}

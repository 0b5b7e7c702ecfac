//! An engine with one honest tab, and the checks that nothing but a rogue's own tab suffers.

use std::collections::BTreeMap;

use engine::{Config, Error, Event, Source, Tab, WebUrl};
use parking_lot::{Mutex, MutexGuard};

use crate::rogue::DONE;
use crate::support::*;

/// KiB by which a process may grow, since its allocator keeps some of what is freed.
pub(crate) const SLACK: u64 = 16 << 10;

/// The tests take turns, since this process is the broker and its descriptors are counted.
pub(crate) fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock()
}

pub(crate) struct Stage {
    bystander: Tab,
    pub browser: Browser,
    pub server: Server,
    height: u32,
    services: Vec<Option<u32>>,
    before: BTreeMap<&'static str, Footprint>,
    _turn: MutexGuard<'static, ()>,
}

impl Stage {
    pub(crate) fn set() -> Self {
        Self::with(|_| {})
    }

    pub(crate) fn with(edit: impl FnOnce(&mut Config)) -> Self {
        let (_turn, server) = (turn(), Server::start());
        let mut browser = Browser::with(|config| {
            config.bounds.crashes = usize::MAX;
            edit(config);
        });
        let bystander = browser.open(Source::html(html("blue", "")));
        let mut stage = Self {
            bystander,
            browser,
            server,
            height: 0,
            services: Vec::new(),
            before: BTreeMap::new(),
            _turn,
        };
        stage.survives("behave");
        stage.services = stage.service_ids();
        stage.before = footprints(&stage.browser.engine);
        if stage.before["net"].descriptors == 0 {
            descriptors(process_id(&stage.browser.engine, "net").unwrap());
        }
        stage
    }

    /// Net keeps no connection for reuse, which would count as a descriptor.
    pub(crate) fn serve(&self, path: &str, reply: Reply) -> WebUrl {
        self.server.serve(path, reply.with("connection", "close"))
    }

    pub(crate) fn begin(&mut self, act: &str) -> Tab {
        self.visit(self.serve(&format!("/rogue.{act}"), Reply::ok("")))
    }

    /// The zone has a name, since the end of a throwaway one would sweep up what had leaked.
    pub(crate) fn visit(&mut self, source: impl Into<Source>) -> Tab {
        let tab = self.browser.engine.open_tab(small().zone(zone("shared")));
        tab.navigate(source);
        self.browser.commit(&tab);
        tab
    }

    /// Why the tab lost its page. The other tab still paints.
    #[track_caller]
    pub(crate) fn end_of(&mut self, tab: Tab) -> Error {
        let error = self.browser.find(&tab, |event| match event {
            Event::TabCrashed { error, .. } | Event::PageFailed { error, .. } => Ok(error),
            other => Err(other.into()),
        });
        self.assert_the_bystander_paints();
        error
    }

    #[track_caller]
    pub(crate) fn play(&mut self, act: &str) -> Error {
        let tab = self.begin(act);
        self.end_of(tab)
    }

    /// For an act that gets nowhere, and says so itself.
    #[track_caller]
    pub(crate) fn survives(&mut self, act: &str) {
        assert_says(self.play(act), DONE);
    }

    #[track_caller]
    pub(crate) fn assert_the_bystander_paints(&mut self) {
        self.height += 1;
        assert_eq!(self.browser.repaint(&self.bystander, self.height), BLUE);
    }

    /// The processes that have grown by more than this many descriptors and KiB.
    pub(crate) fn grown(&self, descriptors: usize, memory: u64) -> Vec<String> {
        let now = footprints(&self.browser.engine).into_iter();
        let grown = now.filter(|(role, now)| {
            let descriptors = self.before[role].descriptors + descriptors;
            !now.is_within(Footprint { descriptors, ..self.before[role] }, memory)
        });
        grown.map(|(role, now)| format!("{role}: {:?} to {now:?}", self.before[role])).collect()
    }

    /// The same services still serve, and they and the broker hold no more than they did.
    #[track_caller]
    pub(crate) fn assert_unharmed(&mut self) {
        self.survives("behave");
        assert_eq!(self.service_ids(), self.services);
        self.assert_level();
    }

    #[track_caller]
    pub(crate) fn assert_level(&self) {
        let started = std::time::Instant::now();
        eventually("all is as it was", || {
            let grown = self.grown(0, SLACK);
            assert!(grown.is_empty() || started.elapsed() < GUARD / 2, "{grown:?}");
            let is_reaped = children(std::process::id()).len() == self.services.len();
            (grown.is_empty() && is_reaped).then_some(())
        });
    }

    /// The bystander's renderer is among them.
    fn service_ids(&self) -> Vec<Option<u32>> {
        self.browser.engine.processes().iter().map(|process| process.id).collect()
    }
}

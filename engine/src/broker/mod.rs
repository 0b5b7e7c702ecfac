//! The broker's loop. It carries out what the [`core`] decides, and never blocks on a child.

mod core;
mod errands;
mod grants;
mod mailbox;
mod navigation;
mod page;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use contracts::Zone;
use futures_channel::oneshot;
use ipc_core::LinkSet;
use ipc_core::process::{Child, Exit};

pub(crate) use self::core::Command;
use self::core::{Action, Core, DocumentId, News, Order};
use self::errands::Errands;
pub(crate) use self::mailbox::Mailbox;
use self::navigation::Navigation;
use self::page::{Page, Part};
use crate::events::Emitter;
use crate::services::{Announce, DRAIN, Kind, Services};
use crate::{Bounds, Config, Error, Event, PageOptions, Rendered, Source, TabId};

type Answer<T> = oneshot::Sender<Result<T, Error>>;

#[derive(Clone, Copy)]
enum Key {
    Mail,
    ServiceEnded(Kind),
    Response(DocumentId),
    Page(DocumentId, Part),
    /// A link whose only news is its answers, which have keys of their own.
    Quiet,
}

pub(crate) struct Broker {
    core: Core,
    io: Io,
    navigations: HashMap<DocumentId, Navigation>,
    pages: HashMap<DocumentId, Page>,
    renders: HashMap<TabId, Answer<Rendered>>,
    /// The latest of each service.
    services: BTreeMap<Kind, Child>,
    /// When the services are next pinged. `None` while they are, and before there are any.
    checkup: Option<Instant>,
    /// Renderers and decoders that have been killed, and may not be gone yet.
    dying: Vec<Child>,
    is_running: bool,
    /// Last, so that it tells of the shutdown when all else is gone.
    events: Emitter,
}

/// What a document's part of the loop works with.
struct Io {
    set: LinkSet<Key>,
    errands: Errands,
    bounds: Bounds,
}

impl Broker {
    pub(crate) fn new(config: Config, events: Emitter) -> Result<Self, Error> {
        let (bounds, set) = (config.bounds, LinkSet::new()?);
        let mailbox = Mailbox::new(bounds.queue, set.waker(Key::Mail));
        let announcements = mailbox.clone();
        let announce = Announce(Box::new(move |kind, child| {
            announcements.post(move |broker| broker.supervise(kind, child));
        }));
        let errands = Errands::new(Services::new(config, announce)?.into(), mailbox);
        let (navigations, pages, renders, services, checkup, dying) = Default::default();
        let (core, io) = (Core::new(bounds, Instant::now()), Io { set, errands, bounds });
        Ok(Self {
            core,
            io,
            navigations,
            pages,
            renders,
            services,
            checkup,
            dying,
            is_running: true,
            events,
        })
    }

    pub(crate) fn handles(&self) -> (Mailbox, Arc<Services>) {
        (self.io.errands.mailbox.clone(), self.io.errands.services.clone())
    }

    pub(crate) fn run(mut self) {
        while self.is_running {
            let deadline = self.core.next_deadline().into_iter().chain(self.checkup).min();
            let timeout = deadline.map_or(Duration::MAX, |deadline| {
                deadline.saturating_duration_since(Instant::now())
            });
            let Ok(key) = self.io.set.wait_timeout(timeout) else { break };
            let now = Instant::now();
            if self.checkup.take_if(|&mut time| time <= now).is_some() {
                self.check_services();
            }
            self.core.advance(now);
            self.act();
            key.into_iter().for_each(|key| self.attend(key));
            self.act();
        }
        self.core.close_all();
        self.act();
    }

    pub(crate) fn stop(&mut self) {
        self.is_running = false;
    }

    pub(crate) fn open_tab(&mut self, id: TabId, options: PageOptions) {
        self.core.open_tab(id, options);
    }

    pub(crate) fn command(&mut self, id: TabId, command: Command) {
        self.core.command(id, command);
    }

    pub(crate) fn render(
        &mut self,
        id: TabId,
        options: PageOptions,
        source: Source,
        answer: Answer<Rendered>,
    ) {
        self.renders.insert(id, answer);
        self.core.render(id, options, source);
    }

    pub(crate) fn close_zone(&mut self, zone: Zone, answer: Answer<()>) {
        self.core.close_zone(&zone);
        self.act();
        self.forget(zone, Some(answer));
    }

    pub(crate) fn children(&self) -> Vec<(Option<TabId>, Child)> {
        let of_pages = self
            .pages
            .iter()
            .flat_map(|(id, page)| page.children().map(|child| (Some(id.tab), child.clone())));
        self.services.values().map(|child| (None, child.clone())).chain(of_pages).collect()
    }

    fn attend(&mut self, key: Key) {
        match key {
            Key::Mail => {
                for letter in self.io.errands.mailbox.take() {
                    letter(self);
                    self.act();
                }
            }
            // Net is bound to the vault, so one errand at a time restarts either.
            Key::ServiceEnded(Kind::Vault) => self.io.errands.start(Kind::Net),
            Key::ServiceEnded(kind) => self.io.errands.start(kind),
            Key::Response(id) => self.take_response(id),
            Key::Page(id, part) => self.with_page(id, |page, io| page.attend(part, io)),
            Key::Quiet => {}
        }
    }

    fn act(&mut self) {
        while let Some(action) = self.core.next_action() {
            match action {
                Action::Emit(event) => self.events.emit(event),
                Action::Finish(id, outcome) => {
                    if let Some(answer) = self.renders.remove(&id) {
                        drop(answer.send(outcome.map(|rendered| *rendered)));
                    }
                }
                Action::Forget(zone) => self.forget(zone, None),
                Action::Document(id, order) => self.carry_out(id, order),
            }
        }
    }

    fn carry_out(&mut self, id: DocumentId, order: Order) {
        match order {
            Order::Fetch(fetch) => self.fetch(id, *fetch),
            Order::Spawn => self.spawn(id),
            Order::Load(view) => self.load(id, view),
            Order::Input(input) => self.with_page(id, |page, io| page.input(input, io)),
            Order::Ping => self.with_page(id, Page::ping),
            Order::Stop => self.with_page(id, |page, _| page.stop()),
            Order::Stay => self.with_page(id, |page, _| page.stay()),
            Order::Compose(size) => self.with_page(id, |page, io| page.compose(size, io)),
            Order::Discard => {
                self.navigations.remove(&id);
                let page = self.pages.remove(&id);
                page.iter().flat_map(Page::children).for_each(|child| self.bury(child.clone()));
            }
        }
    }

    fn with_page(
        &mut self,
        id: DocumentId,
        act: impl FnOnce(&mut Page, &mut Io) -> Result<Option<News>, Error>,
    ) {
        let Some(page) = self.pages.get_mut(&id) else { return };
        let news = act(page, &mut self.io).unwrap_or_else(|error| page.blame(error));
        news.into_iter().for_each(|news| self.core.hear(id, news));
    }

    fn bury(&mut self, child: Child) {
        child.kill();
        self.dying.retain(|child| child.try_wait().is_none());
        self.dying.push(child);
    }

    fn supervise(&mut self, kind: Kind, child: Child) {
        if self.services.is_empty() {
            self.plan_checkup();
        }
        self.io.set.watch(Key::ServiceEnded(kind), &child);
        if let Some(before) = self.services.insert(kind, child) {
            let exit = before.try_wait().unwrap_or(Exit::Unknown);
            self.events.emit(Event::ServiceRestarted { role: before.name(), exit });
        }
    }

    fn plan_checkup(&mut self) {
        self.checkup = Instant::now().checked_add(self.io.bounds.hang);
    }

    fn check_services(&mut self) {
        // A service answers for every tab, so it gets longer than a renderer.
        let patience = self.io.bounds.hang.saturating_mul(2);
        let check = move |services: &Services| {
            services.kill_the_hung(patience);
            Ok(())
        };
        self.io.errands.run(None, check, |broker, _| broker.plan_checkup());
    }

    /// Each service hears of it after every link that it was handed for the zone.
    fn forget(&mut self, zone: Zone, answer: Option<Answer<()>>) {
        let errands = &mut self.io.errands;
        if errands.has_run(Kind::Storage) {
            let zone = zone.clone();
            errands.run(Kind::Storage, |services| services.close_in_storage(zone), |_, _| {});
        }
        errands.run(
            Kind::Net,
            |services| services.close_in_net(zone),
            |_, outcome| drop(answer.map(|answer| answer.send(outcome))),
        );
    }
}

/// Also after a panic, no process is left and nobody waits for ever.
impl Drop for Broker {
    fn drop(&mut self) {
        let (mailbox, services) = self.handles();
        services.close();
        // An errand that waits for a hung service ends with that service.
        for (&kind, child) in &self.services {
            child.shutdown(if kind == Kind::Zygote { Duration::ZERO } else { DRAIN });
        }
        self.io.errands.finish();
        // These hold the children that the last errands spawned.
        mailbox.take().into_iter().for_each(|letter| letter(self));
        mailbox.close();
        self.io.errands.finish();
        services.shut_down();
        self.dying.iter().for_each(|child| drop(child.wait()));
    }
}

//! The broker's loop. It carries out what the [`planner`] decides, and never blocks on a child.

mod decodes;
mod frames;
mod grants;
mod mailbox;
mod navigation;
mod page;
mod planner;
mod workers;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use contracts::Zone;
use futures_channel::oneshot;
use ipc_core::LinkSet;
use ipc_core::process::{Child, Exit};

pub(crate) use self::mailbox::Mailbox;
use self::navigation::Navigation;
use self::page::{Page, PageKey};
pub(crate) use self::planner::Command;
use self::planner::{Action, DocumentAction, DocumentId, Planner, Update};
use self::workers::Workers;
use crate::events::Emitter;
use crate::render::Finished;
use crate::services::{DRAIN, OnStart, ServiceKind, Services};
use crate::{Bounds, Config, Error, Event, PageOptions, Source, TabId};

type Answer<T> = oneshot::Sender<Result<T, Error>>;

#[derive(Clone, Copy)]
enum Key {
    Mail,
    ServiceEnded(ServiceKind),
    Response(DocumentId),
    Page(DocumentId, PageKey),
    /// A link that carries only replies. Each pending call is watched under a key of its own.
    Quiet,
}

pub(crate) struct Broker {
    planner: Planner,
    io: Io,
    navigations: HashMap<DocumentId, Navigation>,
    pages: HashMap<DocumentId, Page>,
    renders: HashMap<TabId, Answer<Finished>>,
    /// The most recent process of each service.
    services: BTreeMap<ServiceKind, Child>,
    /// When the services are next pinged. `None` during a round of pings, and before any service
    /// has started.
    next_ping: Option<Instant>,
    /// Renderers and decoders that have been killed, and may not be gone yet.
    dying: Vec<Child>,
    is_running: bool,
    /// The last field, so that it is dropped last: dropping it emits `Event::ShutDown`.
    events: Emitter,
}

/// The parts of the loop that the code for one document needs.
struct Io {
    set: LinkSet<Key>,
    workers: Workers,
    bounds: Bounds,
}

impl Broker {
    pub(crate) fn new(config: Config, events: Emitter) -> Result<Self, Error> {
        let (bounds, set) = (config.bounds, LinkSet::new()?);
        let mailbox = Mailbox::new(bounds.queue, set.waker(Key::Mail));
        let to_loop = mailbox.clone();
        let on_start = OnStart(Box::new(move |kind, child| {
            to_loop.post(move |broker| broker.supervise(kind, child));
        }));
        let workers = Workers::new(Services::new(config, on_start)?.into(), mailbox);
        let (planner, io) = (Planner::new(bounds, Instant::now()), Io { set, workers, bounds });
        Ok(Self {
            planner,
            io,
            navigations: HashMap::new(),
            pages: HashMap::new(),
            renders: HashMap::new(),
            services: BTreeMap::new(),
            next_ping: None,
            dying: Vec::new(),
            is_running: true,
            events,
        })
    }

    pub(crate) fn handles(&self) -> (Mailbox, Arc<Services>) {
        (self.io.workers.mailbox.clone(), self.io.workers.services.clone())
    }

    pub(crate) fn run(mut self) {
        while self.is_running {
            let deadline = self.planner.next_deadline().into_iter().chain(self.next_ping).min();
            let timeout = deadline.map_or(Duration::MAX, |deadline| {
                deadline.saturating_duration_since(Instant::now())
            });
            let key = match self.io.set.wait_timeout(timeout) {
                Ok(key) => key,
                Err(error) => {
                    tracing::error!(%error, "the broker cannot wait on its links, and shuts down");
                    self.io.workers.services.record_poll_error(error);
                    break;
                }
            };
            let now = Instant::now();
            if self.next_ping.take_if(|&mut time| time <= now).is_some() {
                self.ping_services();
            }
            self.planner.advance(now);
            self.act();
            if let Some(key) = key {
                self.handle(key);
            }
            self.act();
        }
        self.planner.close_all();
        self.act();
    }

    pub(crate) fn stop(&mut self) {
        self.is_running = false;
    }

    pub(crate) fn open_tab(&mut self, id: TabId, options: PageOptions) {
        self.planner.open_tab(id, options);
    }

    pub(crate) fn command(&mut self, id: TabId, command: Command) {
        self.planner.command(id, command);
    }

    pub(crate) fn render(
        &mut self,
        id: TabId,
        options: PageOptions,
        source: Source,
        answer: Answer<Finished>,
    ) {
        self.renders.insert(id, answer);
        self.planner.render(id, options, source);
    }

    pub(crate) fn close_zone(&mut self, zone: Zone, answer: Answer<()>) {
        self.planner.close_zone(&zone);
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

    fn handle(&mut self, key: Key) {
        match key {
            Key::Mail => {
                for task in self.io.workers.mailbox.take() {
                    task(self);
                    self.act();
                }
            }
            // Net is bound to the vault, so one worker restarts either.
            Key::ServiceEnded(ServiceKind::Vault) => self.io.workers.start(ServiceKind::Net),
            Key::ServiceEnded(kind) => self.io.workers.start(kind),
            Key::Response(id) => self.take_response(id),
            Key::Page(id, part) => self.with_page(id, |page, io| page.handle(part, io)),
            Key::Quiet => {}
        }
    }

    fn act(&mut self) {
        while let Some(action) = self.planner.next_action() {
            match action {
                Action::Emit(event) => self.events.emit(event),
                Action::Finish(id, outcome) => {
                    if let Some(answer) = self.renders.remove(&id) {
                        drop(answer.send(outcome.map(|finished| *finished)));
                    }
                }
                Action::Forget(zone) => self.forget(zone, None),
                Action::Document(id, order) => self.carry_out(id, order),
            }
        }
    }

    fn carry_out(&mut self, id: DocumentId, order: DocumentAction) {
        match order {
            DocumentAction::Fetch(fetch) => self.fetch(id, *fetch),
            DocumentAction::Spawn => self.spawn(id),
            DocumentAction::Load(view) => self.load(id, view),
            DocumentAction::Input(input) => self.with_page(id, |page, io| page.input(input, io)),
            DocumentAction::Ping => self.with_page(id, Page::ping),
            DocumentAction::Stop => self.with_page(id, |page, _| page.stop()),
            DocumentAction::Stay => self.with_page(id, |page, _| page.stay()),
            DocumentAction::Compose(size) => self.with_page(id, |page, io| page.compose(size, io)),
            DocumentAction::Discard => {
                self.navigations.remove(&id);
                let page = self.pages.remove(&id);
                page.iter()
                    .flat_map(Page::children)
                    .for_each(|child| self.kill_child(child.clone()));
            }
        }
    }

    fn with_page(
        &mut self,
        id: DocumentId,
        act: impl FnOnce(&mut Page, &mut Io) -> Result<Option<Update>, Error>,
    ) {
        let Some(page) = self.pages.get_mut(&id) else { return };
        let update = act(page, &mut self.io).unwrap_or_else(|error| page.blame(error));
        if let Some(update) = update {
            self.planner.update(id, update);
        }
    }

    fn kill_child(&mut self, child: Child) {
        child.kill();
        self.dying.retain(|child| child.try_wait().is_none());
        self.dying.push(child);
    }

    fn supervise(&mut self, kind: ServiceKind, child: Child) {
        if self.services.is_empty() {
            self.schedule_ping();
        }
        self.io.set.watch(Key::ServiceEnded(kind), &child);
        if let Some(before) = self.services.insert(kind, child) {
            let exit = before.try_wait().unwrap_or(Exit::Unknown);
            tracing::warn!(role = before.name(), %exit, "restarted a service");
            self.events.emit(Event::ServiceRestarted { role: before.name(), exit });
        }
    }

    fn schedule_ping(&mut self) {
        self.next_ping = Instant::now().checked_add(self.io.bounds.hang);
    }

    fn ping_services(&mut self) {
        // A service answers for every tab, so it gets longer than a renderer.
        let patience = self.io.bounds.hang.saturating_mul(2);
        let check = move |services: &Services| {
            services.kill_unresponsive(patience);
            Ok(())
        };
        self.io.workers.run(None, check, |broker, _| broker.schedule_ping());
    }

    /// Closes a zone in storage and net. It runs on each service's worker, so it comes after every
    /// link that was handed to that service for the zone.
    fn forget(&mut self, zone: Zone, answer: Option<Answer<()>>) {
        let workers = &mut self.io.workers;
        if workers.has_run(ServiceKind::Storage) {
            let zone = zone.clone();
            workers.run(
                ServiceKind::Storage,
                |services| services.close_in_storage(zone),
                |_, _| {},
            );
        }
        workers.run(
            ServiceKind::Net,
            |services| services.close_in_net(zone),
            |_, outcome| drop(answer.map(|answer| answer.send(outcome))),
        );
    }
}

/// Ends every process and wakes every waiting caller, even after a panic.
impl Drop for Broker {
    fn drop(&mut self) {
        let (mailbox, services) = self.handles();
        services.close();
        // A job that waits for a hung service ends with that service.
        for (&kind, child) in &self.services {
            // A zygote has nothing to finish.
            if kind == ServiceKind::Zygote {
                child.kill();
            }
            child.shutdown(DRAIN);
        }
        self.io.workers.finish();
        // Run the remaining tasks, which own the children that the last jobs spawned.
        mailbox.take().into_iter().for_each(|task| task(self));
        mailbox.close();
        self.io.workers.finish();
        services.shut_down();
        self.dying.iter().for_each(|child| drop(child.wait()));
    }
}

//! Drives the core as the loop would, with a clock of its own.

mod bounds;
mod navigation;

use contracts::{HistoryStep, Progress, WebUrl};

use super::*;

const SECOND: Duration = Duration::from_secs(1);

struct Rig {
    planner: Planner,
    now: Instant,
    events: Vec<Event>,
    orders: Vec<(DocumentId, DocumentAction)>,
    finished: Vec<(TabId, Result<Box<Finished>, Error>)>,
    forgotten: Vec<Zone>,
}

fn web(url: &str) -> Source {
    Source::Url(url.parse().unwrap())
}

fn link(url: &str) -> Update {
    Update::Navigate(Navigation {
        url: url.parse().unwrap(),
        post: None,
        history: HistoryStep::Push,
    })
}

fn crash() -> Update {
    Update::Crashed(Error::Crashed("renderer", ipc_core::process::Exit::Killed))
}

fn in_zone(name: &str) -> PageOptions {
    PageOptions::default().zone(name.parse().unwrap())
}

impl Rig {
    fn new() -> Self {
        Self::within(|_| {})
    }

    fn within(edit: impl FnOnce(&mut Bounds)) -> Self {
        let (mut bounds, now) = (Bounds::default(), Instant::now());
        edit(&mut bounds);
        Self {
            planner: Planner::new(bounds, now),
            now,
            events: Vec::new(),
            orders: Vec::new(),
            finished: Vec::new(),
            forgotten: Vec::new(),
        }
    }

    /// Keeps what this one step caused, and forgets the orders and events before it.
    fn step(&mut self, act: impl FnOnce(&mut Planner)) -> &mut Self {
        self.events.clear();
        self.orders.clear();
        act(&mut self.planner);
        while let Some(action) = self.planner.next_action() {
            match action {
                Action::Emit(event) => self.events.push(event),
                Action::Finish(id, outcome) => self.finished.push((id, outcome)),
                Action::Forget(zone) => self.forgotten.push(zone),
                Action::Document(id, order) => self.orders.push((id, order)),
            }
        }
        self
    }

    fn open(&mut self, options: PageOptions) -> TabId {
        let id = TabId::new();
        self.step(|planner| planner.open_tab(id, options));
        id
    }

    fn render(&mut self, url: &str) -> TabId {
        let id = TabId::new();
        self.step(|planner| planner.render(id, PageOptions::default(), web(url)));
        id
    }

    fn command(&mut self, tab: TabId, command: Command) -> &mut Self {
        self.step(|planner| planner.command(tab, command))
    }

    fn update(&mut self, id: DocumentId, update: Update) -> &mut Self {
        self.step(|planner| planner.update(id, update))
    }

    fn wait(&mut self, time: Duration) -> &mut Self {
        self.now += time;
        let now = self.now;
        self.step(|planner| planner.advance(now))
    }

    fn fetch(&self) -> Option<(DocumentId, &Fetch)> {
        self.orders.iter().find_map(|(id, order)| match order {
            DocumentAction::Fetch(fetch) => Some((*id, &**fetch)),
            _ => None,
        })
    }

    /// Has the fetch of the last step end at `url`.
    #[track_caller]
    fn arrive(&mut self, url: &str) -> DocumentId {
        let (id, was_posted) = self.fetch().map(|(id, it)| (id, it.post.is_some())).unwrap();
        let origin = url.parse().ok().as_ref().map(WebUrl::origin);
        let location = Location { url: url.parse().unwrap(), origin, status: None };
        self.update(id, Update::Arrived { location, was_posted });
        id
    }

    fn paint(&mut self, id: DocumentId, page: PageState) -> &mut Self {
        self.update(id, Update::Painted(page)).update(id, Update::Composed(Some(Picture::dot())))
    }

    /// The same as `arrive`, and then has the page settle.
    #[track_caller]
    fn load(&mut self, url: &str) -> DocumentId {
        let id = self.arrive(url);
        self.update(id, Update::Spawned).paint(id, PageState::new(Progress::Settled));
        id
    }

    #[track_caller]
    fn visit(&mut self, tab: TabId, url: &str) -> DocumentId {
        let source = url.parse().map_or_else(|_| Source::File(url.into()), Source::Url);
        self.command(tab, Command::Navigate(source)).load(url)
    }

    /// A tab that has settled at `url`.
    fn at(&mut self, url: &str) -> DocumentId {
        let tab = self.open(in_zone("zone"));
        self.visit(tab, url)
    }

    fn is_quiet(&self) -> bool {
        self.events.is_empty() && self.orders.is_empty()
    }

    /// The one event of the last step, which is a failure, in words.
    #[track_caller]
    fn failure(&self) -> String {
        match &self.events[..] {
            [Event::NavigationFailed { error, .. }] => format!("failed: {error}"),
            [Event::TabCrashed { error, .. }] => format!("crashed: {error}"),
            [Event::TabRefused { error, .. }] => format!("refused: {error}"),
            [Event::Reported { report, .. }] => report.to_string(),
            other => panic!("{other:?}"),
        }
    }
}

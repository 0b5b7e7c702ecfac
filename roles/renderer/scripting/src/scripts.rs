//! The event loop of a page's scripts: what runs next, and when the page has settled.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use blitz_dom::{BaseDocument, NodeId, SelectorList, local_name};
use contracts::{Framing, LoadError, Point, Report};
use rquickjs::{Ctx, Module};
use url::Url;

use crate::dom::Dom;
use crate::interpreter::{Interpreter, call, run_script};
use crate::page::{Activation, News, Page, Waiter, failure};
use crate::queue::{Lane, Script, ScriptKind};
use crate::watchdog::Overrun;
use crate::{Download, Drawing, Host, Limits, LoadId, Resource, Setting, natives};

/// How long [`Scripts::run`] goes on starting turns, before the renderer gets to answer the broker.
const SLICE: Duration = Duration::from_millis(50);

/// Turns that may run out of time before a page loses its scripts.
const MAX_TIMEOUTS: u8 = 3;

/// How long after `load` a timer may be due and still be waited for. Pages often wait a second.
const HORIZON: Duration = Duration::from_millis(1500);

/// How long after a response a timer is still waited for, so that a timer which displays the
/// response fires.
const RESPONSE_GRACE: Duration = Duration::from_millis(100);

/// How long after `load` responses can extend the wait, so that a page that polls settles too.
const MAX_HORIZON: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// The markup's scripts are running.
    Parsing,
    /// The deferred ones are.
    Deferring,
    /// `DOMContentLoaded` has fired.
    Loading,
    /// All that `load` waits for has come.
    Loaded,
    /// `load` fired at this time.
    Complete(Instant),
}

#[derive(Debug, Clone, Copy)]
enum Task {
    Script(Lane),
    Advance,
    News,
    Timer,
}

/// One document's scripts.
pub struct Scripts {
    page: Rc<Page>,
    /// It is dropped when the page loses its scripts.
    interpreter: Option<Interpreter>,
    phase: Phase,
    last_response: Instant,
    timeouts: u8,
    delay: Duration,
    /// `None` once an element has matched.
    wait_for: Option<SelectorList>,
}

impl Scripts {
    /// Starts to load the scripts of a parsed document. If it has none, and no `on...` attribute,
    /// there is nothing to drive and no interpreter is made.
    pub fn start(
        document: &Rc<RefCell<BaseDocument>>,
        setting: Setting,
        host: impl Host + 'static,
        limits: Limits,
        now: Instant,
    ) -> Option<Self> {
        let dom = Dom::new(document.clone(), limits.dom);
        let (mut scripts, mut has_handler) = (Vec::new(), false);
        dom.document().visit(|id, node| {
            let Some(element) = node.element_data() else { return };
            has_handler |= element.attrs().iter().any(|it| it.name.local.starts_with("on"));
            if let Some(kind) = ScriptKind::of(element) {
                let lane = if element.has_attr(local_name!("async")) {
                    Lane::Async
                } else if element.has_attr(local_name!("defer")) || kind == ScriptKind::Module {
                    Lane::Deferred
                } else {
                    Lane::Blocking
                };
                scripts.push((id, kind, lane));
            }
        });
        if scripts.is_empty() && !has_handler {
            return None;
        }
        let (delay, wait_for) = (setting.delay, setting.wait_for.clone());
        let page = Rc::new(Page::new(Box::new(host), dom, setting, limits, now));
        let interpreter = Interpreter::new(page.clone())
            .inspect_err(|error| page.report(failure(format!("it could not start: {error}"))))
            .ok()?;
        for (node, kind, lane) in scripts {
            let src = page.dom.borrow().attribute(node, "src");
            match (kind, src) {
                (ScriptKind::ImportMap, _) => {
                    page.add_import_map(&document.borrow().tree()[node].text_content());
                }
                (ScriptKind::Module, _) => page.load_module(node, lane),
                (ScriptKind::Classic, None) => {
                    page.queue.borrow_mut().push(Lane::Blocking, Script::Inline(node));
                }
                (ScriptKind::Classic, Some(src)) => {
                    if let Some(load) = page.load_script(node, &src, lane) {
                        page.queue.borrow_mut().hold(lane, load);
                    }
                }
            }
        }
        let (interpreter, phase) = (Some(interpreter), Phase::Parsing);
        Some(Self { page, interpreter, phase, last_response: now, timeouts: 0, delay, wait_for })
    }

    /// Takes the outcome of a load. Scripts hear of it in the next [`run`](Self::run).
    pub fn deliver(&mut self, id: LoadId, outcome: Result<Download, LoadError>) {
        if self.interpreter.is_some() {
            self.page.deliver(id, outcome);
        }
    }

    /// Takes note that no stylesheet, image or font is on its way. The `load` event waits for this.
    pub fn resources_have_loaded(&mut self) {
        let is_script = |waiter: &Waiter| matches!(waiter, Waiter::Script(..) | Waiter::Module(_));
        if self.phase == Phase::Loading && !self.page.loads.borrow().values().any(is_script) {
            self.phase = Phase::Loaded;
        }
    }

    /// Takes note of what came of an `<img>` or a `<link>`, which then gets its `load` or `error` event.
    pub fn resource_ended(&mut self, element: NodeId, resource: Resource) {
        if self.interpreter.is_some() {
            self.page.news.borrow_mut().push_back(News::ResourceEnded(element, resource));
        }
    }

    /// Takes note that boxes or the viewport may have moved, by no doing of a script.
    pub fn note_layout(&mut self) {
        self.page.note_layout();
    }

    /// Puts the style sheets in the order that scripts have given them. Call it before a layout.
    pub fn order_sheets(&mut self) {
        self.page.order_sheets();
    }

    /// Changes whenever scripts have changed the document.
    pub fn revision(&self) -> u32 {
        self.page.dom.borrow().version
    }

    /// Whether a script has defined a custom element with this tag.
    pub fn has_defined(&self, tag: &str) -> bool {
        self.page.dom.borrow().defined.contains(tag)
    }

    /// Whether scripts have drawn on a canvas since this was last called.
    pub fn have_drawn(&mut self) -> bool {
        std::mem::take(&mut self.page.canvases.borrow_mut().has_changed)
    }

    /// The canvases in the document that have changed since this last gave them.
    pub fn changed_canvases(&mut self) -> Vec<NodeId> {
        self.page.canvases.borrow_mut().take_changed(&self.page.dom.borrow().document())
    }

    /// Rasterises what is pending on a canvas. Gives `None` if the element has no context.
    pub fn drawing(&mut self, element: NodeId) -> Option<Drawing> {
        let canvases = &mut *self.page.canvases.borrow_mut();
        let canvas = canvases.get(element).ok()?;
        let pixels = natives::within_limits(&self.page, canvas.present()).flatten();
        Some(Drawing { size: canvas.size(), pixels })
    }

    /// Takes note that the page has gone to another place in its document.
    pub fn jump(&mut self, url: &Url) {
        self.page.move_to(url.fragment());
    }

    /// Runs some of what is due at `now`, and gives whether anything ran.
    pub fn run(&mut self, now: Instant) -> bool {
        let (began, mut has_run) = (Instant::now(), false);
        self.page.now.set(now);
        while began.elapsed() < SLICE
            && let Some((task, _)) = self.next().filter(|&(_, due)| due <= now)
        {
            self.perform(task, now);
            self.wait_for.take_if(|wanted| {
                let dom = self.page.dom.borrow();
                !dom.query(dom.document().root_node().id, wanted, false).is_empty()
            });
            has_run = true;
        }
        has_run
    }

    /// Dispatches a click on `target`, and gives whether its default action is still to be done.
    pub fn click(&mut self, target: NodeId, at: Point, now: Instant) -> bool {
        self.page.now.set(now);
        let Some(target) = self.page.dom.borrow_mut().expose_element_around(target) else {
            return true;
        };
        self.turn(|ctx, _| call(ctx, "clickAt", (target, at.x, at.y))).unwrap_or(true)
    }

    /// When [`run`](Self::run) next has work, unless a load or a click comes first.
    pub fn next_due(&self) -> Option<Instant> {
        self.next().map(|(_, due)| due)
    }

    /// Whether `load` has fired, no load is unanswered and no timer is due soon.
    pub fn has_settled(&self) -> bool {
        let is_late = |(task, due)| matches!(task, Task::Timer) && self.is_past_horizon(due);
        self.interpreter.is_none()
            || matches!(self.phase, Phase::Complete(_))
                && self.page.loads.borrow().is_empty()
                && self.next().is_none_or(is_late)
    }

    fn is_past_horizon(&self, due: Instant) -> bool {
        let (Phase::Complete(load), None) = (self.phase, &self.wait_for) else { return false };
        let start = load + self.delay;
        due > (self.last_response + RESPONSE_GRACE).clamp(start + HORIZON, start + MAX_HORIZON)
    }

    fn next(&self) -> Option<(Task, Instant)> {
        self.interpreter.as_ref()?;
        let (page, queue) = (&self.page, self.page.queue.borrow());
        let markup = if self.phase == Phase::Parsing { Lane::Blocking } else { Lane::Deferred };
        let can_advance = || match self.phase {
            Phase::Parsing | Phase::Deferring => queue.is_empty(markup),
            Phase::Loaded => {
                !page.news.borrow().iter().any(|news| matches!(news, News::ResourceEnded(..)))
            }
            Phase::Loading | Phase::Complete(_) => false,
        };
        let task = [markup, Lane::Ordered, Lane::Async]
            .into_iter()
            .find(|&lane| queue.is_ready(lane))
            .map(Task::Script)
            .or_else(|| can_advance().then_some(Task::Advance))
            .or_else(|| page.news.borrow().front().map(|_| Task::News));
        task.map(|task| (task, page.now.get())).or_else(|| {
            // A late timer would spoil a single picture: its loads could keep the page unsettled.
            let fires = |&due: &_| page.framing == Framing::Live || !self.is_past_horizon(due);
            page.timers.borrow().next_due().filter(fires).map(|due| (Task::Timer, due))
        })
    }

    fn perform(&mut self, task: Task, now: Instant) -> Option<()> {
        match task {
            Task::Script(lane) => {
                let script = self.page.queue.borrow_mut().pop(lane)?;
                self.run_element(script)
            }
            Task::Advance => self.advance(now),
            Task::News => {
                let news = self.page.news.borrow_mut().pop_front()?;
                self.announce(news, now)
            }
            Task::Timer => {
                let id = self.page.timers.borrow_mut().pop(now)?;
                self.turn(|ctx, _| call(ctx, "runTimer", (id,)))
            }
        }
    }

    fn announce(&mut self, news: News, now: Instant) -> Option<()> {
        match news {
            News::Fetched(id, url, outcome) => {
                self.last_response = now;
                self.turn(|ctx, _| {
                    call(ctx, "answer", (id.0, natives::response(ctx, &url, *outcome)?))
                })
            }
            News::Imported(id, url) => {
                self.last_response = now;
                self.turn(|ctx, _| call(ctx, "answer", (id.0, Module::import(ctx, url.as_str())?)))
            }
            News::ResourceEnded(element, resource) => {
                let element = self.page.dom.borrow_mut().expose(element);
                let (kind, width, height) = match resource {
                    Resource::Failed => ("error", 0, 0),
                    Resource::Linked => ("load", 0, 0),
                    Resource::Image(width, height) => ("load", width, height),
                };
                self.turn(|ctx, _| call(ctx, "resourceEnded", (element, kind, width, height)))
            }
            News::HashChanged => self.turn(|ctx, _| call(ctx, "hashChanged", ())),
            News::LayoutChanged => self.turn(|ctx, _| call(ctx, "layoutChanged", ())),
        }
    }

    fn run_element(&mut self, script: Script) -> Option<()> {
        let (node, source, event) = match script {
            Script::Inline(node) => (node, Some(natives::inline_source(&self.page, node)?), None),
            Script::External(node, None) => (node, None, Some("error")),
            Script::External(node, source) => (node, source, Some("load")),
            Script::Module(node, url) => {
                self.turn(|ctx, _| call::<()>(ctx, "ran", (Module::import(ctx, url.as_str())?,)));
                (node, None, self.page.dom.borrow().attribute(node, "src").map(|_| "load"))
            }
        };
        if let Some(source) = source {
            self.turn(|ctx, page| run_script(ctx, page, node, source));
        }
        self.fire(Some(node), event?, false)
    }

    fn advance(&mut self, now: Instant) -> Option<()> {
        let root = self.page.dom.borrow().document().root_node().id;
        match self.phase {
            Phase::Parsing => {
                self.phase = Phase::Deferring;
                self.turn(|ctx, _| call(ctx, "advance", ("interactive",)))
            }
            Phase::Deferring => {
                self.phase = Phase::Loading;
                self.fire(Some(root), "DOMContentLoaded", true)
            }
            Phase::Loading | Phase::Complete(_) => None,
            Phase::Loaded => {
                self.phase = Phase::Complete(now);
                self.turn(|ctx, _| call::<()>(ctx, "advance", ("complete",)));
                self.fire(None, "load", false)
            }
        }
    }

    /// Fires an event at a node, or else at the window.
    fn fire(&mut self, target: Option<NodeId>, kind: &str, bubbles: bool) -> Option<()> {
        let target = target.map(|node| self.page.dom.borrow_mut().expose(node));
        self.turn(|ctx, _| call(ctx, "fireAt", (target, kind, bubbles)))
    }

    fn turn<T>(&mut self, task: impl FnOnce(&Ctx<'_>, &Page) -> rquickjs::Result<T>) -> Option<T> {
        let (interpreter, before) = (self.interpreter.as_ref()?, self.revision());
        let (result, overrun) = interpreter.turn(task);
        if self.revision() != before {
            self.page.note_layout();
        }
        if let Some(overrun) = overrun {
            self.penalize(overrun);
        }
        let (turn, mut host) = (self.page.turn.take(), self.page.host.borrow_mut());
        if let omitted @ 1.. = self.page.omitted.take() {
            host.report(Report::Omitted(omitted));
        }
        for activation in turn.activations {
            match activation {
                Activation::Click(node) => host.activate(node),
                Activation::Submit(form) => host.submit(form),
            }
        }
        if let Some((url, history)) = turn.navigation {
            host.navigate(url, history);
        }
        result
    }

    fn penalize(&mut self, overrun: Overrun) {
        let Limits { turn, heap, dom, .. } = self.page.limits;
        let mut reason = match overrun {
            Overrun::Time => format!("it was stopped after {turn:?} of processor time"),
            Overrun::Heap => format!("it used up its {} MiB of memory", heap >> 20),
            Overrun::Dom => format!("it used up its {} MiB for nodes and text", dom >> 20),
        };
        self.timeouts += 1;
        let would_go_on = self.interpreter.as_ref().is_some_and(Interpreter::has_microtasks);
        if overrun != Overrun::Time || would_go_on || self.timeouts == MAX_TIMEOUTS {
            self.interpreter = None;
            reason += ", and the page runs no more scripts";
        }
        self.page.host.borrow_mut().report(failure(reason));
    }
}

//! What the natives and the loop share. No borrow of it is held while a script runs.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use blitz_dom::NodeId;
use contracts::{
    Destination, Framing, HistoryStep, LoadError, Locale, Report, Scale, Subrequest, TimeZone,
};
use url::{Position, Url};

use crate::canvases::{Canvases, Held};
use crate::dom::Dom;
use crate::errors::Errors;
use crate::modules::Modules;
use crate::natives::Zones;
use crate::queue::{Lane, Queue, Script, Source};
use crate::timers::Timers;
use crate::watchdog::Watchdog;
use crate::{Download, Host, Limits, LoadId, Resource, Setting, processor_time};

/// Errors that one page's scripts report, and as many other messages. The embedder has to read each.
const MAX_REPORTS: usize = 1000;

/// Bytes of text in a report.
const MAX_REPORT: usize = 4 << 10;

/// Who waits for a load.
#[derive(Debug)]
pub(crate) enum Waiter {
    Script(NodeId, Lane, Url),
    Module(Url),
    Fetch(Url),
}

/// Something that has happened, and is yet to be delivered to scripts.
#[derive(Debug)]
pub(crate) enum News {
    Fetched(LoadId, Url, Box<Result<Download, LoadError>>),
    /// All that an `import()` of this module needs has come or failed.
    Imported(LoadId, Url),
    ResourceEnded(NodeId, Resource),
    HashChanged,
    /// Boxes may have moved, or the viewport.
    LayoutChanged,
}

pub(crate) struct Page {
    pub(crate) host: RefCell<Box<dyn Host>>,
    pub(crate) dom: RefCell<Dom>,
    pub(crate) canvases: RefCell<Canvases>,
    pub(crate) held: Held,
    pub(crate) scale: Scale,
    /// What the renderer and the broker know the document by.
    pub(crate) loaded_url: Url,
    /// What `location` shows, which `history` can change.
    pub(crate) url: RefCell<Url>,
    pub(crate) has_quirks: bool,
    pub(crate) locale: Locale,
    pub(crate) time_zone: TimeZone,
    pub(crate) zones: Zones,
    pub(crate) limits: Limits,
    pub(crate) modules: RefCell<Modules>,
    /// Whether a `ResizeObserver` or an `IntersectionObserver` needs to be told of each layout.
    pub(crate) watches_layout: Cell<bool>,
    /// Whether a module of the prelude is being evaluated.
    pub(crate) is_loading_prelude: Cell<bool>,
    unsupported: RefCell<HashSet<String>>,
    pub(crate) now: Cell<Instant>,
    pub(crate) framing: Framing,
    /// `now` and the processor time when its scripts started.
    start: (Instant, Duration),
    pub(crate) watchdog: Watchdog,
    pub(crate) errors: Errors,
    pub(crate) queue: RefCell<Queue>,
    pub(crate) timers: RefCell<Timers>,
    pub(crate) news: RefCell<VecDeque<News>>,
    pub(crate) loads: RefCell<HashMap<LoadId, Waiter>>,
    pub(crate) turn: RefCell<Turn>,
    pub(crate) windows_opened: Cell<usize>,
    /// Reports that have been dropped, and not yet counted in a `Report::Omitted`.
    pub(crate) omitted: Cell<u64>,
    last_load: Cell<u32>,
    failures_reported: Cell<usize>,
    errors_reported: Cell<usize>,
    messages_reported: Cell<usize>,
}

/// What the present turn has asked for. It is done once the turn is over.
#[derive(Debug, Default)]
pub(crate) struct Turn {
    /// The URL to go to, and what that does to history. The last request wins, as in browsers.
    pub(crate) navigation: Option<(Url, HistoryStep)>,
    pub(crate) activations: Vec<Activation>,
    /// The version of the document that was last laid out.
    pub(crate) laid_out: Option<u32>,
    /// How many external scripts came of `document.write`.
    pub(crate) written: usize,
}

#[derive(Debug)]
pub(crate) enum Activation {
    Click(NodeId),
    Submit(NodeId),
}

impl Page {
    pub(crate) fn new(
        host: Box<dyn Host>,
        dom: Dom,
        Setting { url, framing, scale, has_quirks, locale, time_zone, .. }: Setting,
        limits: Limits,
        now: Instant,
    ) -> Self {
        Self {
            host: host.into(),
            dom: dom.into(),
            canvases: Canvases::new(limits.canvases).into(),
            held: Held::default(),
            scale,
            loaded_url: url.clone(),
            url: url.into(),
            has_quirks,
            locale,
            time_zone,
            zones: Zones::default(),
            limits,
            modules: RefCell::default(),
            watches_layout: Cell::default(),
            is_loading_prelude: Cell::default(),
            unsupported: RefCell::default(),
            now: now.into(),
            framing,
            start: (now, processor_time()),
            watchdog: Watchdog::default(),
            errors: Errors::default(),
            queue: RefCell::default(),
            timers: RefCell::default(),
            news: RefCell::default(),
            loads: RefCell::default(),
            turn: RefCell::default(),
            windows_opened: Cell::default(),
            omitted: Cell::default(),
            last_load: Cell::default(),
            failures_reported: Cell::default(),
            errors_reported: Cell::default(),
            messages_reported: Cell::default(),
        }
    }

    /// What `Date` and `performance.now` count. For a single picture, it is the time by which timers
    /// fire, and the processor time on top, so that a loop which waits for it ends.
    pub(crate) fn elapsed(&self) -> Duration {
        let (start, work_before) = self.start;
        match self.framing {
            Framing::Live => start.elapsed(),
            Framing::Viewport | Framing::FullPage | Framing::Sheets => {
                self.now.get() - start + (processor_time() - work_before)
            }
        }
    }

    pub(crate) fn report(&self, report: Report) {
        let reported = match report {
            Report::Console(..) if report.is_error() => &self.errors_reported,
            Report::Console(..) => &self.messages_reported,
            _ => &self.failures_reported,
        };
        if reported.get() == MAX_REPORTS {
            return self.omitted.update(|count| count + 1);
        }
        reported.update(|count| count + 1);
        self.host.borrow_mut().report(report);
    }

    /// Reports an unsupported feature, the first time that a script uses it.
    pub(crate) fn report_unsupported(&self, feature: &str) {
        // It can quote the page, and is kept outside the scripts' heap.
        let feature = &feature[..feature.floor_char_boundary(MAX_REPORT)];
        let known = &mut *self.unsupported.borrow_mut();
        if known.contains(feature) {
            return;
        }
        if known.len() < MAX_REPORTS {
            known.insert(feature.into());
        }
        self.report(Report::Unsupported(feature.into()));
    }

    /// The base URL: that of the `<base>`, or else the present URL.
    pub(crate) fn base(&self) -> Url {
        let base = self.dom.borrow().document().base_url().clone();
        if base == self.loaded_url { self.url.borrow().clone() } else { base }
    }

    pub(crate) fn resolve(&self, reference: &str) -> Option<Url> {
        self.base().join(reference).ok()
    }

    /// Whether `url` is the present one but for its fragment.
    pub(crate) fn is_here(&self, url: &Url) -> bool {
        self.url.borrow()[..Position::AfterQuery] == url[..Position::AfterQuery]
    }

    /// Takes note that the page has gone to another place in the document.
    pub(crate) fn move_to(&self, fragment: Option<&str>) {
        let mut present = self.url.borrow_mut();
        if present.fragment() != fragment {
            present.set_fragment(fragment);
            let mut news = self.news.borrow_mut();
            if !matches!(news.back(), Some(News::HashChanged)) {
                news.push_back(News::HashChanged);
            }
        }
    }

    pub(crate) fn order_sheets(&self) {
        if self.dom.borrow_mut().order_sheets().is_err() {
            self.report_unsupported("a very large number of reordered style sheets");
        }
    }

    pub(crate) fn note_layout(&self) {
        let mut news = self.news.borrow_mut();
        if self.watches_layout.get() && !matches!(news.back(), Some(News::LayoutChanged)) {
            news.push_back(News::LayoutChanged);
        }
    }

    pub(crate) fn next_id(&self) -> LoadId {
        LoadId(self.last_load.replace(self.last_load.get().wrapping_add(1)))
    }

    pub(crate) fn script_url(&self, src: &str) -> Result<Url, String> {
        let url = self.resolve(src).filter(|_| !src.trim().is_empty());
        url.ok_or_else(|| format!("its source `{src}` is not a URL"))
    }

    pub(crate) fn load(&self, waiter: Waiter, request: Subrequest) -> LoadId {
        let id = self.next_id();
        self.loads.borrow_mut().insert(id, waiter);
        self.host.borrow_mut().load(id, request);
        id
    }

    /// Starts to load the script `node` from `src`. If that is no URL, the script fails in its turn.
    pub(crate) fn load_script(&self, node: NodeId, src: &str, lane: Lane) -> Option<LoadId> {
        let Ok(url) = self.script_url(src).map_err(|reason| self.report(failure(reason))) else {
            self.queue.borrow_mut().push(Lane::Async, Script::External(node, None));
            return None;
        };
        let dom = self.dom.borrow();
        let request = Subrequest::of_element(url.clone(), Destination::Script, |name| {
            dom.attribute(node, name)
        });
        Some(self.load(Waiter::Script(node, lane, url), request))
    }

    pub(crate) fn deliver(&self, id: LoadId, outcome: Result<Download, LoadError>) {
        let Some(waiter) = self.loads.borrow_mut().remove(&id) else { return };
        let (Waiter::Script(.., url) | Waiter::Module(url) | Waiter::Fetch(url)) = &waiter;
        let outcome = match (&waiter, outcome) {
            (Waiter::Script(..) | Waiter::Module(_), Ok(Download::Readable { status, .. }))
                if status / 100 != 2 =>
            {
                Err(LoadError::Status(status))
            }
            (_, outcome) => outcome,
        };
        if let Err(error) = outcome {
            self.report(Report::LoadFailed(text(url.to_string()), error));
        }
        match waiter {
            Waiter::Fetch(url) => {
                self.news.borrow_mut().push_back(News::Fetched(id, url, outcome.into()))
            }
            Waiter::Module(url) => self.deliver_module(url, outcome.ok()),
            Waiter::Script(node, lane, url) => {
                let source = outcome.ok().and_then(|download| source(&url, download));
                self.queue.borrow_mut().arrive(lane, id, Script::External(node, source));
            }
        }
    }
}

/// Makes a script's source of a download. It is named after the requested URL, because the page may
/// not be allowed to know where a redirect led.
fn source(url: &Url, download: Download) -> Option<Source> {
    let (body, is_opaque) = match download {
        Download::Readable { body, .. } => (body, false),
        Download::Opaque(body) => (body, true),
        Download::Redirect => return None,
    };
    let name = if url.scheme() == "data" { "data:" } else { url.as_str() };
    Some(Source { name: name.into(), text: String::from_utf8_lossy(&body).into_owned(), is_opaque })
}

pub(crate) fn text(text: String) -> ipc_core::Untrusted {
    ipc_core::Untrusted::from(text).truncated(MAX_REPORT)
}

pub(crate) fn failure(reason: impl Into<String>) -> Report {
    Report::ScriptFailed(text(reason.into()))
}

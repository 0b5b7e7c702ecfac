//! Loads ES modules. Each URL is asked for once, and a module runs when all that it imports has come.

mod import_map;
mod quickjs;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use blitz_dom::NodeId;
use contracts::{Credentials, Destination, Subrequest};
use url::Url;

use self::import_map::ImportMap;
pub(crate) use self::quickjs::PageModules;
use crate::page::{News, Page, Waiter, failure};
use crate::queue::{Lane, Script};
use crate::{Download, LoadId};

/// Bytes of sources, URLs and import maps in a page's life. They lie outside the scripts' heap.
const MAX_BYTES: usize = 64 << 20;

/// Bytes that a module is reckoned to take besides those, which bounds their number.
const MODULE: usize = 8 << 10;

/// The most scripts and calls of `import()` that may wait at once. Each module that arrives is
/// checked against all of them.
const MAX_WAITING: usize = 256;

#[derive(Default)]
pub(crate) struct Modules {
    import_map: ImportMap,
    known: HashMap<Url, Entry>,
    /// The modules whose imports, direct and indirect, have all loaded or failed.
    settled: HashSet<Url>,
    waiting: Vec<Graph>,
    bytes: usize,
}

#[derive(Clone)]
enum Entry {
    Loading,
    Failed,
    Loaded(Rc<Source>),
}

struct Source {
    text: String,
    /// The module's URL after redirects, or for an inline module the document's base URL.
    base: Url,
    imports: Vec<Url>,
}

/// A module and what it imports, while they load.
struct Graph {
    root: Url,
    goal: Goal,
    seen: HashSet<Url>,
    loading: HashSet<Url>,
    has_failed: bool,
}

enum Goal {
    /// A `<script>`, which holds this place in its lane.
    Element(NodeId, Lane, LoadId),
    Import(LoadId),
}

impl Modules {
    fn charge(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes = self.bytes.saturating_add(bytes);
        match self.bytes {
            ..=MAX_BYTES => Ok(()),
            _ => Err(format!("the page's modules are over their {} MiB", MAX_BYTES >> 20)),
        }
    }
}

impl Page {
    pub(crate) fn add_import_map(&self, json: &str) {
        let mut modules = self.modules.borrow_mut();
        let outcome = modules.charge(json.len()).and_then(|()| {
            let merged = modules.import_map.merge(json, &self.base());
            merged.map_err(|error| format!("its import map is not valid: {error}"))
        });
        if let Err(reason) = outcome {
            self.report(failure(reason));
        }
    }

    /// Starts to load a `<script type=module>`, and keeps its place in `lane`.
    pub(crate) fn load_module(&self, node: NodeId, lane: Lane) {
        let (place, src) = (self.next_id(), self.dom.borrow().attribute(node, "src"));
        self.queue.borrow_mut().hold(lane, place);
        let root = match src {
            Some(src) => self.script_url(&src),
            None => {
                let url = Url::parse(&format!("inline-module:{}", place.0)).expect("it is a URL");
                let text = self.dom.borrow().document().tree()[node].text_content();
                self.keep_module(url.clone(), Some((text, self.base())));
                Ok(url)
            }
        };
        let goal = Goal::Element(node, lane, place);
        if let Err(reason) = root.and_then(|root| self.gather(root, goal)) {
            self.report(failure(reason));
            self.queue.borrow_mut().arrive(lane, place, Script::External(node, None));
        }
    }

    /// Takes the outcome of a module's load, and goes on with the graphs that wait for it.
    pub(crate) fn deliver_module(&self, url: Url, download: Option<Download>) {
        let source = download.and_then(|download| match download {
            Download::Readable { url, body, .. } => Some((body, url)),
            // A local file, since any other is asked for under CORS.
            Download::Opaque(body) => Some((body, url.clone())),
            Download::Redirect => None,
        });
        let source = source.map(|(body, base)| (String::from_utf8_lossy(&body).into(), base));
        self.keep_module(url.clone(), source);
        let waits = |graph: &mut Graph| graph.loading.remove(&url);
        let graphs: Vec<_> = self.modules.borrow_mut().waiting.extract_if(.., waits).collect();
        for graph in graphs {
            self.explore(graph, url.clone());
        }
    }

    fn keep_module(&self, url: Url, source: Option<(String, Url)>) {
        let mut modules = self.modules.borrow_mut();
        let source = source.and_then(|(text, base)| {
            let specifiers = quickjs::specifiers(&text, self.limits);
            // QuickJS reports a specifier that leads nowhere, when it comes to it.
            let imports = specifiers.iter().filter_map(|it| modules.import_map.resolve(it, &base));
            let imports: Vec<_> = imports.take(MAX_BYTES / MODULE).collect();
            let size = text.len() + imports.iter().map(|url| url.as_str().len()).sum::<usize>();
            modules.charge(size).map_err(|full| self.report(failure(full))).ok()?;
            Some(Source { text, base, imports })
        });
        modules.known.insert(url, source.map_or(Entry::Failed, |it| Entry::Loaded(it.into())));
    }

    fn gather(&self, root: Url, goal: Goal) -> Result<(), String> {
        let mut modules = self.modules.borrow_mut();
        if modules.waiting.len() == MAX_WAITING {
            return Err(format!("{MAX_WAITING} modules are already waiting"));
        }
        modules.charge(MODULE + root.as_str().len())?;
        drop(modules);
        let (seen, loading) = (HashSet::from([root.clone()]), HashSet::new());
        self.explore(Graph { root: root.clone(), goal, seen, loading, has_failed: false }, root);
        Ok(())
    }

    /// Follows imports from `start` as far as they have come, and asks for the rest.
    fn explore(&self, mut graph: Graph, start: Url) {
        let (modules, mut unvisited) = (&mut *self.modules.borrow_mut(), vec![start]);
        while let Some(url) = unvisited.pop() {
            match modules.known.get(&url).cloned() {
                Some(Entry::Loaded(source)) => {
                    let new = source.imports.iter().filter(|&it| graph.seen.insert(it.clone()));
                    unvisited.extend(new.cloned());
                }
                Some(Entry::Failed) => graph.has_failed = true,
                Some(Entry::Loading) => drop(graph.loading.insert(url)),
                None => match modules.charge(MODULE) {
                    Ok(()) => {
                        self.load(Waiter::Module(url.clone()), self.module_request(&graph, &url));
                        modules.known.insert(url.clone(), Entry::Loading);
                        graph.loading.insert(url);
                    }
                    Err(full) => {
                        self.report(failure(full));
                        graph.has_failed = true;
                    }
                },
            }
        }
        if !graph.loading.is_empty() {
            return modules.waiting.push(graph);
        }
        let Graph { root, goal, seen, has_failed, .. } = graph;
        modules.settled.extend(seen);
        match goal {
            Goal::Element(node, lane, place) => {
                let script = match has_failed {
                    true => Script::External(node, None),
                    false => Script::Module(node, root),
                };
                self.queue.borrow_mut().arrive(lane, place, script);
            }
            Goal::Import(id) => self.news.borrow_mut().push_back(News::Imported(id, root)),
        }
    }

    /// A script's `crossorigin` holds for what it imports too, and its `integrity` for itself alone.
    fn module_request(&self, graph: &Graph, url: &Url) -> Subrequest {
        let mut request = Subrequest::anonymous(url.clone(), Destination::Module);
        if let Goal::Element(node, ..) = graph.goal {
            let attribute = |name| self.dom.borrow().attribute(node, name).unwrap_or_default();
            if attribute("crossorigin").eq_ignore_ascii_case("use-credentials") {
                request.credentials = Credentials::Include;
            }
            if *url == graph.root {
                request.integrity = attribute("integrity");
            }
        }
        request
    }
}

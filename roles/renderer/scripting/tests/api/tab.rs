//! Plays the renderer.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use blitz_dom::{BaseDocument, DocumentConfig, FontContext, NodeId, StyleThreading};
use blitz_traits::shell::{ColorScheme, Viewport};
use canvas::{Font, FontData};
use contracts::{
    ContentType, Framing, Headers, HistoryStep, LoadError, Locale, Point, Report, StorageError,
    Subrequest, TimeZone,
};
use markup::{Content, Source};
use scripting::{DecodedImage, Download, Host, Limits, LoadId, Scripts, Setting, Storage};
use url::Url;

pub(crate) const HOME: &str = "http://home.test/dir/page?q=1";

/// `same` and `throws` log only what is wrong.
const HELPERS: &str = "<script>
    const log = console.log, text = value => JSON.stringify(value);
    function same(got, wanted) {
        if (got !== wanted && (got instanceof Node || text(got) !== text(wanted)))
            log(`${text(got)} is not ${text(wanted)}`, new Error().stack);
    }
    function throws(name, action) {
        try { action(); log('nothing was thrown', new Error().stack) } catch (error) { same(error.name, name) }
    }
    document.currentScript.remove();
</script>";

/// What the host has been asked, and its state.
#[derive(Default)]
pub(crate) struct Record {
    pub(crate) loads: Vec<(LoadId, Subrequest)>,
    pub(crate) images: Vec<NodeId>,
    pub(crate) cookies: Vec<String>,
    pub(crate) items: BTreeMap<String, String>,
    pub(crate) lines: Vec<String>,
    pub(crate) activated: Vec<NodeId>,
    pub(crate) layouts: usize,
}

struct Fake(Rc<RefCell<Record>>, Rc<RefCell<BaseDocument>>, FontContext);

impl Host for Fake {
    fn begin_turn(&mut self, _: Duration) {}

    fn load(&mut self, id: LoadId, request: Subrequest) {
        self.0.borrow_mut().loads.push((id, request));
    }

    fn load_image(&mut self, image: NodeId) {
        self.0.borrow_mut().images.push(image);
    }

    fn image(&mut self, _: NodeId) -> Option<DecodedImage> {
        None
    }

    fn fonts_for(&mut self, _: &Font, _: &str, _: scripting::TextUse) -> &mut FontContext {
        &mut self.2
    }

    fn is_opaque_font(&self, _: &FontData) -> bool {
        false
    }

    fn cookies(&mut self) -> String {
        self.0.borrow().cookies.join("; ")
    }

    fn set_cookie(&mut self, line: String) {
        self.0.borrow_mut().cookies.push(line);
    }

    fn storage(&mut self) -> Option<&mut dyn Storage> {
        Some(self)
    }

    fn report(&mut self, report: Report) {
        self.0.borrow_mut().lines.push(match report {
            Report::Console(_, text) => text.as_raw().into(),
            other => other.to_string(),
        });
    }

    fn navigate(&mut self, url: Url, history: HistoryStep) {
        let verb = if history == HistoryStep::Push { "go to" } else { "replace" };
        self.0.borrow_mut().lines.push(format!("{verb} {url}"));
    }

    fn open_window(&mut self, url: Url) {
        self.0.borrow_mut().lines.push(format!("open {url}"));
    }

    fn activate(&mut self, node: NodeId) {
        self.0.borrow_mut().activated.push(node);
    }

    fn submit(&mut self, form: NodeId) {
        self.activate(form);
    }

    fn open_sheet(&mut self, _: NodeId) -> bool {
        true
    }

    fn restate_css(&mut self, css: &str) -> String {
        css.into()
    }

    fn restate_media(&mut self, queries: &str) -> String {
        queries.into()
    }

    fn restate_selectors(&mut self, list: &str) -> Option<String> {
        Some(list.into())
    }

    fn measure_svg(&mut self, _: NodeId, _: scripting::SvgQuestion) -> scripting::SvgAnswer {
        scripting::SvgAnswer::default()
    }

    fn lay_out(&mut self) {
        self.0.borrow_mut().layouts += 1;
        lay_out(&self.1);
    }
}

fn lay_out(document: &RefCell<BaseDocument>) {
    markup::guard::before_layout(&mut document.borrow_mut(), 0.0);
    document.borrow_mut().resolve(0.0);
}

impl Storage for Fake {
    fn get(&mut self, key: String) -> Result<Option<String>, StorageError> {
        Ok(self.0.borrow().items.get(&key).cloned())
    }

    fn set(&mut self, key: String, value: String) -> Result<(), StorageError> {
        if value.len() > 100 {
            return Err(StorageError::Quota("too long".into()));
        }
        self.0.borrow_mut().items.insert(key, value);
        Ok(())
    }

    fn remove(&mut self, key: String) -> Result<(), StorageError> {
        self.0.borrow_mut().items.remove(&key);
        Ok(())
    }

    fn clear(&mut self) -> Result<(), StorageError> {
        self.0.borrow_mut().items.clear();
        Ok(())
    }

    fn keys(&mut self) -> Result<Vec<String>, StorageError> {
        Ok(self.0.borrow().items.keys().cloned().collect())
    }
}

pub(crate) struct Tab {
    pub(crate) scripts: Scripts,
    pub(crate) document: Rc<RefCell<BaseDocument>>,
    pub(crate) record: Rc<RefCell<Record>>,
    pub(crate) now: Instant,
    /// Whether an image is on its way.
    pub(crate) is_loading: bool,
}

/// No test but those of time may run out of it, however busy the machine is.
pub(crate) fn patient() -> Limits {
    Limits { turn: Duration::from_secs(100), ..Limits::default() }
}

impl Tab {
    /// Opens a page that has the helpers, and runs what is due.
    pub(crate) fn open(html: &str) -> Self {
        Self::limited(html, patient())
    }

    pub(crate) fn limited(html: &str, limits: Limits) -> Self {
        let mut tab = Self::start(&[HELPERS, html].concat(), Framing::Viewport, limits).unwrap();
        tab.wait(0);
        tab
    }

    /// Opens a page for a user of this locale and time zone.
    pub(crate) fn abroad(html: &str, locale: &str, time_zone: &str) -> Self {
        let place = (locale.parse().unwrap(), time_zone.parse().unwrap());
        let html = [HELPERS, html].concat();
        let mut tab = Self::start_in(&html, Framing::Viewport, patient(), place).unwrap();
        tab.wait(0);
        tab
    }

    pub(crate) fn start(html: &str, framing: Framing, limits: Limits) -> Option<Self> {
        Self::start_in(html, framing, limits, Default::default())
    }

    fn start_in(
        html: &str,
        framing: Framing,
        limits: Limits,
        (locale, time_zone): (Locale, TimeZone),
    ) -> Option<Self> {
        let mut document = BaseDocument::new(DocumentConfig {
            base_url: Some(HOME.into()),
            viewport: Some(Viewport::new(400, 300, 1.0, ColorScheme::Light)),
            style_threading: StyleThreading::Sequential,
            ..Default::default()
        });
        let (bytes, content_type, depth) = (
            html.as_bytes(),
            &ContentType::parse("text/html;charset=utf-8"),
            markup::guard::MAX_DEPTH,
        );
        let source = Source { bytes, content_type, content: Content::Html, scripts: true, depth };
        let has_quirks = markup::parse(&mut document, &source).has_quirks;
        let setting = Setting {
            url: HOME.parse().unwrap(),
            framing,
            scale: Default::default(),
            has_quirks,
            locale,
            time_zone,
            delay: Duration::ZERO,
            wait_for: None,
        };
        let (document, record) = (Rc::new(RefCell::new(document)), Rc::<RefCell<_>>::default());
        let fonts = blitz_dom::build_single_font_ctx(dejavu::sans_mono::regular());
        let (host, now) = (Fake(record.clone(), document.clone(), fonts), Instant::now());
        let scripts = Scripts::start(&document, setting, host, limits, now)?;
        Some(Self { scripts, document, record, now, is_loading: false })
    }

    /// Moves the clock on, runs all that falls due, and lays the page out.
    pub(crate) fn wait(&mut self, milliseconds: u64) {
        let end = self.now + Duration::from_millis(milliseconds);
        loop {
            if !self.is_loading {
                self.scripts.resources_have_loaded();
            }
            let Some(due) = self.scripts.next_due().filter(|&due| due <= end) else { break };
            self.now = self.now.max(due);
            assert!(self.scripts.run(self.now));
        }
        self.now = end;
        lay_out(&self.document);
    }

    /// Takes what has been reported or asked for, a line each.
    pub(crate) fn lines(&self) -> Vec<String> {
        std::mem::take(&mut self.record.borrow_mut().lines)
    }

    pub(crate) fn answer(
        &mut self,
        name: &str,
        outcome: Result<Download, LoadError>,
    ) -> Subrequest {
        let loads = &mut self
            .record
            .borrow_mut()
            .loads
            .extract_if(.., |(_, request)| request.url.path().ends_with(name))
            .next();
        let (id, request) = loads.take().unwrap_or_else(|| panic!("{name} was not asked for"));
        self.scripts.deliver(id, outcome);
        self.wait(0);
        request
    }

    pub(crate) fn serve(
        &mut self,
        name: &str,
        status: u16,
        body: impl Into<Vec<u8>>,
    ) -> Subrequest {
        let url = Url::parse(HOME).unwrap().join(name).unwrap();
        let mut headers = Headers::default();
        headers.insert("x-name", name.parse().unwrap());
        self.answer(name, Ok(Download::Readable { url, status, headers, body: body.into() }))
    }

    pub(crate) fn find(&self, selector: &str) -> NodeId {
        self.document.borrow().query_selector(selector).unwrap().expect(selector)
    }

    /// Gives whether the default action is left to do.
    pub(crate) fn click(&mut self, selector: &str) -> bool {
        self.scripts.click(self.find(selector), Point { x: 3, y: 4 }, self.now)
    }
}

/// Runs `script` after `body`, and expects it to come to its end with nothing to report.
#[track_caller]
pub(crate) fn passes(body: &str, script: &str) {
    let tab = Tab::open(&format!("<body>{body}<script>{script}\n;log('done')</script>"));
    assert_eq!(tab.lines(), ["done"]);
}

/// Runs a test with as much stack as a role has.
pub(crate) fn as_role(test: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(8 << 20).spawn(test).unwrap().join().unwrap();
}

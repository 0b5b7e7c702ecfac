//! Runs the scripts of the page's own document, and is their host. An iframe has none.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use blitz_dom::{BaseDocument, FontContext, NodeId};
use contracts::{Framing, HistoryStep, LoadError, Navigation, Point, Report, Subrequest};
use scripting::{
    DecodedImage, Download, Limits, LoadId, Resource, Scripts, Setting, Storage, SvgAnswer,
    SvgQuestion, TextUse, processor_time,
};
use style::context::QuirksMode;
use url::Url;

use super::click::TargetedNavigation;
use super::clock::{Clock, Waiting};
use super::frame::{HtmlFrame, HtmlFrameId};
use super::sheet_access::SheetAccess;
use super::{Effect, Page, Pictures, Purpose, Stale, form, inline_svgs, svg};
use crate::fonts::{CanvasFonts, Fonts, Needs};
use crate::links::{Broker, Exposure, Fetched, Head, Stores};
use crate::mends::dialect;

/// What scripts have asked for, which the page does once they have returned.
enum Request {
    Effect(Effect),
    Navigate(Navigation),
    Activate(NodeId),
    Submit(NodeId),
    LoadImage(NodeId),
    LoadFonts(Box<Needs>),
}

pub(super) struct Running {
    scripts: Scripts,
    clock: Clock,
    broker: Broker,
    requests: Rc<RefCell<Vec<Request>>>,
    /// The page's pictures while scripts run, and otherwise none.
    pictures: Rc<RefCell<Pictures>>,
}

impl Running {
    pub(super) fn has_defined(&self, tag: &str) -> bool {
        self.scripts.has_defined(tag)
    }
}

struct Host {
    broker: Broker,
    requests: Rc<RefCell<Vec<Request>>>,
    /// Cookies and storage, with the document's path. Only a page from the web has them.
    stores: Option<(Stores, String)>,
    document: Rc<RefCell<BaseDocument>>,
    fonts: Rc<RefCell<Fonts>>,
    clock: Rc<Cell<f64>>,
    pictures: Rc<RefCell<Pictures>>,
    canvas_fonts: CanvasFonts,
    sheets: Rc<SheetAccess>,
    quirks: QuirksMode,
}

impl Host {
    fn ask(&self, request: Request) {
        self.requests.borrow_mut().push(request);
    }
}

impl scripting::Host for Host {
    fn begin_turn(&mut self, deadline: Duration) {
        self.broker.begin_scripts(deadline);
    }

    fn load(&mut self, id: LoadId, request: Subrequest) {
        self.ask(Request::Effect(Effect::Load(Purpose::Script(id), request.into())));
    }

    fn load_image(&mut self, image: NodeId) {
        self.ask(Request::LoadImage(image));
    }

    fn image(&mut self, image: NodeId) -> Option<DecodedImage> {
        let document = self.document.borrow();
        self.pictures
            .borrow()
            .for_canvas(document.get_node(image)?.element_data()?.raster_image_data()?)
    }

    fn fonts_for(&mut self, font: &canvas::Font, text: &str, usage: TextUse) -> &mut FontContext {
        if let Some(needs) = self.canvas_fonts.new_needs(font, text, usage) {
            match usage {
                TextUse::Drawn => _ = self.fonts.borrow_mut().supply(&needs),
                // Libraries measure a Chinese character to learn the height of a line.
                TextUse::Measured => _ = self.fonts.borrow_mut().fetch(&needs),
            }
            self.ask(Request::LoadFonts(needs.into()));
        }
        self.canvas_fonts.context(&self.fonts.borrow())
    }

    fn is_opaque_font(&self, face: &canvas::FontData) -> bool {
        self.fonts.borrow().is_opaque(face)
    }

    fn cookies(&mut self) -> String {
        self.stores.as_mut().map(|(stores, path)| stores.cookies(path)).unwrap_or_default()
    }

    fn set_cookie(&mut self, line: String) {
        if let Some((stores, path)) = &mut self.stores {
            stores.set_cookie(path, &line);
        }
    }

    fn storage(&mut self) -> Option<&mut dyn Storage> {
        Some(&mut self.stores.as_mut()?.0)
    }

    fn report(&mut self, report: Report) {
        self.ask(Request::Effect(Effect::Report(report)));
    }

    fn navigate(&mut self, url: Url, history: HistoryStep) {
        self.ask(Request::Navigate(Navigation { url, post: None, history }));
    }

    fn open_window(&mut self, url: Url) {
        self.ask(Request::Effect(Effect::OpenWindow(url)));
    }

    fn activate(&mut self, node: NodeId) {
        self.ask(Request::Activate(node));
    }

    fn submit(&mut self, form: NodeId) {
        self.ask(Request::Submit(form));
    }

    fn open_sheet(&mut self, owner: NodeId) -> bool {
        self.sheets.open(&mut self.document.borrow_mut(), owner, self.quirks)
    }

    fn restate_css(&mut self, css: &str) -> String {
        dialect::sheet(css, self.quirks).into_owned()
    }

    fn restate_media(&mut self, queries: &str) -> String {
        dialect::media_queries(queries).into()
    }

    fn restate_selectors(&mut self, list: &str) -> Option<String> {
        dialect::selector_list(list).map(String::from)
    }

    fn measure_svg(&mut self, element: NodeId, question: SvgQuestion) -> SvgAnswer {
        svg::measure(&self.document.borrow(), element, question, &mut self.fonts.borrow_mut())
    }

    /// The script deadline is lifted meanwhile: a long layout may take the turn past its limit, but
    /// is not a stuck script.
    fn lay_out(&mut self) {
        self.broker.end_scripts();
        let needs = Needs::restyled(&self.document, self.clock.get());
        self.fonts.borrow_mut().supply(&needs).apply(&self.document);
        inline_svgs::resolve_for_script(&self.document, &self.clock);
        self.broker.begin_scripts(processor_time() + Limits::default().turn);
    }
}

impl Page {
    pub(crate) fn start_scripts(&mut self, broker: &Broker, stores: Stores) {
        if !self.view.scripts {
            return;
        }
        let (top, requests) = (self.top(), Rc::<RefCell<_>>::default());
        let pictures = Rc::<RefCell<_>>::default();
        let is_web = matches!(top.url.scheme(), "http" | "https");
        let host = Host {
            broker: broker.clone(),
            requests: requests.clone(),
            stores: is_web.then(|| (stores, top.url.path().into())),
            document: top.document.clone(),
            fonts: self.fonts.clone(),
            clock: top.clock.clone(),
            pictures: pictures.clone(),
            canvas_fonts: CanvasFonts::default(),
            sheets: top.sheets.access.clone(),
            quirks: top.quirks(),
        };
        let (framing, limits, now) = (self.view.framing, Limits::default(), Instant::now());
        let setting = Setting {
            url: top.url.clone(),
            framing,
            scale: self.view.presentation.scale,
            has_quirks: top.has_quirks,
            locale: self.view.presentation.locale.clone(),
            time_zone: self.view.presentation.time_zone.clone(),
            delay: self.view.presentation.delay,
            wait_for: self.selectors.wait_for.clone(),
        };
        let scripts = Scripts::start(&top.document, setting, host, limits, now);
        let clock = if framing == Framing::Live { Clock::Real } else { Clock::own(now) };
        self.scripts = scripts.map(|scripts| Running {
            scripts,
            clock,
            broker: broker.clone(),
            requests,
            pictures,
        });
        self.drive(|_, _| ());
        self.announce_images();
    }

    /// Calls the scripts if there are any, with the page's time, and then does what they asked for.
    pub(super) fn drive<T>(&mut self, call: impl FnOnce(&mut Scripts, Instant) -> T) -> Option<T> {
        let Running { scripts, clock, broker, requests, pictures } = self.scripts.as_mut()?;
        let (before, began) = (scripts.revision(), processor_time());
        pictures.replace(std::mem::take(&mut self.pictures));
        let result = call(scripts, clock.now(Instant::now()));
        self.pictures = pictures.take();
        broker.end_scripts();
        clock.charge(processor_time() - began);
        let (requests, has_drawn) = (requests.take(), scripts.have_drawn());
        if scripts.revision() != before {
            self.invalidate(Stale::Elements);
        } else if has_drawn {
            self.invalidate(Stale::Pictures);
        }
        for request in requests {
            match request {
                Request::Effect(effect) => self.outbox.push(effect),
                Request::LoadImage(image) => {
                    self.frames.entry(HtmlFrameId::TOP).and_modify(|top| top.images.restart(image));
                    self.invalidate(Stale::Elements);
                }
                Request::LoadFonts(needs) => {
                    let top = self.frames.entry(HtmlFrameId::TOP);
                    top.and_modify(|top| top.find_fonts(&needs, &mut self.outbox));
                }
                Request::Activate(node) => self.activate(HtmlFrameId::TOP, node),
                Request::Submit(node) => {
                    let top = self.top();
                    let departure =
                        form::submit(&top.document.borrow(), node, &top.url, top.encoding);
                    departure
                        .into_iter()
                        .for_each(|departure| self.depart(HtmlFrameId::TOP, departure));
                }
                Request::Navigate(navigation) => {
                    self.depart(
                        HtmlFrameId::TOP,
                        TargetedNavigation { navigation, target: Some("_top".into()) },
                    );
                }
            }
        }
        Some(result)
    }

    /// Runs some of what is due, and says whether anything was.
    pub(crate) fn run_scripts(&mut self) -> bool {
        self.drive(Scripts::run).unwrap_or(false)
    }

    /// Gives when scripts next have work. Their `load` event waits while the page `is_loading`.
    pub(crate) fn scripts_due(&mut self, is_loading: bool, waiting: Waiting) -> Option<Instant> {
        let Running { scripts, clock, .. } = self.scripts.as_mut()?;
        if !is_loading {
            scripts.resources_have_loaded();
        }
        clock.plan(scripts.next_due(), waiting, Instant::now())
    }

    pub(super) fn note_answer(&mut self) {
        if let Some(running) = &mut self.scripts {
            running.clock.note_answer(Instant::now());
        }
    }

    pub(crate) fn scripts_have_settled(&self) -> bool {
        self.scripts.as_ref().is_none_or(|running| running.scripts.has_settled())
    }

    pub(crate) fn end_scripts(&mut self) {
        self.show_canvases();
        self.scripts = None;
    }

    /// Tells scripts of a click, and says whether its default action is still to be done.
    pub(super) fn dispatch_click(&mut self, node: NodeId, place: Point) -> bool {
        self.drive(|scripts, now| scripts.click(node, place, now)).unwrap_or(true)
    }

    pub(super) fn announce(&mut self, element: NodeId, resource: Resource) {
        if let Some(running) = &mut self.scripts {
            running.scripts.resource_ended(element, resource);
        }
        self.announce_layout();
    }

    pub(super) fn order_sheets(&mut self) {
        self.drive(|scripts, _| scripts.order_sheets());
        self.frames.entry(HtmlFrameId::TOP).and_modify(HtmlFrame::keep_added_sheets_last);
    }

    pub(super) fn announce_layout(&mut self) {
        if let Some(running) = &mut self.scripts {
            running.scripts.note_layout();
        }
    }

    /// Tells scripts of the images that have come or failed, which first get their sizes.
    pub(super) fn announce_images(&mut self) {
        // Until `discover` runs again, an image may be listed with a source that it no longer has.
        let is_wanted = self.scripts.is_some() && self.stale != Stale::Elements;
        let Some(top) = self.frames.get_mut(&HtmlFrameId::TOP).filter(|_| is_wanted) else {
            return;
        };
        let ended = top.take_ended_images(&self.pictures);
        if !ended.is_empty() {
            self.invalidate(Stale::Layout);
        }
        for (image, resource) in ended {
            self.announce(image, resource);
        }
    }

    pub(super) fn announce_jump(&mut self, url: &Url) {
        self.drive(|scripts, _| scripts.jump(url));
    }

    pub(super) fn deliver(&mut self, id: LoadId, outcome: Result<Fetched, LoadError>) {
        let download = outcome.map(|Fetched { exposure, bytes: body, .. }| match exposure {
            Exposure::Readable(Head { url, status, headers }) => {
                Download::Readable { url, status, headers, body }
            }
            Exposure::OpaqueWithBase(_) | Exposure::Opaque => Download::Opaque(body),
            Exposure::Redirect => Download::Redirect,
        });
        self.drive(|scripts, _| scripts.deliver(id, download));
    }
}

//! A document and its iframes. It does no I/O: it asks for it with effects, and is told the outcome.
//!
//! Blitz is given no way to load anything. The page finds what the DOM and the styles refer to, so
//! it knows what each response is for, and an image's bytes can go nowhere but to a decoder.

mod backgrounds;
mod canvases;
mod click;
mod clock;
mod form;
mod frame;
mod gaps;
mod iframes;
mod images;
mod inline_svgs;
mod page_rules;
mod pictures;
mod printing;
mod scripts;
mod selectors;
mod sheet_access;
mod sheets;
mod sources;
mod stationery;
mod summary;
pub(crate) mod svg;
mod view;
mod web_fonts;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::error::Error;
use std::rc::Rc;

use blitz_dom::{NodeId, local_name};
use contracts::{
    ContentType, Framing, HistoryStep, LoadError, Navigation, Point, Presentation, Report, Size,
    Subrequest,
};
use markup::guard::MAX_DEPTH;
use scripting::{LoadId, Resource};
use url::Url;

pub(crate) use self::clock::Waiting;
pub(crate) use self::frame::warm_up;
use self::frame::{HtmlFrame, HtmlFrameId};
pub(crate) use self::pictures::{PictureId, Pictures};
use self::printing::Printing;
pub(crate) use self::selectors::BadSelector;
use self::summary::Summary;
use self::view::Anchor;
pub(crate) use self::view::find_fragment;
use self::web_fonts::FontFileId;
use crate::fonts::{Fonts, Needs};
use crate::gaps::Gaps;
use crate::links::{Decoded, Fetched, Job};
use crate::mends;

/// How the broker wants a page shown.
pub(crate) struct View {
    pub(crate) viewport: Size,
    pub(crate) framing: Framing,
    /// Where to begin, in place of the URL's fragment.
    pub(crate) scroll: Option<Point>,
    pub(crate) scripts: bool,
    pub(crate) presentation: Presentation,
}

/// What a page asks of the world.
pub(crate) enum Effect {
    /// Answered by [`Page::loaded`].
    Load(Purpose, Box<Subrequest>),
    /// Answered by [`Page::decoded`].
    Decode(PictureId, Job),
    Report(Report),
    Navigate(Navigation),
    OpenWindow(Url),
}

/// What a load is for.
pub(crate) enum Purpose {
    Sheet(HtmlFrameId, sheets::Place),
    /// A `<link rel=preload>` for a stylesheet, whose `load` event often turns it on.
    Preload(NodeId),
    Font(HtmlFrameId, FontFileId),
    Picture(PictureId),
    Iframe(HtmlFrameId, NodeId),
    /// A script's source, or its `fetch`.
    Script(LoadId),
}

impl Purpose {
    /// Whether the page would flash unstyled if it were shown without it.
    pub(crate) fn blocks_rendering(&self) -> bool {
        matches!(self, Self::Sheet(HtmlFrameId::TOP, _))
    }

    /// Whether the `load` event waits for it. Scripts know of their own loads.
    pub(crate) fn delays_load_event(&self) -> bool {
        !matches!(self, Self::Script(_))
    }
}

/// Effects that are yet to happen, in order.
#[derive(Default)]
struct Outbox {
    effects: VecDeque<Effect>,
    /// The limits that have been reported.
    passed: BTreeSet<String>,
}

impl Outbox {
    fn push(&mut self, effect: Effect) {
        self.effects.push_back(effect);
    }

    fn embed(&mut self, purpose: Purpose, url: Url) {
        self.push(Effect::Load(purpose, Subrequest::embed(url).into()));
    }

    fn report(&mut self, report: Report) {
        self.push(Effect::Report(report));
    }

    /// Reports a limit the first time that the page passes it. `what` completes "the page uses".
    fn report_limit(&mut self, what: String) {
        if self.passed.insert(what.clone()) {
            self.report(Report::Unsupported(what.into()));
        }
    }
}

/// The earliest step of making a frame that has to be done again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stale {
    Nothing,
    /// A picture has come or been drawn, which may or may not move anything.
    Pictures,
    Layout,
    /// The styles have changed, and with them the fonts and generated images that are used.
    Fonts,
    /// The DOM has changed, and with it what the page refers to.
    Elements,
}

pub(crate) struct Page {
    frames: BTreeMap<HtmlFrameId, HtmlFrame>,
    /// Shared with scripts, which can ask for a layout.
    fonts: Rc<RefCell<Fonts>>,
    /// The font needs that `follow_styles` found, kept so that the first layout need not find them
    /// again.
    needs: Option<Needs>,
    scripts: Option<scripts::Running>,
    pictures: Pictures,
    outbox: Outbox,
    view: View,
    selectors: selectors::Selectors,
    summary: Summary,
    /// What each layout scrolls to, until the user scrolls.
    anchor: Option<Anchor>,
    stale: Stale,
    /// Counts layouts.
    revision: u64,
    /// Counts the documents that iframes have asked for.
    iframes: usize,
    newest_frame: HtmlFrameId,
    /// The iframes of other origins that have not been reported yet, and their URLs.
    blocked: BTreeMap<(HtmlFrameId, NodeId), Url>,
    gaps: Gaps,
    /// The layout that was last searched for gaps.
    searched: Option<u64>,
    /// `None` unless it is to become a PDF.
    printing: Option<Box<Printing>>,
}

impl Page {
    pub(crate) fn open(
        url: Url,
        content_type: &ContentType,
        bytes: Vec<u8>,
        mut view: View,
        fonts: Fonts,
    ) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let is_printed = view.framing == Framing::Sheets;
        if is_printed {
            view.viewport = printing::default_viewport(&view.presentation);
        }
        let mut page = Self {
            frames: BTreeMap::new(),
            fonts: Rc::new(fonts.into()),
            needs: None,
            scripts: None,
            pictures: if is_printed { Pictures::for_print() } else { Pictures::default() },
            outbox: Outbox::default(),
            anchor: Anchor::first(&view, &url),
            view,
            selectors: Default::default(),
            summary: Summary::default(),
            stale: Stale::Elements,
            revision: 0,
            iframes: 0,
            newest_frame: HtmlFrameId::TOP,
            blocked: BTreeMap::new(),
            gaps: Gaps::default(),
            searched: None,
            printing: None,
        };
        let top =
            HtmlFrame::new(HtmlFrameId::TOP, url, MAX_DEPTH, &page.view, &page.fonts.borrow());
        page.selectors =
            selectors::Selectors::parse(&top.document.borrow(), &page.view.presentation)?;
        page.fill(top, content_type, bytes)?;
        if is_printed {
            page.begin_printing();
        }
        page.discover();
        Ok(page)
    }

    fn top(&self) -> &HtmlFrame {
        &self.frames[&HtmlFrameId::TOP]
    }

    fn invalidate(&mut self, step: Stale) {
        self.stale = self.stale.max(step);
    }

    /// Returns whether `step` is the one to do now. If so, `next` becomes the stale step.
    fn begin(&mut self, step: Stale, next: Stale) -> bool {
        let is_due = self.stale == step;
        if is_due {
            self.stale = next;
        }
        is_due
    }

    pub(crate) fn next_effect(&mut self) -> Option<Effect> {
        self.outbox.effects.pop_front()
    }

    pub(crate) fn loaded(
        &mut self,
        purpose: Purpose,
        url: Url,
        outcome: Result<Fetched, LoadError>,
    ) {
        self.note_answer();
        if let Purpose::Script(id) = purpose {
            return self.deliver(id, outcome);
        }
        let outcome = outcome.and_then(|fetched| match fetched.head() {
            Some(head) if !(200..300).contains(&head.status) => Err(LoadError::Status(head.status)),
            _ => Ok(fetched),
        });
        match (&purpose, &outcome) {
            (Purpose::Font(..), Err(LoadError::Cors)) => return self.outbox.embed(purpose, url),
            (&Purpose::Font(frame, id), Err(_)) => self.add_font(frame, id, None),
            _ => {}
        }
        let (link, picture) = match &purpose {
            Purpose::Sheet(HtmlFrameId::TOP, place) => (place.element(), None),
            &Purpose::Preload(link) => (Some(link), None),
            &Purpose::Picture(picture) => (None, Some(picture)),
            _ => (None, None),
        };
        let outcome = outcome.and_then(|fetched| self.apply(purpose, &url, fetched));
        if let Err(error) = outcome {
            self.outbox.report(Report::LoadFailed(url.as_str().into(), error));
            if let Some(picture) = picture {
                self.pictures.give_up(picture);
                self.announce_images();
            }
        }
        if let Some(link) = link {
            self.announce(link, outcome.map_or(Resource::Failed, |()| Resource::Linked));
        }
    }

    fn apply(&mut self, purpose: Purpose, url: &Url, fetched: Fetched) -> Result<(), LoadError> {
        match purpose {
            Purpose::Sheet(frame, place) => {
                let Some(frame) = self.frames.get_mut(&frame) else { return Ok(()) };
                frame.add_sheet(place, url, &fetched, &mut self.outbox)?;
                self.invalidate(Stale::Fonts);
            }
            Purpose::Preload(_) => {}
            Purpose::Font(frame, id) => self.add_font(frame, id, Some(fetched)),
            Purpose::Picture(id) => self.pictures.decode(id, fetched, &mut self.outbox),
            Purpose::Iframe(parent, node) => self.add_iframe(parent, node, url, fetched)?,
            Purpose::Script(id) => self.deliver(id, Ok(fetched)),
        }
        Ok(())
    }

    fn add_font(&mut self, frame: HtmlFrameId, id: FontFileId, file: Option<Fetched>) {
        if let Some(frame) = self.frames.get_mut(&frame) {
            frame.fonts.answered(id, file, &mut self.fonts.borrow_mut());
            self.invalidate(Stale::Layout);
        }
    }

    pub(crate) fn decoded(&mut self, picture: PictureId, outcome: Result<Decoded, String>) {
        let (has_scripts, outbox) = (self.scripts.is_some(), &mut self.outbox);
        self.pictures.decoded(picture, outcome, has_scripts, &mut self.fonts.borrow_mut(), outbox);
        self.invalidate(Stale::Pictures);
        self.announce_images();
    }

    /// Asks for what the DOM refers to. Gives `false` if the DOM has not changed since it last did.
    pub(crate) fn discover(&mut self) -> bool {
        if !self.begin(Stale::Elements, Stale::Fonts) {
            return false;
        }
        // An `<iframe>` holds a reference to its document while it shows it. Drop the frames that
        // no element refers to.
        self.frames
            .retain(|&id, frame| id == HtmlFrameId::TOP || Rc::strong_count(&frame.document) > 1);
        for frame in self.frames.values_mut() {
            let is_defined =
                |tag: &str| self.scripts.as_ref().is_some_and(|it| it.has_defined(tag));
            frame.survey(is_defined, &mut self.outbox);
            let has_scripts = self.view.scripts && frame.id == HtmlFrameId::TOP;
            frame.find_sheets(has_scripts, &mut self.outbox);
            frame.find_images(self.view.presentation.scale, &mut self.pictures, &mut self.outbox);
        }
        self.find_iframes();
        self.summary = Summary::of(self.top());
        self.announce_images();
        true
    }

    /// Asks for the fonts and images that the styles show to be needed. Gives `false` if no style
    /// has changed since it last did.
    pub(crate) fn follow_styles(&mut self) -> bool {
        if !self.begin(Stale::Fonts, Stale::Layout) {
            return false;
        }
        self.order_sheets();
        // Before the first layout, find them from the styles alone: styling is cheap, and what
        // comes later would undo a layout. Later on a layout has to come first, since only a
        // layout picks up a new viewport.
        if self.revision == 0
            && let Some(top) = self.frames.get_mut(&HtmlFrameId::TOP)
        {
            let needs = self.needs.insert(Needs::restyled(&top.document, top.clock.get()));
            // The images come first, so that they are decoded while the fonts are unpacked.
            if mends::generate_early(&mut top.document.borrow_mut()) {
                top.find_generated_images(&mut self.pictures, &mut self.outbox);
            }
            top.find_fonts(needs, &mut self.outbox);
        }
        true
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.stale != Stale::Nothing
    }

    pub(crate) fn was_laid_out(&self) -> bool {
        self.revision > 0
    }

    /// Lays out what has come, and asks for what only a layout shows to be needed.
    pub(crate) fn lay_out(&mut self) {
        self.show_canvases();
        self.order_sheets();
        self.fit_to_paper();
        let mut has_moved = std::mem::replace(&mut self.stale, Stale::Nothing) > Stale::Pictures;
        if !self.was_laid_out() {
            let (known, HtmlFrame { document, clock, .. }) = (self.needs.take(), self.top());
            let needs = known.unwrap_or_else(|| Needs::restyled(document, clock.get()));
            self.fonts.borrow_mut().supply(&needs).apply(document);
        }
        self.revision += 1;
        for frame in self.frames.values() {
            has_moved |= frame.size_images(&self.pictures);
        }
        let is_changed = has_moved;
        while has_moved {
            frame::resolve(&self.top().document, &self.top().clock);
            has_moved = false;
            for frame in self.frames.values_mut() {
                let needs = Needs::of(&frame.document.borrow());
                self.fonts.borrow_mut().supply(&needs);
                frame.find_fonts(&needs, &mut self.outbox);
                has_moved |= frame.widen_svgs(&self.pictures);
                has_moved |= frame.find_generated_images(&mut self.pictures, &mut self.outbox);
            }
            has_moved |= self.fonts.borrow_mut().apply(&self.top().document);
        }
        let (scale, pictures, outbox) =
            (self.view.presentation.scale, &mut self.pictures, &mut self.outbox);
        for frame in self.frames.values_mut() {
            if is_changed {
                frame.draw_svgs(scale, &mut self.fonts.borrow_mut(), pictures, outbox);
            }
            frame.letter_svgs(&mut self.fonts.borrow_mut(), pictures, outbox);
            frame.fit_images(scale, pictures, outbox);
            frame.find_backgrounds(scale, pictures, outbox);
        }
        self.return_to_anchor();
    }

    /// Changes whenever the page's pixels may have.
    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// Follows the `Refresh` header, or else a `<meta http-equiv=refresh>`, if it has no delay.
    pub(crate) fn refresh(&mut self, header: &str) {
        let top = self.top();
        let document = top.document.borrow();
        let mut metas =
            top.notable.iter(&document).filter(|(_, it)| it.name.local == local_name!("meta"));
        let content = metas.find_map(|(_, meta)| {
            let is_refresh = meta.attr(local_name!("http-equiv"))?.eq_ignore_ascii_case("refresh");
            meta.attr(local_name!("content")).filter(|_| is_refresh)
        });
        let url = match click::instant_refresh(header) {
            Some(reference) => top.url.join(reference).ok(),
            None => content.and_then(click::instant_refresh).and_then(|it| top.resolve_url(it)),
        };
        drop(metas);
        drop(document);
        // A page that refreshes to itself would never be shown.
        if let Some(url) = url.filter(|url| *url != top.url) {
            self.navigate(Navigation { url, post: None, history: HistoryStep::Replace });
        }
    }
}

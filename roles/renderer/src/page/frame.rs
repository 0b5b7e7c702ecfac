//! One document in Blitz: the page's own, or an iframe's.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::error::Error;
use std::rc::Rc;
use std::sync::LazyLock;

use blitz_dom::traversal::TreeTraverser;
use blitz_dom::{
    BaseDocument, DocumentConfig, ElementData, LocalName, MediaType, NodeId, UserAgentStylesheet,
    local_name,
};
use blitz_traits::shell::{ColorScheme, Viewport};
use contracts::{ContentType, Framing};
use encoding_rs::{Encoding, UTF_8};
use markup::{Content, Parsed, Source};
use style::context::QuirksMode;
use url::Url;

use super::images::Images;
use super::sheets::Sheets;
use super::view::fragment_target;
use super::web_fonts::WebFonts;
use super::{Outbox, Page, Stale, View};
use crate::fonts::Fonts;
use crate::mends::dialect::{self, States, StyleAttributes};
use crate::mends::{self, DEFAULTS, Hints};

/// Seconds that each layout moves the clock on. A still picture shows animations at their end.
const ANIMATION_SKIP: f64 = 3600.0;

/// What an image document's `<img>` names. Nothing is loaded for it.
const OWN_IMAGE: &str = "about:image";

static WITH_SCRIPTS: LazyLock<UserAgentStylesheet> =
    LazyLock::new(|| UserAgentStylesheet::parse("noscript { display: none !important }"));

/// Parses the built-in stylesheets once, for every renderer that a zygote forks.
pub(crate) fn warm_up() {
    user_agent_sheets(true);
}

fn user_agent_sheets(scripts: bool) -> Vec<UserAgentStylesheet> {
    mends::enable_features();
    let mut sheets = vec![UserAgentStylesheet::default_sheet(), DEFAULTS.clone()];
    sheets.extend(scripts.then(|| WITH_SCRIPTS.clone()));
    sheets
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HtmlFrameId(pub(super) usize);

impl HtmlFrameId {
    pub(super) const TOP: Self = Self(0);
    /// The document for the margins of a PDF's sheets, which is none of the page's frames.
    pub(super) const STATIONERY: Self = Self(usize::MAX);
}

pub(super) struct HtmlFrame {
    pub(super) id: HtmlFrameId,
    pub(super) url: Url,
    pub(super) document: Rc<RefCell<BaseDocument>>,
    pub(super) encoding: &'static Encoding,
    pub(super) has_quirks: bool,
    style_attributes: StyleAttributes,
    states: States,
    /// The levels of elements that it may have.
    pub(super) depth: usize,
    /// The iframe that shows it.
    pub(super) host: Option<(HtmlFrameId, NodeId)>,
    /// What each iframe's attributes last asked for.
    pub(super) iframes: HashMap<NodeId, super::iframes::Contents>,
    pub(super) sheets: Sheets,
    pub(super) fonts: WebFonts,
    pub(super) images: Images,
    pub(super) clock: Rc<Cell<f64>>,
    pub(super) notable: NotableElements,
    hints: Hints,
}

/// The elements that load something, describe the page or need a mend, in order. A walk of a large
/// tree takes milliseconds, so all that look for them share one.
#[derive(Default)]
pub(super) struct NotableElements(Vec<NodeId>);

impl NotableElements {
    fn of(document: &BaseDocument) -> Self {
        let found = all_elements(document).filter(|(_, element)| {
            matches!(
                element.name.local,
                local_name!("iframe")
                    | local_name!("img")
                    | local_name!("link")
                    | local_name!("meta")
                    | local_name!("style")
                    | local_name!("svg")
                    | local_name!("title")
            ) || Hints::concern(element)
                || States::is_custom(element)
                || element.style_attribute.is_some()
        });
        Self(found.map(|(id, _)| id).collect())
    }

    pub(super) fn iter<'a>(
        &self,
        document: &'a BaseDocument,
    ) -> impl Iterator<Item = (NodeId, &'a ElementData)> {
        self.0.iter().filter_map(|&id| Some((id, document.get_node(id)?.element_data()?)))
    }
}

impl HtmlFrame {
    /// An empty document.
    pub(super) fn new(id: HtmlFrameId, url: Url, depth: usize, view: &View, fonts: &Fonts) -> Self {
        let is_printed = view.framing == Framing::Sheets;
        let mut ua_stylesheets = user_agent_sheets(view.scripts && id == HtmlFrameId::TOP);
        ua_stylesheets.extend(is_printed.then(|| mends::breaks::DEFAULTS.clone()));
        let document = BaseDocument::new(DocumentConfig {
            media_type: is_printed.then(MediaType::print),
            viewport: Some(viewport(view)),
            base_url: Some(url.to_string()),
            ua_stylesheets,
            font_ctx: Some(fonts.context()),
            ..DocumentConfig::default()
        });
        let document = Rc::new(RefCell::new(document));
        Self {
            id,
            url,
            document,
            encoding: UTF_8,
            has_quirks: false,
            style_attributes: StyleAttributes::default(),
            states: States::default(),
            depth,
            host: None,
            iframes: HashMap::new(),
            sheets: Sheets::default(),
            fonts: WebFonts::default(),
            images: Images::default(),
            clock: Rc::default(),
            notable: NotableElements::default(),
            hints: Hints::default(),
        }
    }

    /// Finds the notable elements anew. `is_defined` knows the tags of custom elements.
    pub(super) fn survey(&mut self, is_defined: impl Fn(&str) -> bool, outbox: &mut Outbox) {
        let (document, quirks) = (&mut *self.document.borrow_mut(), self.quirks());
        self.notable = NotableElements::of(document);
        let custom = self.notable.iter(document).filter(|(_, it)| States::is_custom(it));
        let undefined =
            custom.filter(|(_, it)| !is_defined(&it.name.local)).map(|(id, _)| id).collect();
        let target = self.url.fragment().and_then(|it| fragment_target(document, it));
        self.states.update(document, undefined, target);
        mends::restyle_after_change(document);
        if !self.hints.update(document, &self.notable.0) {
            let most = Hints::MAX_RULES;
            outbox.report_limit(format!("more than {most} values of presentational attributes"));
        }
        self.style_attributes.update(document, &self.notable.0, quirks);
    }

    pub(super) fn quirks(&self) -> QuirksMode {
        if self.has_quirks { QuirksMode::Quirks } else { QuirksMode::NoQuirks }
    }

    pub(super) fn resolve_url(&self, reference: &str) -> Option<Url> {
        self.document.borrow().base_url().join(reference).ok()
    }
}

/// Brings a document's styles and layout up to date, those of its iframes too.
pub(super) fn resolve(document: &RefCell<BaseDocument>, clock: &Cell<f64>) {
    let document = &mut *document.borrow_mut();
    if clock.get() > 0.0 {
        mends::animations::revive(document, clock.get());
    }
    mends::lay_out(document, clock.get());
    if document.is_animating() {
        clock.update(|seconds| seconds + ANIMATION_SKIP);
        mends::lay_out(document, clock.get());
    }
}

impl Page {
    /// Parses a document into an empty frame, and adds that to the page.
    pub(super) fn fill(
        &mut self,
        mut frame: HtmlFrame,
        content_type: &ContentType,
        bytes: Vec<u8>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let content = Content::of(content_type, &frame.url, &bytes)?;
        let (scripts, depth) = (self.view.scripts && frame.id == HtmlFrameId::TOP, frame.depth);
        let parse = |bytes: &[u8], content_type: &ContentType| {
            let source = Source { bytes, content_type, content, scripts, depth };
            markup::parse(&mut frame.document.borrow_mut(), &source)
        };
        let Parsed { encoding, has_quirks } = if content == Content::Image {
            let url = Url::parse(&format!("{OWN_IMAGE}#{}", frame.id.0))?;
            let markup =
                format!("<body style=margin:0><img src={url} style=display:block;max-width:100%>");
            self.pictures.supply(url, frame.url.as_str(), bytes, &mut self.outbox);
            parse(markup.as_bytes(), &ContentType::default())
        } else {
            parse(&bytes, content_type)
        };
        (frame.encoding, frame.has_quirks) = (encoding, has_quirks);
        if has_quirks {
            mends::enter_quirks_mode(&mut frame.document.borrow_mut());
        }
        if frame.id == HtmlFrameId::TOP {
            let css = self.view.presentation.css.iter();
            let css = css.map(|it| (dialect::sheet(it, frame.quirks()).into(), frame.url.clone()));
            frame.add_css(&Vec::from_iter(css), &mut self.outbox);
        }
        self.frames.insert(frame.id, frame);
        self.invalidate(Stale::Elements);
        Ok(())
    }
}

pub(super) fn viewport(view: &View) -> Viewport {
    let scheme = if view.presentation.is_dark { ColorScheme::Dark } else { ColorScheme::Light };
    Viewport::new(view.viewport.width(), view.viewport.height(), 1.0, scheme)
}

/// The document's elements, in order.
pub(super) fn all_elements(
    document: &BaseDocument,
) -> impl Iterator<Item = (NodeId, &ElementData)> {
    TreeTraverser::new(document).filter_map(|id| Some((id, document.tree()[id].element_data()?)))
}

/// The document's elements of one name, in order.
pub(super) fn elements(
    document: &BaseDocument,
    name: LocalName,
) -> impl Iterator<Item = (NodeId, &ElementData)> {
    all_elements(document).filter(move |(_, element)| element.name.local == name)
}

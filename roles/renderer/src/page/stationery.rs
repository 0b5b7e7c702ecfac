//! What `@page` asks for: the paper, its margins, and the boxes in them, such as page numbers.
//!
//! The rules style a document of their own, with an element for each sheet. A sample of it, with one
//! sheet of each kind, gives the sizes, and asks for fonts and images while the page still loads.

use std::fmt::Write;
use std::sync::LazyLock;

use blitz_dom::{Atom, BaseDocument, Node, UserAgentStylesheet, local_name};
use contracts::Paper;
use peniko::kurbo::{Insets, Rect, Size};
use style::properties::style_structs::Position;
use style::properties::{ComputedValues, LonghandId, PropertyDeclarationId};
use style::values::computed::{self, ContentItem, Length, LengthPercentage};
use style::values::generics::length::GenericMargin;

use super::frame::all_elements;
use crate::mends::dialect::pages::{MARGIN_BOXES, SHEET};
use crate::mends::dialect::{marker, marker_name};
use crate::mends::{border, content_items};
use crate::print::pdf::POINTS;

pub(super) static DEFAULTS: LazyLock<UserAgentStylesheet> =
    LazyLock::new(|| UserAgentStylesheet::parse(include_str!("stationery.css")));

static ORIENTATION: LazyLock<Atom> = LazyLock::new(|| marker_name("page-orientation"));
static SIZE: LazyLock<Atom> = LazyLock::new(|| marker_name("size"));

/// A sheet's margin where no rule sets one, in CSS pixels. `stationery.css` has it too.
const MARGIN: f64 = 96.0 / 2.54;

/// The least room for the page, in CSS pixels. Margins that leave less are not used.
const MIN_ROOM: f64 = 32.0;

/// What the boxes in the margins inherit from the page's root, beside its custom properties.
const INHERITED: [LonghandId; 6] = [
    LonghandId::Color,
    LonghandId::FontFamily,
    LonghandId::FontSize,
    LonghandId::FontStyle,
    LonghandId::FontWeight,
    LonghandId::LineHeight,
];

/// Which of the pseudo-classes of `@page` a sheet has.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub(super) index: usize,
    pub(super) is_blank: bool,
}

impl Kind {
    /// One of each, in the order of [`Self::slot`].
    const ALL: [Self; 5] = [
        Self { index: 0, is_blank: false },
        Self { index: 1, is_blank: false },
        Self { index: 2, is_blank: false },
        Self { index: 1, is_blank: true },
        Self { index: 2, is_blank: true },
    ];

    fn slot(self) -> usize {
        let side = if self.index == 0 { 0 } else { 2 - self.index % 2 };
        side + 2 * usize::from(self.is_blank)
    }

    fn classes(self) -> &'static str {
        ["first right", "left", "right", "left blank", "right blank"][self.slot()]
    }
}

/// One kind of sheet.
#[derive(Clone, Default)]
struct Form {
    margins: Insets,
    /// Where the page goes.
    area: Rect,
    /// The margin boxes that have content: each one's name, and the other classes that place it.
    boxes: Vec<(&'static str, String)>,
}

#[derive(Clone)]
pub(super) struct Stationery {
    pub(super) paper: Paper,
    forms: [Form; Kind::ALL.len()],
    /// What the rules ask for and do not get.
    gaps: Vec<&'static str>,
}

impl Stationery {
    /// What a page without `@page` gets.
    pub(super) fn plain(paper: Paper) -> Self {
        let margins = Insets::uniform(MARGIN);
        let form = Form {
            margins,
            area: room(paper, margins).unwrap_or(pixels(paper).to_rect()),
            boxes: Vec::new(),
        };
        Self { paper, forms: std::array::from_fn(|_| form.clone()), gaps: Vec::new() }
    }

    /// The markup of a sample that has each box that `rules` name.
    pub(super) fn sample(&self, rules: &str) -> String {
        let named = MARGIN_BOXES.into_iter().filter(|name| rules.contains(name));
        let (mut all, boxes) =
            (self.clone(), Vec::from_iter(named.map(|name| (name, String::new()))));
        all.forms.iter_mut().for_each(|form| form.boxes.clone_from(&boxes));
        all.markup(&Kind::ALL).replacen("<body>", "<body class=sample>", 1)
    }

    /// Reads a [sample](Self::sample) that has been styled. Of the page's `size`, only a bare
    /// `landscape` applies to a paper that the embedder has `chosen`.
    pub(super) fn read(sample: &BaseDocument, chosen: Option<Paper>) -> Self {
        // Each sheet has two such elements, of which the first is only its background.
        let sheets =
            all_elements(sample).filter(|(_, it)| &*it.name.local == SHEET).skip(1).step_by(2);
        let sheets = Vec::from_iter(sheets.map(|(id, _)| &sample.tree()[id]));
        let paper_of = |sheet: &&Node| {
            let style = sheet.primary_styles();
            let size = style.as_ref().and_then(|it| marker(it, &SIZE));
            let size = size.filter(|it| chosen.is_none() || it.eq_ignore_ascii_case("landscape"));
            chosen.unwrap_or_default().with_size(size.unwrap_or("auto")).ok()
        };
        let paper = sheets.first().and_then(paper_of);
        let mut all = Self::plain(paper.or(chosen).unwrap_or_default());
        if paper.is_none() {
            all.gaps
                .push("a `size` of `@page` other than a named paper or lengths from 10mm to 200in");
        } else if sheets.iter().any(|it| paper_of(it) != paper) {
            all.gaps.push("sheets of different sizes");
        }
        for (form, sheet) in all.forms.iter_mut().zip(sheets) {
            all.gaps.extend(sheet.primary_styles().and_then(|it| unsupported(&it)));
            if margin_boxes(sheet).any(shows_other_counter) {
                all.gaps.push("a counter other than `page` and `pages` in a margin box");
            }
            match Form::read(sheet, all.paper) {
                Some(read) => *form = read,
                None => all.gaps.push("`@page` margins that leave no room"),
            }
        }
        all
    }

    pub(super) fn size(&self) -> Size {
        pixels(self.paper)
    }

    /// Where the page goes on the sheet with this index.
    pub(super) fn area(&self, index: usize) -> Rect {
        self.forms[Kind { index, is_blank: false }.slot()].area
    }

    /// The viewport: an ordinary sheet's area. The page is laid out once, so for the narrowest.
    pub(super) fn viewport(&self) -> Rect {
        let (usual, widths) = (self.area(2), [0, 1, 2].map(|it| self.area(it).width()));
        usual.with_size((widths.into_iter().fold(f64::MAX, f64::min), usual.height()))
    }

    /// What a PDF of this many sheets lacks.
    pub(super) fn gaps(&self, sheets: usize) -> impl Iterator<Item = &'static str> {
        let is_wider = |index| self.area(index).width() > self.viewport().width() + 1.0;
        let uneven = (0..sheets.min(3))
            .any(is_wider)
            .then_some("`@page` margins that leave sheets different widths");
        self.gaps.iter().copied().chain(uneven)
    }

    /// The room that each sheet takes in their document.
    pub(super) fn pitch(&self) -> Size {
        Size::new(self.size().width, self.size().height.ceil())
    }

    /// The markup of these sheets.
    pub(super) fn markup(&self, sheets: &[Kind]) -> String {
        let (size, count) = (self.size(), sheets.len());
        let mut markup = String::from("<!doctype html><body>");
        for (number, kind) in (1..).zip(sheets) {
            let (classes, form) = (kind.classes(), &self.forms[kind.slot()]);
            let _ = write!(
                markup,
                "<div style='width:{}px;height:{}px;counter-reset:page {number} pages {count}'>\
                 <{SHEET} class='{classes}'></{SHEET}><{SHEET} class='{classes}'>{}</{SHEET}></div>",
                size.width,
                self.pitch().height,
                form.edges(size),
            );
        }
        markup
    }
}

impl Form {
    fn read(sheet: &Node, paper: Paper) -> Option<Self> {
        let (style, size) = (sheet.primary_styles()?, pixels(paper));
        let sides = |[left, top, right, bottom]: [Option<&LengthPercentage>; 4]| {
            let of = |side: Option<&LengthPercentage>, whole: f64| {
                side.map_or(0.0, |it| {
                    f64::from(it.resolve(Length::new(whole as f32)).px()).max(0.0)
                })
            };
            Insets::new(
                of(left, size.width),
                of(top, size.height),
                of(right, size.width),
                of(bottom, size.height),
            )
        };
        let (m, p) = (style.get_margin(), style.get_padding());
        let margins = [&m.margin_left, &m.margin_top, &m.margin_right, &m.margin_bottom];
        let margins = sides(margins.map(|side| match side {
            GenericMargin::LengthPercentage(it) => Some(it),
            _ => None,
        }));
        let padding = [&p.padding_left, &p.padding_top, &p.padding_right, &p.padding_bottom];
        let area = room(paper, margins + border(&style) + sides(padding.map(|it| Some(&it.0))))?;
        Some(Self { margins, area, boxes: margin_boxes(sheet).filter_map(read_box).collect() })
    }

    fn edges(&self, size: Size) -> String {
        let Insets { x0: left, y0: top, x1: right, y1: bottom } = self.margins;
        let xs = [0.0, left, size.width - right, size.width];
        let ys = [0.0, top, size.height - bottom, size.height];
        // The column and the row of each corner and side, in the order of `MARGIN_BOXES`.
        let places = [(0, 0), (2, 0), (0, 2), (2, 2), (1, 0), (1, 2), (0, 1), (2, 1)];
        let (corners, sides) = MARGIN_BOXES.split_at(4);
        let mut markup = String::new();
        for (names, (column, row)) in corners.chunks(1).chain(sides.chunks(3)).zip(places) {
            let boxes = Vec::from_iter(self.boxes.iter().filter(|it| names.contains(&it.0)));
            let (x, y) = (xs[column], ys[row]);
            let (width, height) = (xs[column + 1] - x, ys[row + 1] - y);
            if boxes.is_empty() || width <= 0.0 || height <= 0.0 {
                continue;
            }
            let upright = if row == 1 { "upright" } else { "" };
            let is_centred = boxes.iter().any(|it| names.get(1) == Some(&it.0));
            let centred = if is_centred { "centred" } else { "" };
            let _ = write!(
                markup,
                "<bulkhead-edge class='{upright} {centred}' \
                 style='left:{x}px;top:{y}px;width:{width}px;height:{height}px'>"
            );
            for (name, classes) in boxes {
                let _ =
                    write!(markup, "<bulkhead-margin class='{name} {classes}'></bulkhead-margin>");
            }
            markup.push_str("</bulkhead-edge>");
        }
        markup
    }
}

fn margin_boxes(sheet: &Node) -> impl Iterator<Item = &Node> {
    let edges = sheet.children.iter().map(|&id| sheet.with(id));
    edges.flat_map(|edge| edge.children.iter().map(|&id| edge.with(id)))
}

/// The sheets are a document of their own, where each of the page's counters is 0.
fn shows_other_counter(margin_box: &Node) -> bool {
    let is_other = |item: &ContentItem| match item {
        ContentItem::Counter(name, ..) | ContentItem::Counters(name, ..) => {
            !matches!(&*name.0, "page" | "pages")
        }
        _ => false,
    };
    margin_box.primary_styles().is_some_and(|style| content_items(&style).iter().any(is_other))
}

/// `None` if it has no content, and so is not there at all.
fn read_box(node: &Node) -> Option<(&'static str, String)> {
    let style = node.primary_styles().filter(|it| !content_items(it).is_empty())?;
    let name = node.attr(local_name!("class"))?.trim();
    let Position { width, height, .. } = style.get_position();
    let sized = |size: &computed::Size, class| if size.is_auto() { "" } else { class };
    let (wide, high) = (sized(width, "has-width"), sized(height, "has-height"));
    let aligned = match &*value(&style, LonghandId::BaselineShift) {
        "top" => "to-top",
        "bottom" => "to-bottom",
        _ => "",
    };
    let classes = format!("{aligned} {wide} {high}");
    Some((MARGIN_BOXES.into_iter().find(|&it| it == name)?, classes))
}

/// A rule that gives the sheets what they inherit from the page.
pub(super) fn inherited(page: &BaseDocument) -> String {
    let Some(style) = page.try_root_element().and_then(Node::primary_styles) else {
        return String::new();
    };
    let mut rule = String::from(":root{");
    for id in INHERITED {
        let _ = write!(rule, "{}:{};", id.name(), value(&style, id));
    }
    for (name, _) in style.custom_properties().inherited.iter() {
        let value = style.computed_value_to_string(PropertyDeclarationId::Custom(name));
        let _ = cssparser::serialize_identifier(&format!("--{name}"), &mut rule);
        let _ = write!(rule, ":{value};");
    }
    rule + "}"
}

fn value(style: &ComputedValues, id: LonghandId) -> String {
    style.computed_value_to_string(PropertyDeclarationId::Longhand(id))
}

fn pixels(paper: Paper) -> Size {
    Size::new(paper.width().into(), paper.height().into()) / POINTS
}

/// `None` if too little is left.
fn room(paper: Paper, insets: Insets) -> Option<Rect> {
    let size = pixels(paper);
    let area = Rect::new(insets.x0, insets.y0, size.width - insets.x1, size.height - insets.y1);
    (area.width() >= MIN_ROOM && area.height() >= MIN_ROOM).then_some(area)
}

/// What an element can have, and a sheet cannot.
fn unsupported(sheet: &ComputedValues) -> Option<&'static str> {
    let Position { width, height, .. } = sheet.get_position();
    let increment = value(sheet, LonghandId::CounterIncrement);
    if !width.is_auto() || !height.is_auto() {
        Some("a `width` or a `height` of `@page`")
    } else if !["none", "page 1"].contains(&&*increment)
        || !sheet.get_counters().counter_reset.is_empty()
    {
        Some("a counter that `@page` changes")
    } else {
        marker(sheet, &ORIENTATION).filter(|&it| it != "upright").map(|_| "`page-orientation`")
    }
}

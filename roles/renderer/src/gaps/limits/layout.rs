//! Where boxes end up in the wrong place or at the wrong size.

use blitz_dom::node::TextBrush;
use blitz_dom::{Node, local_name};
use parley::Layout;
use style::computed_values::position::T as Position;
use style::computed_values::visibility::T as Visibility;
use style::values::computed::{
    BaselineShift, Clear, Contain, Display, Inset, Length, Margin, MaxSize, Size,
};
use style::values::generics::box_::BaselineShiftKeyword as Shift;
use style::values::specified::align::AlignFlags;
use style::values::specified::box_::DisplayInside;

use super::{Element, Limit, limit};

pub(super) const LIMITS: &[Limit] = &[
    limit("a keyword as a minimum or maximum size", has_keyword_bound),
    limit("a sticky box that has to move", |it| it.children().any(|child| sticks(it, child))),
    limit("`visibility: collapse` on a row or a column", |it| {
        it.style.clone_visibility() == Visibility::Collapse && it.is_track()
    }),
    limit("alignment to the last baseline", |it| {
        let position = it.style.get_position();
        [position.align_items.0, position.align_self.0].contains(&AlignFlags::LAST_BASELINE)
    }),
    limit("`display: -webkit-box` as a flex container", is_old_flexbox),
    limit("a box that is positioned within inline text", is_placed_in_span),
    limit("a percentage as the margin or padding of inline text", has_percentage_edge),
    limit("`clear` in a style of a `<br>`", |it| {
        it.is(local_name!("br"))
            && it.style.clone_clear() != Clear::None
            && it.style.clone_display().is_inline_flow()
    }),
    limit("a line that does not fit beside a float", |it| it.paragraphs().any(is_squeezed)),
    limit("`rowspan=0`", |it| {
        it.is(local_name!("td")) && it.data.attr(local_name!("rowspan")) == Some("0")
    }),
    limit("an inline table whose first cell is aligned to its bottom", stands_on_first_cell),
    limit("containment of size", |it| {
        it.style.get_box().contain.intersects(Contain::INLINE_SIZE | Contain::BLOCK_SIZE)
            && it.style.get_position().height.is_auto()
            && !it.node.is_out_of_flow()
    }),
    limit("`content-visibility: hidden`", |it| it.marker("content-visibility") == "hidden")
        .covering("content-visibility"),
];

fn has_keyword_bound(element: &Element<'_>) -> bool {
    let bounds = element.style.get_position();
    let is_plain = |size: &Size| matches!(size, Size::Auto | Size::LengthPercentage(_));
    let is_plain_most =
        |size: &MaxSize| matches!(size, MaxSize::None | MaxSize::LengthPercentage(_));
    // Browsers' own styles give a `<fieldset>` one.
    !((is_plain(&bounds.min_width) || element.is(local_name!("fieldset")))
        && is_plain(&bounds.min_height)
        && is_plain_most(&bounds.max_width)
        && is_plain_most(&bounds.max_height))
}

/// Asked of the parent, since the child may be laid out far from the picture.
fn sticks(parent: &Element<'_>, child: &Node) -> bool {
    if !child.primary_styles().is_some_and(|it| it.clone_position() == Position::Sticky) {
        return false;
    }
    let Some(child) = Element::shown(parent.document, child.id, parent.picture) else {
        return false;
    };
    let Some(area) = child.area() else { return false };
    let pixels = |inset: &Inset| match inset {
        Inset::LengthPercentage(length) => {
            Some(f64::from(length.resolve(Length::new(parent.picture.height() as f32)).px()))
        }
        _ => None,
    };
    let insets = child.style.get_position();
    pixels(&insets.top).is_some_and(|top| area.y0 + 1.0 < parent.picture.y0 + top)
        || pixels(&insets.bottom).is_some_and(|bottom| area.y1 - 1.0 > parent.picture.y1 - bottom)
}

/// Only a vertical box that neither packs nor aligns is like a block.
fn is_old_flexbox(element: &Element<'_>) -> bool {
    let is_set = |name| !["", "start", "stretch"].contains(&&*element.marker(name));
    element.style.clone_display().inside() == DisplayInside::FlowRoot
        && element.marker("display") == "-webkit-box"
        && (is_set("box-pack")
            || is_set("box-align")
            || (element.marker("box-orient") != "vertical" && element.inside().next().is_some()))
}

/// Blitz places it in the span's paragraph.
fn is_placed_in_span(span: &Element<'_>) -> bool {
    let is_offset = |it: Element<'_>| {
        let insets = it.style.get_position();
        it.style.clone_position() == Position::Absolute
            && ![&insets.top, &insets.right, &insets.bottom, &insets.left]
                .iter()
                .all(|it| it.is_auto())
            && it.is_visible()
    };
    span.style.clone_position() != Position::Static
        && span.is_inline_text()
        && !span.node.is_or_contains_block()
        && span.inside().any(is_offset)
}

fn has_percentage_edge(span: &Element<'_>) -> bool {
    let (margin, padding) = (span.style.get_margin(), span.style.get_padding());
    let is_relative =
        |it: &Margin| matches!(it, Margin::LengthPercentage(it) if it.has_percentage());
    (padding.padding_left.0.has_percentage()
        || padding.padding_right.0.has_percentage()
        || is_relative(&margin.margin_left)
        || is_relative(&margin.margin_right))
        && span.is_inline_text()
}

/// Its baseline is that cell's bottom edge, and Blitz takes the text's. Typeset formulas are made so.
fn stands_on_first_cell(table: &Element<'_>) -> bool {
    let firsts = || std::iter::successors(table.inside().next(), |it| it.inside().next());
    table.style.clone_display() == Display::InlineTable
        && firsts().find(|it| !it.is_track()).is_some_and(|cell| {
            cell.style.clone_baseline_shift() == BaselineShift::Keyword(Shift::Bottom)
        })
}

/// Browsers move such a line down, below the float.
fn is_squeezed(paragraph: &Layout<TextBrush>) -> bool {
    paragraph.lines().any(|line| {
        let it = line.metrics();
        let room = it.inline_max_coord - it.inline_min_coord;
        room + 1.0 < paragraph.layout_max_advance() && it.advance - it.hanging_advance > room + 1.0
    })
}

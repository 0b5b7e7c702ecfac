//! Works around what Blitz lacks or gets wrong. Each workaround is called a mend. What Blitz would
//! panic on is handled in [`markup::guard`].
//!
//! Most of it is a [`TemporaryEdits`]: changes to the tree that last only while Blitz lays it out or paints
//! it, so that no selector and no script sees them. The tests show each fault in Blitz alone, and so
//! fail once a mend is no longer needed.

pub(crate) mod animations;
mod boxes;
pub(crate) mod breaks;
mod canvases;
mod controls;
pub(crate) mod dialect;
mod direction;
mod edits;
mod empty_lines;
mod flex;
mod floats;
mod generated;
mod hints;
mod inline;
mod painting;
mod runs;
mod tables;
#[cfg(test)]
mod tests;
mod text;
mod viewport;

use std::sync::LazyLock;

use blitz_dom::{BaseDocument, ElementData, Node, RestyleHint, UserAgentStylesheet, local_name};
use markup::guard;
use selectors::matching::ElementSelectorFlags;
use style::computed_values::visibility::T as Visibility;
use style::properties::ComputedValues;
use style::values::computed::{Content, ContentItem, Length, LengthPercentage};
use style::values::generics::NonNegative;
use style::values::specified::box_::DisplayInside;
use taffy::{CoreStyle, ResolveOrZero};

pub(crate) use self::boxes::border;
use self::controls::{details, fields, legends, selects};
use self::edits::TemporaryEdits;
pub(crate) use self::generated::content::{generate_early, generated_images};
pub(crate) use self::generated::numerals;
use self::generated::{counters, pseudos};
pub(crate) use self::hints::{Hints, enter_quirks_mode};
pub(crate) use self::inline::{lineage, lines_of};
pub(crate) use self::painting::colours::apply_colour_filters;
pub(crate) use self::painting::effects::{InsideFilter, OPAQUE, extent};
pub(crate) use self::painting::tags::is_copy;
pub(crate) use self::painting::{Recording, record};
use self::painting::{gradients, shadows, stacking};
use self::tables::{borders, columns};
pub(crate) use self::viewport::{body_of, clips};

/// What browsers do by default, and Blitz does not.
pub(crate) static DEFAULTS: LazyLock<UserAgentStylesheet> = LazyLock::new(|| {
    // For `appearance`. Blitz turns this on only with its first document.
    stylo_static_prefs::set_pref!("layout.unimplemented", true);
    UserAgentStylesheet::parse(include_str!("defaults.css"))
});

/// Turns on what Stylo has and Blitz leaves off.
pub(crate) fn enable_features() {
    stylo_static_prefs::set_pref!("layout.css.has-selector.enabled", true);
    stylo_static_prefs::set_pref!("layout.css.background-clip.border-area.enabled", true);
    stylo_static_prefs::set_pref!("layout.css.nth-child-of.enabled", true);
}

/// Styles all of a changed document anew if a `:has()` was tried in it. Blitz restyles only what
/// lies beneath and after a change.
pub(crate) fn restyle_after_change(document: &mut BaseDocument) {
    let anchor = ElementSelectorFlags::ANCHORS_RELATIVE_SELECTOR
        | ElementSelectorFlags::ANCHORS_RELATIVE_SELECTOR_NON_SUBJECT;
    let is_anchor = |node: &Node| {
        node.element_data().is_some_and(|it| it.selector_flags.get().intersects(anchor))
    };
    if document.tree().iter().any(|(_, node)| is_anchor(node))
        && let Some(root) = document.try_root_element().map(|root| root.id)
        && let Some(root) = document.get_node_mut(root)
    {
        root.set_restyle_hint(RestyleHint::restyle_subtree());
    }
}

/// Styles and lays out a document and its iframes, with animations at the time `clock`.
pub(crate) fn lay_out(document: &mut BaseDocument, clock: f64) {
    // A caption takes its width from its table's layout.
    if lay_out_once(document, clock).has_captions {
        lay_out_once(document, clock);
    }
    // An iframe's document has styles only once the iframe has a size.
    for id in document.sub_document_node_ids() {
        if let Some(inner) = document.get_node_mut(id).and_then(Node::subdoc_mut) {
            lay_out(&mut inner.inner_mut(), clock);
        }
    }
}

/// Whether it is anything but a plain, visible block or span. No mend looks at any other.
fn may_need_mend(node: &Node, style: &ComputedValues) -> bool {
    let is_special = |element: &ElementData| {
        matches!(
            element.name.local,
            local_name!("canvas")
                | local_name!("details")
                | local_name!("fieldset")
                | local_name!("img")
                | local_name!("input")
                | local_name!("select")
                | local_name!("textarea")
        )
    };
    let is_painted_anew = |style: &ComputedValues| {
        shadows::has_any(style) || gradients::concern(style) || stacking::is_below(style)
    };
    !matches!(style.clone_display().inside(), DisplayInside::Flow | DisplayInside::FlowRoot)
        || text::keeps_tabs(node, style)
        || style.clone_visibility() != Visibility::Visible
        || node.element_data().is_some_and(is_special)
        || runs::is_apart(style)
        || boxes::concern(style)
        || floats::concern(node, style)
        || counters::concern(node, style)
        || direction::concern(node, style)
        || empty_lines::concern(node, style)
        || inline::concern(node, style)
        || pseudos::concern(node, style)
        || is_painted_anew(style)
        || any_pseudo(node, is_painted_anew)
}

/// Whether the style of an element's `::before` or `::after` passes `test`.
fn any_pseudo(node: &Node, test: impl Fn(&ComputedValues) -> bool) -> bool {
    let data = node.try_stylo_element_data().and_then(|it| it.get());
    data.is_some_and(|it| it.styles.pseudos.as_array().iter().flatten().any(|it| test(it)))
}

/// The items of a style's `content`, without its alternative text.
pub(crate) fn content_items(style: &ComputedValues) -> &[ContentItem] {
    match &style.get_counters().content {
        Content::Items(content) => &content.items[..content.alt_start],
        _ => &[],
    }
}

/// An element, and its `::before` and `::after` of the last layout.
fn with_pseudos(node: &Node) -> impl Iterator<Item = &Node> {
    let pseudos = [node.before(), node.after()].into_iter().flatten();
    [node].into_iter().chain(pseudos.filter_map(|id| node.tree().get(id)))
}

fn lay_out_once(document: &mut BaseDocument, clock: f64) -> tables::Tables {
    guard::before_layout(document, clock);
    let mut edits = TemporaryEdits::for_layout(document);
    direction::detect(&mut edits, clock);
    viewport::give_overflow_to_viewport(&mut edits);
    canvases::mend(&mut edits);
    text::mend_layout(&mut edits);
    counters::mend(&mut edits);
    pseudos::mend(&mut edits);
    details::hide_text(&mut edits);
    direction::embed(&mut edits);
    fields::mend(&mut edits);
    selects::mend(&mut edits);
    legends::lift(&mut edits);
    flex::mend(&mut edits);
    floats::mend_clearance(&mut edits);
    breaks::clear_floats(&mut edits);
    boxes::flatten_transforms(&mut edits);
    stacking::keep_text_in_front(&mut edits);
    empty_lines::mend(&mut edits);
    runs::keep_leading_boxes_up(&mut edits);
    runs::keep_cells_lines_even(&mut edits);
    runs::join(&mut edits);
    borders::collapse(&mut edits);
    let tables = tables::mend(&mut edits);
    inline::edges::make_room(&mut edits);
    columns::lay_out(&mut edits, &tables, clock);
    if inline::clamp::shorten(&mut edits) {
        columns::lay_out(&mut edits, &tables, clock);
    }
    tables
}

/// The border and the padding of a styled element, without any percentages.
fn edges(node: &Node) -> [taffy::Rect<f32>; 2] {
    let style = node.layout_style();
    [style.border(), style.padding()].map(|it| it.resolve_or_zero(None, |_, _| 0.0))
}

fn pixels(count: f32) -> NonNegative<LengthPercentage> {
    NonNegative(LengthPercentage::new_length(Length::new(count)))
}

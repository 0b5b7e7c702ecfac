//! What a reader could scroll to on a screen, and cannot on paper.

use blitz_dom::BaseDocument;
use peniko::kurbo::Rect;
use style::computed_values::visibility::T as Visibility;
use style::values::computed::Overflow;

use super::SLACK;
use super::boxes::{PlacedBox, is_right_to_left};
use crate::gaps::Gaps;

/// How far content may overflow a box that scrolls, in CSS pixels, and lose nothing but white space.
const UNSEEN: f32 = 4.0;

/// `paper` is how far the paper reaches across the page. Only the side that lines run towards counts,
/// since pages hide things on the other.
pub(crate) fn find(document: &BaseDocument, paper: Rect, gaps: &mut Gaps) {
    let is_reversed = is_right_to_left(document);
    let is_lost = |area: Rect| match is_reversed {
        _ if area.is_zero_area() => false,
        true => area.x0 < paper.x0 - SLACK,
        false => area.x1 > paper.x1 + SLACK,
    };
    let mut unseen = Vec::from_iter(PlacedBox::root(document));
    while let Some(placed) = unseen.pop() {
        let Some(style) = placed.node.primary_styles().filter(|it| it.get_effects().opacity > 0.0)
        else {
            continue;
        };
        unseen.extend(placed.children().into_iter().filter(|it| !it.is_fixed()));
        if style.clone_visibility() != Visibility::Visible {
            continue;
        }
        if placed.lines().any(|(_, area)| is_lost(area))
            || placed.is_replaced() && is_lost(placed.area())
        {
            gaps.add("text or an image that is too wide for the paper");
        }
        let layout = placed.node.final_layout();
        let (content, own) = (layout.scrollable_overflow_rect, style.get_box());
        let hides = |overflow, beyond: f32| {
            matches!(overflow, Overflow::Auto | Overflow::Scroll) && beyond > UNSEEN
        };
        if placed.clips()
            && !placed.area().is_zero_area()
            && (hides(own.overflow_x, content.right - layout.size.width)
                || hides(own.overflow_y, content.bottom - layout.size.height))
        {
            gaps.add("a box that has to be scrolled, on paper");
        }
    }
}

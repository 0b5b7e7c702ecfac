//! Finds what browsers draw of an SVG and resvg does not.

use std::collections::BTreeSet;

use contracts::SvgGap;
use resvg::usvg::Tree;
use resvg::usvg::roxmltree::{Document, Node};

/// What shows CSS that usvg does not read, in a style sheet or an attribute.
const NEWER_CSS: &str = "@container @layer @media @supports :is( :not( :nth- calc( circle( color( \
    color-mix( ellipse( gradient( inset( lab( lch( light-dark( path( polygon( text-shadow \
    text-transform transform-box var(";

/// The units that usvg does not know.
const NEWER_UNITS: [&str; 6] = ["ch", "rem", "vh", "vmax", "vmin", "vw"];

/// The values of those properties that change nothing. Editors write them on every element.
const INITIAL: [&str; 3] = [":none", ": none", ":view-box"];

/// Attributes that are long or hold prose, and in which no sign means anything.
const UNREAD: [&str; 5] = ["class", "d", "href", "id", "points"];

/// CSS pixels by which a drawing may pass its viewport unreported, as the edge of a stroke does.
const LEEWAY: f32 = 1.0;

/// [`SvgGap::Overflow`] is among them if the root allows it. Only the tree shows if there is any.
pub(super) fn in_markup(xml: &Document<'_>) -> BTreeSet<SvgGap> {
    let (mut gaps, mut has_text) = (BTreeSet::new(), false);
    for element in xml.descendants().filter(Node::is_element) {
        has_text |= element.has_tag_name("text");
        gaps.extend(in_element(element));
        let attributes = element.attributes().filter(|it| !UNREAD.contains(&it.name()));
        let sheet = element.children().filter(|_| element.has_tag_name("style"));
        for css in attributes.map(|it| it.value()).chain(sheet.filter_map(|it| it.text())) {
            gaps.extend(in_css(css));
        }
    }
    if !has_text {
        gaps.retain(|gap| !matches!(gap, SvgGap::FontFace | SvgGap::TextLayout));
    }
    if xml.root_element().attribute("overflow") == Some("visible") {
        gaps.insert(SvgGap::Overflow);
    }
    gaps
}

fn in_element(element: Node<'_, '_>) -> Option<SvgGap> {
    match element.tag_name().name() {
        "animate" | "animateMotion" | "animateTransform" | "set" => Some(SvgGap::Animation),
        // Illustrator keeps its own data in one, behind an extension that no browser has.
        "foreignObject" => {
            let is_private =
                element.attribute("requiredExtensions").is_some_and(|it| !it.ends_with("xhtml"));
            (element.first_element_child().is_some() && !is_private)
                .then_some(SvgGap::ForeignObject)
        }
        "feImage" | "image" | "use" => {
            let target = element.attributes().find(|it| it.name() == "href")?.value().trim();
            let is_here =
                target.is_empty() || target.starts_with('#') || target.starts_with("data:");
            (!is_here).then_some(SvgGap::ExternalFile)
        }
        _ => (element.attribute("direction") == Some("rtl")).then_some(SvgGap::TextLayout),
    }
}

fn in_css(css: &str) -> impl Iterator<Item = SvgGap> {
    // Most values are numbers and colours, which need no search.
    let has_signs = css.contains(['@', '(', ':']) || css.starts_with("non-");
    let is_set = |rest: &str| !INITIAL.iter().any(|it| rest.starts_with(it));
    let has = |sign| has_signs && css.split(sign).skip(1).any(is_set);
    let is_newer = has_signs && (NEWER_CSS.split(' ').any(has) || has_css_transform(css));
    let all = [
        // Browsers load no other file for an image.
        (has("@font-face") && has("data:"), SvgGap::FontFace),
        (has("@keyframes"), SvgGap::Animation),
        (has("non-scaling-stroke"), SvgGap::NonScalingStroke),
        (is_newer || css.split([' ', ':', ';', '}']).any(has_newer_unit), SvgGap::NewerCss),
    ];
    all.into_iter().filter_map(|(is_found, gap)| is_found.then_some(gap))
}

fn has_newer_unit(word: &str) -> bool {
    NEWER_UNITS
        .iter()
        .filter_map(|unit| word.strip_suffix(unit))
        .any(|it| it.parse::<f32>().is_ok())
}

/// usvg reads a `transform` declaration as it does the attribute, which has no units.
fn has_css_transform(css: &str) -> bool {
    let values = css.split("transform:").skip(1).filter_map(|rest| rest.split([';', '}']).next());
    values.filter(|it| it.contains('(')).any(|it| it.trim().parse::<svgtypes::Transform>().is_err())
}

pub(super) fn overflows(tree: &Tree) -> bool {
    tree.root().abs_stroke_bounding_box().is_some_and(|drawn| {
        drawn.left().min(drawn.top()) < -LEEWAY
            || drawn.right() > tree.size().width() + LEEWAY
            || drawn.bottom() > tree.size().height() + LEEWAY
    })
}

//! Chooses an image's source among its `src`, its `srcset` and the `<source>`s of its `<picture>`.

use blitz_dom::{BaseDocument, Node, NodeId, local_name};
use contracts::{ContentType, Scale};

use crate::mends::dialect;

/// The types that the decoder reads.
const TYPES: [&str; 8] = [
    "image/bmp",
    "image/gif",
    "image/jpeg",
    "image/jpg",
    "image/png",
    "image/svg+xml",
    "image/webp",
    "image/x-icon",
];

/// Siblings that are looked at for one image.
const MAX_SOURCES: usize = 64;

/// What `em` and `rem` stand for in `sizes`, in pixels.
const FONT_SIZE: f32 = 16.0;

/// Gives a URL as it is written, and its pixels for each CSS pixel.
pub(super) fn choose(
    document: &mut BaseDocument,
    image: NodeId,
    scale: Scale,
) -> Option<(String, f32)> {
    let attribute = |document: &BaseDocument, id: NodeId, name: &str| {
        document.tree()[id].attr(name.into()).map(str::to_owned)
    };
    let node = &document.tree()[image];
    let is = |node: &Node, tag| node.data.is_element_with_tag_name(&tag);
    let picture = node.parent.map(|id| node.with(id)).filter(|it| is(it, local_name!("picture")));
    let before = picture.into_iter().flat_map(|it| &it.children).take_while(|&&id| id != image);
    let sources = before.take(MAX_SOURCES).filter(|&&id| is(node.with(id), local_name!("source")));
    for id in Vec::from_iter(sources.copied().chain([image])) {
        let is_read = |kind: String| TYPES.iter().any(|known| ContentType::parse(&kind).is(known));
        let is_meant = id == image
            || attribute(document, id, "type").is_none_or(is_read)
                && attribute(document, id, "media").is_none_or(|it| matches_media(document, &it));
        if !is_meant {
            continue;
        }
        let [set, sizes, src] = ["srcset", "sizes", "src"]
            .map(|name| attribute(document, id, name).unwrap_or_default());
        let mut all = candidates(&set, slot_width(document, &sizes));
        let has_widths = set.split(',').any(|it| it.trim_end().ends_with('w'));
        if id == image && !src.trim().is_empty() && (all.is_empty() || !has_widths) {
            all.push((&src, 1.0));
        }
        // Choose the lowest density that is at least the scale, or else the highest.
        all.sort_by(|one, other| one.1.total_cmp(&other.1));
        if let Some(&(url, density)) = all.iter().find(|it| it.1 >= scale.get()).or(all.last()) {
            return Some((url.into(), density));
        }
    }
    None
}

/// The URLs in a `srcset` and their densities. A URL may have commas in it.
fn candidates(mut rest: &str, slot_width: f32) -> Vec<(&str, f32)> {
    let mut all = Vec::new();
    loop {
        rest = rest.trim_start_matches(|it: char| it.is_ascii_whitespace() || it == ',');
        let (url, after) =
            rest.split_once(|it: char| it.is_ascii_whitespace()).unwrap_or((rest, ""));
        if url.is_empty() {
            return all;
        }
        let descriptor;
        (descriptor, rest) = match url.ends_with(',') {
            true => ("", after),
            false => after.split_once(',').unwrap_or((after, "")),
        };
        let descriptor = descriptor.split_ascii_whitespace().next().unwrap_or("1x");
        let density =
            number(descriptor, "x").or_else(|| Some(number(descriptor, "w")? / slot_width));
        let density = density.filter(|density| density.is_normal() && *density > 0.0);
        all.extend(density.map(|density| (url.trim_end_matches(','), density)));
    }
}

/// The width in pixels that a `sizes` gives. A length with `calc()` counts as the viewport's width.
fn slot_width(document: &mut BaseDocument, sizes: &str) -> f32 {
    let viewport = document.viewport().window_size.0 as f32;
    let units = [("px", 1.0), ("vw", viewport / 100.0), ("rem", FONT_SIZE), ("em", FONT_SIZE)];
    let mut entries = sizes.split(',').take(MAX_SOURCES).map(str::trim).filter_map(|entry| {
        let start = entry.find("calc(").or_else(|| Some(entry.rfind([' ', ')'])? + 1));
        let (condition, length) = entry.split_at(start.unwrap_or(0));
        let pixels = units.iter().find_map(|&(unit, size)| Some(number(length, unit)? * size));
        Some((condition, pixels.or(length.starts_with("calc(").then_some(viewport))?))
    });
    let found = entries.find(|(condition, _)| matches_media(document, condition));
    found.map_or(viewport, |(_, width)| width)
}

fn number(text: &str, unit: &str) -> Option<f32> {
    text.strip_suffix(unit)?.parse().ok()
}

fn matches_media(document: &mut BaseDocument, queries: &str) -> bool {
    markup::matches_media(document, &dialect::media_queries(queries))
}

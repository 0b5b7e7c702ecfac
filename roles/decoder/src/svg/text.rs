//! What text an SVG has, and whether all of it was drawn.

use std::collections::{BTreeMap, BTreeSet};

use contracts::{Family, SvgFont, SvgText};
use icu_segmenter::GraphemeClusterSegmenter;
use resvg::usvg::roxmltree::Document;
use resvg::usvg::{Group, Node, Text, TextFlow, Tree};

use super::fonts::{STAND_IN, describe};

/// Bytes of fonts and text that are asked for, so that both the question and its answer fit in a
/// message. That is about 8,000 different Han characters. The rest get no face of their own.
const MAX_WANTED: usize = 40 << 10;

/// Bytes that a string or a list takes in those messages besides its content.
const OVERHEAD: usize = 2;

/// Fonts that are asked for. Each cluster has a face for each of them.
const MAX_FONTS: usize = 128;

/// Bytes in a language tag.
const MAX_LANGUAGE: usize = 64;

pub(super) fn clusters(text: &str) -> impl Iterator<Item = &str> {
    let ends = GraphemeClusterSegmenter::new().segment_str(text).skip(1);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]))
}

pub(super) fn language(xml: &Document<'_>) -> String {
    let first = xml.descendants().find(|node| node.has_tag_name("text"));
    let mut attributes = first.iter().flat_map(|it| it.ancestors()).flat_map(|it| it.attributes());
    let tag = attributes.find(|it| it.name() == "lang").map(|it| it.value());
    tag.filter(|tag| tag.len() <= MAX_LANGUAGE).unwrap_or_default().into()
}

/// What to ask the renderer for.
pub(super) fn wanted(tree: &Tree) -> Vec<SvgText> {
    let (mut fonts, mut room) = (BTreeMap::<SvgFont, BTreeSet<String>>::new(), MAX_WANTED);
    let mut fits = |bytes| room.checked_sub(bytes).map(|left| room = left).is_some();
    each_text(tree.root(), &mut |text| {
        for (chunk, span) in
            text.chunks().iter().flat_map(|it| it.spans().iter().map(move |span| (it, span)))
        {
            let font = describe(span.font());
            if !fonts.contains_key(&font) && (fonts.len() == MAX_FONTS || !fits(bytes(&font))) {
                continue;
            }
            let known = fonts.entry(font).or_insert_with(|| [" ".to_owned()].into());
            for cluster in clusters(&chunk.text()[span.start()..span.end()]) {
                if !known.contains(cluster) && fits(cluster.len() + OVERHEAD) {
                    known.insert(cluster.to_owned());
                }
            }
        }
    });
    let texts = fonts.into_iter();
    texts.map(|(font, clusters)| SvgText { font, clusters: Vec::from_iter(clusters) }).collect()
}

fn bytes(font: &SvgFont) -> usize {
    let name = |family: &Family| if let Family::Named(name) = family { name.len() } else { 0 };
    font.families.iter().map(|family| name(family) + 2 * OVERHEAD).sum::<usize>() + 8 * OVERHEAD
}

/// Whether a letter has no face or no glyph in it, or has fallen out where usvg joined two runs.
pub(super) fn has_lost_glyphs(tree: &Tree) -> bool {
    let letters = |text: &str| text.chars().filter(|it| it.is_alphanumeric()).count();
    let mut has_lost = false;
    each_text(tree.root(), &mut |text| {
        let glyphs = text.layouted().iter().flat_map(|span| &span.positioned_glyphs);
        let (absent, drawn): (Vec<_>, Vec<_>) =
            glyphs.partition(|glyph| glyph.id.0 == 0 || glyph.font == STAND_IN);
        // A path that is too short for its text rightly drops the rest.
        let straight = text.chunks().iter().filter(|it| matches!(it.text_flow(), TextFlow::Linear));
        has_lost |= absent.iter().any(|glyph| letters(&glyph.text) > 0)
            || drawn.iter().map(|glyph| letters(&glyph.text)).sum::<usize>()
                < straight.map(|chunk| letters(chunk.text())).sum();
    });
    has_lost
}

/// usvg has bounded the tree's depth.
fn each_text(group: &Group, visit: &mut dyn FnMut(&Text)) {
    for node in group.children() {
        match node {
            Node::Text(text) => visit(text),
            Node::Group(group) => each_text(group, visit),
            Node::Path(_) | Node::Image(_) => {}
        }
        node.subroots(|root| each_text(root, visit));
    }
}

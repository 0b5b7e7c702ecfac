//! Loads the `@font-face`s that a document uses, and no others.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use blitz_dom::BaseDocument;
use blitz_dom::net::{FontFaceOverrides, Resource};
use parley::fontique::FontStyle;
use style::font_face::{
    FontFaceRule, FontFaceSourceFormat, FontFaceSourceFormatKeyword, FontStyleRange, Source,
};
use style::stylesheets::{CssRule, CustomMediaMap, StylesheetInDocument};
use style::values::computed::font::SingleFontFamily;
use url::Url;

use super::frame::Frame;
use super::sheets::give;
use super::{Outbox, Purpose};

/// Faces that one document may load.
const MAX_FACES: usize = 128;

/// What tells one face from another in Blitz, which keeps one font for each.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Face {
    family: String,
    weight: Option<u16>,
    is_italic: bool,
}

/// The faces that were asked for.
#[derive(Default)]
pub(super) struct WebFonts(HashSet<Face>);

struct Declared {
    face: Face,
    url: Url,
    /// Empty for all characters.
    ranges: Vec<RangeInclusive<u32>>,
}

impl Frame {
    /// `restyle` is for a document that has not been laid out.
    pub(super) fn find_fonts(&mut self, restyle: bool, outbox: &mut Outbox) {
        let document = &mut *self.document.borrow_mut();
        let mut declared = declared(document);
        declared.retain(|it| !self.fonts.0.contains(&it.face));
        if declared.is_empty() {
            return;
        }
        if restyle {
            document.resolve_stylist(0.0);
        }
        let families = used_families(document);
        declared.retain(|it| families.contains(&it.face.family.to_lowercase()));
        // Of a face that comes in subsets, the one that has most of the text is loaded. Among equals,
        // the last to be declared wins.
        let text = match declared.iter().any(|it| !it.ranges.is_empty()) {
            true => characters(document),
            false => BTreeSet::new(),
        };
        let coverage = |it: &Declared| match &*it.ranges {
            [] => usize::MAX,
            ranges => ranges.iter().map(|range| text.range(range.clone()).count()).sum(),
        };
        declared.retain(|it| coverage(it) > 0);
        declared.sort_by_cached_key(coverage);
        for Declared { face, url, .. } in declared.into_iter().rev() {
            if self.fonts.0.len() < MAX_FACES && self.fonts.0.insert(face.clone()) {
                outbox.embed(Purpose::Font(self.id, face), url);
            }
        }
    }

    pub(super) fn add_font(&self, face: Face, bytes: &[u8]) {
        let overrides = FontFaceOverrides {
            family_name: Some(face.family),
            weight: face.weight.map(f32::from),
            style: Some(if face.is_italic { FontStyle::Italic } else { FontStyle::Normal }),
        };
        let font = blitz_dom::decode_font_bytes(bytes).into_owned();
        give(&mut self.document.borrow_mut(), Resource::Font(font.into(), overrides));
    }
}

fn declared(document: &mut BaseDocument) -> Vec<Declared> {
    let sheets: Vec<_> = document.author_stylesheets().cloned().collect();
    let lock = document.guard().clone();
    let (guard, device, custom) =
        (lock.read(), document.stylist_device(), CustomMediaMap::default());
    let rules =
        sheets.iter().flat_map(|it| it.contents(&guard).effective_rules(device, &custom, &guard));
    let faces = rules.filter_map(|rule| match rule {
        CssRule::FontFace(rule) => read_rule(rule.read_with(&guard)),
        _ => None,
    });
    faces.collect()
}

fn read_rule(rule: &FontFaceRule) -> Option<Declared> {
    use FontFaceSourceFormatKeyword::{EmbeddedOpentype, Svg};

    let rule = &rule.descriptors;
    let url = rule.src.as_ref()?.0.iter().find_map(|source| {
        let Source::Url(source) = source else { return None };
        let url = source.url.url()?;
        let is_obsolete = match &source.format_hint {
            Some(FontFaceSourceFormat::Keyword(format)) => matches!(format, EmbeddedOpentype | Svg),
            Some(FontFaceSourceFormat::String(name)) => {
                name == "embedded-opentype" || name == "svg"
            }
            None => url.path().ends_with(".eot"),
        };
        (!is_obsolete).then(|| Url::clone(url))
    })?;
    let face = Face {
        family: rule.font_family.as_ref()?.name.to_string(),
        weight: rule.font_weight.as_ref().and_then(|it| it.0.compute()).map(|it| it.value() as u16),
        is_italic: rule.font_style.as_ref().is_some_and(|style| match style {
            FontStyleRange::Italic => true,
            // This is also how `normal` is parsed.
            FontStyleRange::Oblique(least, _) => least.degrees().is_some_and(|angle| angle != 0.0),
        }),
    };
    let ranges = rule.unicode_range.iter().flatten().map(|range| range.start..=range.end);
    Some(Declared { face, url, ranges: ranges.collect() })
}

/// In lower case.
fn used_families(document: &BaseDocument) -> HashSet<String> {
    let (mut seen, mut families) = (HashSet::new(), HashSet::new());
    for styles in document.tree().iter().filter_map(|(_, node)| node.primary_styles()) {
        let font = styles.get_font();
        // Most elements share their parent's.
        if seen.insert(std::ptr::from_ref(font)) {
            families.extend(font.font_family.families.iter().filter_map(|family| match family {
                SingleFontFamily::FamilyName(family) => Some(family.name.to_lowercase()),
                SingleFontFamily::Generic(_) => None,
            }));
        }
    }
    families
}

fn characters(document: &BaseDocument) -> BTreeSet<u32> {
    let mut is_used = vec![false; char::MAX as usize + 1];
    for text in document.tree().iter().filter_map(|(_, node)| node.text_data()) {
        text.content.chars().for_each(|character| is_used[character as usize] = true);
    }
    (0..).zip(is_used).filter_map(|(code, is_used)| is_used.then_some(code)).collect()
}

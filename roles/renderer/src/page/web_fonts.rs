//! Loads the `@font-face`s that a document uses, and no others.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use blitz_dom::BaseDocument;
use parley::fontique::{FontInfoOverride, FontStyle, FontWeight};
use style::font_face::{
    FontFaceRule, FontFaceSourceFormat, FontFaceSourceFormatKeyword, FontStyleRange, Source,
};
use style::stylesheets::{CssRule, CustomMediaMap, StylesheetInDocument};
use url::Url;

use super::frame::HtmlFrame;
use super::{Outbox, Purpose};
use crate::fonts::{Fonts, Needs};

/// Faces that one document may load.
const MAX_FACES: usize = 128;

/// What tells one face from another in Blitz, which keeps one font for each.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Face {
    family: String,
    weight: Option<u16>,
    is_italic: bool,
}

impl Face {
    pub(super) fn install(&self, bytes: &[u8], fonts: &mut Fonts) {
        let description = FontInfoOverride {
            family_name: Some(&self.family),
            weight: self.weight.map(|weight| FontWeight::new(weight.into())),
            style: Some(if self.is_italic { FontStyle::Italic } else { FontStyle::Normal }),
            ..FontInfoOverride::default()
        };
        fonts.add(blitz_dom::decode_font_bytes(bytes).into_owned(), description);
    }

    /// Of a family's faces, CSS matches the one for which this is least.
    fn distance(&self, wanted: contracts::FontStyle) -> impl Ord + use<> {
        let weight = self.weight.unwrap_or(400);
        let preference = match wanted.weight {
            400..=500 if (wanted.weight..=500).contains(&weight) => 0,
            ..=500 => 1 + u8::from(weight > wanted.weight),
            _ => u8::from(weight < wanted.weight),
        };
        (self.is_italic != wanted.is_italic, preference, weight.abs_diff(wanted.weight))
    }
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

impl HtmlFrame {
    /// Whether it declares a face that has not been asked for.
    pub(super) fn lacks_fonts(&self) -> bool {
        declared(&mut self.document.borrow_mut()).iter().any(|it| !self.fonts.0.contains(&it.face))
    }

    pub(super) fn find_fonts(&mut self, needs: &Needs, outbox: &mut Outbox) {
        let text = needs.characters();
        let coverage = |it: &Declared| match &*it.ranges {
            [] => usize::MAX,
            ranges => ranges.iter().map(|range| text.range(range.clone()).count()).sum(),
        };
        // Of a face that comes in subsets, the one that has most of the text is loaded. Among equals,
        // the last to be declared wins.
        let mut declared = declared(&mut self.document.borrow_mut());
        declared.retain(|it| coverage(it) > 0);
        declared.sort_by_cached_key(coverage);
        let mut families = HashMap::<_, Vec<_>>::new();
        for it in declared.iter().rev() {
            families.entry(it.face.family.to_lowercase()).or_default().push(it);
        }
        for (family, style) in needs.named() {
            let faces = families.get(&family.to_lowercase()).into_iter().flatten();
            if let Some(Declared { face, url, .. }) = faces.min_by_key(|it| it.face.distance(style))
                && self.fonts.0.len() < MAX_FACES
                && self.fonts.0.insert(face.clone())
            {
                outbox.embed(Purpose::Font(face.clone()), url.clone());
            }
        }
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

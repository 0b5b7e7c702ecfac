//! Loads the `@font-face`s that a document uses, and no others.
//!
//! A font is asked for with CORS, as browsers do. One that its origin does not share is asked for again
//! without, since a picture may show what a script may not read. Its glyphs then taint a canvas.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use blitz_dom::BaseDocument;
use contracts::{Destination, Subrequest};
use parley::fontique::{FontInfoOverride, FontStyle, FontWeight};
use style::font_face::{
    FontFaceRule, FontFaceSourceFormat, FontFaceSourceFormatKeyword, FontStyleRange, Source,
};
use style::stylesheets::{CssRule, CustomMediaMap, StylesheetInDocument};
use url::Url;

use super::frame::HtmlFrame;
use super::{Effect, Outbox, Purpose};
use crate::fonts::{Fonts, Needs, WebFont};
use crate::links::Fetched;

/// Font files that one document may load. A Chinese or Japanese face comes in about 120 subsets.
const MAX_FILES: usize = 256;

/// What tells one face from another in Blitz.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Face {
    family: String,
    weight: Option<u16>,
    is_italic: bool,
}

impl Face {
    fn install(&self, url: &Url, file: &Fetched, fonts: &mut Fonts) {
        let description = FontInfoOverride {
            family_name: Some(&self.family),
            weight: self.weight.map(|weight| FontWeight::new(weight.into())),
            style: Some(if self.is_italic { FontStyle::Italic } else { FontStyle::Normal }),
            ..FontInfoOverride::default()
        };
        let bytes = blitz_dom::decode_font_bytes(&file.bytes).into_owned();
        // CORS cannot share a file, and a page that loads files has no network to send glyphs to.
        let is_opaque = file.head().is_none() && url.scheme() != "file";
        fonts.add(WebFont { bytes, is_opaque }, description);
    }

    /// How far this face is from the wanted style. CSS picks the family's face with the least
    /// distance.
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

/// The files that a document has asked for, in order.
#[derive(Default)]
pub(super) struct WebFonts {
    asked: Vec<(Declared, Progress)>,
}

#[derive(Clone, Copy)]
pub(crate) struct FontFileId(usize);

enum Progress {
    Loading,
    /// An earlier subset of its face is still loading.
    Held(Box<Fetched>),
    Done,
}

/// One `@font-face`: a whole face, or a subset of one.
#[derive(Clone, PartialEq)]
struct Declared {
    face: Face,
    url: Url,
    ranges: Vec<RangeInclusive<u32>>,
}

impl Declared {
    fn covered<'a>(&self, text: &'a BTreeSet<u32>) -> impl Iterator<Item = &'a u32> {
        self.ranges.iter().flat_map(|range| text.range(range.clone()))
    }
}

impl WebFonts {
    fn has(&self, declared: &Declared) -> bool {
        self.asked.iter().any(|(asked, _)| asked == declared)
    }

    /// Takes a file, or `None` if it failed. Of two subsets that have a character, layout takes
    /// the one installed first. So they are installed in the order of asking, however they arrive.
    pub(super) fn answered(&mut self, id: FontFileId, file: Option<Fetched>, fonts: &mut Fonts) {
        let (Declared { face, .. }, progress) = &mut self.asked[id.0];
        *progress = file.map_or(Progress::Done, |file| Progress::Held(file.into()));
        let face = face.clone();
        for (subset, progress) in self.asked.iter_mut().filter(|(it, _)| it.face == face) {
            match progress {
                Progress::Loading => break,
                Progress::Held(file) => face.install(&subset.url, file, fonts),
                Progress::Done => {}
            }
            *progress = Progress::Done;
        }
    }
}

impl HtmlFrame {
    pub(super) fn find_fonts(&mut self, needs: &Needs, outbox: &mut Outbox) {
        let declared = declared(&mut self.document.borrow_mut());
        for subset in needed(&declared, needs) {
            if self.fonts.has(subset) {
                continue;
            }
            if self.fonts.asked.len() == MAX_FILES {
                return outbox
                    .report_limit(format!("more than {MAX_FILES} web fonts in a document"));
            }
            let id = FontFileId(self.fonts.asked.len());
            let request = Subrequest::anonymous(subset.url.clone(), Destination::Other);
            outbox.push(Effect::Load(Purpose::Font(self.id, id), request.into()));
            self.fonts.asked.push((subset.clone(), Progress::Loading));
        }
    }
}

/// The subsets that the text needs. Of one face, that with most of the text comes first.
fn needed<'a>(declared: &'a [Declared], needs: &Needs) -> Vec<&'a Declared> {
    // A later rule wins over an earlier one.
    let mut families = HashMap::<_, Vec<_>>::new();
    for it in declared.iter().rev() {
        families.entry(it.face.family.to_lowercase()).or_default().push(it);
    }
    let mut texts = BTreeMap::<&Face, BTreeSet<u32>>::new();
    for (family, style, text) in needs.named() {
        let faces = families.get(&family.to_lowercase()).into_iter().flatten().map(|it| &it.face);
        if let Some(face) = faces.min_by_key(|face| face.distance(style)) {
            texts.entry(face).or_default().extend(text);
        }
    }
    let mut needed = Vec::new();
    for (face, mut text) in texts {
        for &subset in families[&face.family.to_lowercase()].iter().filter(|it| it.face == *face) {
            let covered = Vec::from_iter(subset.covered(&text).copied());
            if !covered.is_empty() {
                needed.push((Reverse(covered.len()), subset));
            }
            for character in covered {
                text.remove(&character);
            }
        }
    }
    needed.sort_by_key(|&(count, _)| count);
    needed.into_iter().map(|(_, subset)| subset).collect()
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
    let ranges = match &rule.unicode_range {
        Some(ranges) => ranges.iter().map(|range| range.start..=range.end).collect(),
        None => vec![0..=char::MAX.into()],
    };
    Some(Declared { face, url, ranges })
}

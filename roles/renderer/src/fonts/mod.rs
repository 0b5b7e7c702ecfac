//! Gives Blitz the system's fonts that a document needs, and no others, before it is laid out.
//!
//! `needs` reads the computed styles, `service` fetches faces, and `library` holds them in a
//! collection that Blitz shares. Whatever the service cannot give, the `embedded` fonts do.

mod canvases;
mod embedded;
mod lettering;
mod library;
mod needs;
mod service;
mod shaping;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::ops::RangeInclusive;

use blitz_dom::net::{FontFaceOverrides, Resource, ResourceLoadResponse};
use blitz_dom::{BaseDocument, FontContext, Node};
use contracts::{Family, Generic, granting};
use icu_properties::CodePointSetData;
use icu_properties::props::EmojiPresentation;
use parley::FontData;
use parley::fontique::FontInfoOverride;
use style::computed_value_flags::ComputedValueFlags;
use style::invalidation::element::restyle_hints::RestyleHint;

pub(crate) use self::canvases::CanvasFonts;
pub(crate) use self::embedded::warm_up;
pub(crate) use self::lettering::{Lettering, Reach};
use self::library::Library;
pub(crate) use self::needs::{Font, Needs};
use crate::links::Broker;

/// What browsers try after the last of an element's own families.
const STANDARD: Family = Family::Generic(Generic::Serif);

/// These mean something only in the page's own fonts.
const PRIVATE_USE: RangeInclusive<char> = '\u{e000}'..='\u{f8ff}';

/// The file of an `@font-face`, unpacked.
pub(crate) struct WebFont {
    pub(crate) bytes: Vec<u8>,
    /// Whether it came from another origin without CORS.
    pub(crate) is_opaque: bool,
}

/// One page's fonts.
pub(crate) struct Fonts(Library);

impl Fonts {
    /// The link is asked for when the first font is.
    pub(crate) fn new(broker: &Broker, grants: &granting::Renderer) -> Self {
        Self(Library::new(service::Service::new(broker, grants)))
    }

    /// For a document's configuration. It sees every font that is added later.
    pub(crate) fn context(&self) -> FontContext {
        self.0.context()
    }

    /// Adds one of the page's own fonts.
    pub(crate) fn add(&mut self, file: WebFont, description: FontInfoOverride<'_>) {
        self.0.add_own(file, description);
    }

    /// Whether a face is from a [`WebFont`] that is opaque.
    pub(crate) fn is_opaque(&self, face: &FontData) -> bool {
        self.0.is_opaque(&face.data)
    }

    /// Fetches what a document lacks, and reports what no font has.
    pub(crate) fn supply(&mut self, needs: &Needs) -> &mut Self {
        self.fetch(needs).into_iter().for_each(|absent| self.0.report_absent(absent));
        self
    }

    /// Fetches what some text lacks, and gives the characters that the system has no font for.
    pub(crate) fn fetch(&mut self, needs: &Needs) -> Vec<char> {
        let absent = needs.fonts.iter().flat_map(|(font, characters)| {
            let public = characters.iter().filter(|it| !PRIVATE_USE.contains(*it));
            self.cover(font, public.copied().collect())
        });
        absent.collect()
    }

    /// Invalidates the text of a document and its iframes if fonts have been added, and returns
    /// whether any were.
    pub(crate) fn apply(&mut self, document: &RefCell<BaseDocument>) -> bool {
        let has_grown = self.0.take_growth();
        if has_grown {
            invalidate(&mut document.borrow_mut());
        }
        has_grown
    }

    /// Goes down the list of families only as far as the text needs, and then falls back. Gives the
    /// letters, digits and emoji that were not found.
    fn cover(&mut self, font: &Font, mut missing: Vec<char>) -> Vec<char> {
        // The first family that has a space decides the line's metrics.
        missing.push(' ');
        let wants_emoji = missing.iter().copied().any(makes_emoji);
        for family in font.families.iter().chain([&STANDARD]) {
            let Some(family) = self.0.family(family, font.style) else { continue };
            self.0.remove_covered(&mut missing, family, font.style);
            if missing.is_empty() {
                return missing;
            }
        }
        if wants_emoji && self.0.has_emoji() {
            missing.retain(|&character| !makes_emoji(character));
        }
        self.0.remove_symbols(&mut missing);
        // Letters say more than punctuation about which face suits the text, and kana more than Han.
        missing.sort_by_key(|&character| (character.is_alphabetic(), Reverse(character)));
        let mut absent = Vec::new();
        while let Some(character) = missing.pop() {
            if let Some(family) = self.0.fall_back(character, &font.language, font.style) {
                self.0.remove_covered(&mut missing, family, font.style);
            } else if character.is_alphanumeric() || makes_emoji(character) {
                absent.push(character);
            }
        }
        absent
    }
}

/// Whether it is drawn as an emoji, or asks that the character before it is.
fn makes_emoji(character: char) -> bool {
    character == '\u{fe0f}' || CodePointSetData::new::<EmojiPresentation>().contains(character)
}

/// Marks all text, and the lengths in `ch` or `ex`, as measured with the wrong faces.
fn invalidate(document: &mut BaseDocument) {
    // Blitz shapes text again only when it is given a font, but an empty one will do.
    let result = Ok(Resource::Font(Default::default(), FontFaceOverrides::default()));
    document.load_resource(ResourceLoadResponse {
        request_id: usize::MAX,
        node_id: None,
        resolved_url: None,
        result,
    });
    let measured = ComputedValueFlags::DEPENDS_ON_SELF_FONT_METRICS
        | ComputedValueFlags::DEPENDS_ON_INHERITED_FONT_METRICS;
    let stale = document.tree().iter().filter(|(_, node)| {
        node.primary_styles().is_some_and(|styles| styles.flags.intersects(measured))
    });
    for id in stale.map(|(id, _)| id).collect::<Vec<_>>() {
        if let Some(node) = document.get_node_mut(id) {
            node.set_restyle_hint(RestyleHint::RECASCADE_SELF);
        }
    }
    for id in document.sub_document_node_ids() {
        if let Some(inner) = document.get_node_mut(id).and_then(Node::subdoc_mut) {
            invalidate(&mut inner.inner_mut());
        }
    }
}

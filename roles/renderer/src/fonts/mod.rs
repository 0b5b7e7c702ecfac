//! Gives Blitz the system's fonts that a document needs, and no others, before it is laid out.
//!
//! `needs` reads the computed styles, `service` fetches faces, and `library` holds them in a
//! collection that Blitz shares. Whatever the service cannot give, the `embedded` fonts do.

mod embedded;
mod library;
mod needs;
mod service;

use std::cell::RefCell;
use std::cmp::Reverse;

use blitz_dom::net::{FontFaceOverrides, Resource, ResourceLoadResponse};
use blitz_dom::{BaseDocument, FontContext};
use contracts::{Family, Generic, granting};
use style::computed_value_flags::ComputedValueFlags;
use style::invalidation::element::restyle_hints::RestyleHint;

pub(crate) use self::embedded::warm_up;
use self::library::Library;
use self::needs::Font;

/// What browsers try after the last of an element's own families.
const STANDARD: Family = Family::Generic(Generic::Serif);

/// One page's fonts.
pub(crate) struct Fonts(Library);

impl Fonts {
    /// The link is asked for when the first font is.
    pub(crate) fn new(grants: &granting::Renderer) -> Self {
        Self(Library::new(service::Service::new(grants)))
    }

    /// For a document's configuration. It sees every font that is added later.
    pub(crate) fn context(&self) -> FontContext {
        self.0.context()
    }

    /// Styles a new document and fetches its fonts, so that as a rule it is laid out only once.
    pub(crate) fn prepare(&mut self, document: &RefCell<BaseDocument>, clock: f64) {
        if document.borrow().try_root_element().is_some() {
            document.borrow_mut().resolve_stylist(clock);
            self.supply([document].into_iter());
        }
    }

    /// Fetches what styled documents lack, and says whether they have to be laid out again.
    ///
    /// Generated content, iframes and the styles of a new viewport come about only in layout.
    pub(crate) fn supply<'a>(
        &mut self,
        documents: impl Iterator<Item = &'a RefCell<BaseDocument>> + Clone,
    ) -> bool {
        for (font, characters) in documents.clone().flat_map(|it| needs::of(&it.borrow())) {
            self.cover(&font, Vec::from_iter(characters));
        }
        let has_grown = self.0.take_growth();
        if has_grown {
            documents.for_each(|document| invalidate(&mut document.borrow_mut()));
        }
        has_grown
    }

    /// Goes down the list of families only as far as the text needs, and then falls back.
    fn cover(&mut self, font: &Font, mut missing: Vec<char>) {
        // The first family that has a space decides the line's metrics.
        missing.push(' ');
        for family in font.families.iter().chain([&STANDARD]) {
            let Some(family) = self.0.family(family, font.style) else { continue };
            self.0.strike_covered(&mut missing, family, font.style);
            if missing.is_empty() {
                return;
            }
        }
        self.0.strike_symbols(&mut missing);
        // Letters say more than punctuation about which face suits the text, and kana more than Han.
        missing.sort_by_key(|&character| (character.is_alphabetic(), Reverse(character)));
        while let Some(character) = missing.pop() {
            if let Some(family) = self.0.fall_back(character, &font.language, font.style) {
                self.0.strike_covered(&mut missing, family, font.style);
            }
        }
    }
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
}

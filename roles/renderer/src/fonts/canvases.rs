//! What the text on canvases asks of fonts. An animation draws the same text in each frame, so only
//! characters that are new in a font count.

use std::collections::{BTreeMap, BTreeSet};

use blitz_dom::FontContext;
use contracts::{Family, FontStyle, Generic};
use parley::{FontFamilyName, GenericFamily};
use scripting::TextUse;

use super::needs::{Font, MAX_NAME};
use super::{Fonts, Needs};

/// Pairs of a font and a character that are remembered. Past that, they are forgotten and asked for
/// again.
const MAX_KNOWN: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct CanvasFonts {
    known: BTreeMap<(Font, TextUse), BTreeSet<char>>,
    count: usize,
    /// It is made for the first text.
    context: Option<FontContext>,
}

impl CanvasFonts {
    /// What `text` needs that no earlier text did, if anything.
    pub(crate) fn new_needs(
        &mut self,
        font: &canvas::Font,
        text: &str,
        usage: TextUse,
    ) -> Option<Needs> {
        if self.count > MAX_KNOWN {
            (self.known, self.count) = Default::default();
        }
        let font = convert(font);
        let known = self.known.entry((font.clone(), usage)).or_default();
        // The face that has a space decides the metrics, even those of no text.
        let new = BTreeSet::from_iter(text.chars().chain([' ']).filter(|&it| known.insert(it)));
        self.count += new.len();
        (!new.is_empty()).then(|| Needs::of_characters(font, new))
    }

    pub(crate) fn context(&mut self, fonts: &Fonts) -> &mut FontContext {
        self.context.get_or_insert_with(|| fonts.context())
    }
}

fn convert(font: &canvas::Font) -> Font {
    let families = font.families.iter().filter_map(|family| match family {
        FontFamilyName::Named(name) => {
            (name.len() <= MAX_NAME).then(|| Family::Named(name.to_string()))
        }
        FontFamilyName::Generic(generic) => Some(Family::Generic(match generic {
            GenericFamily::Serif => Generic::Serif,
            GenericFamily::Monospace => Generic::Monospace,
            GenericFamily::Cursive => Generic::Cursive,
            GenericFamily::Fantasy => Generic::Fantasy,
            GenericFamily::SystemUi => Generic::SystemUi,
            _ => Generic::SansSerif,
        })),
    });
    Font {
        families: families.collect(),
        style: FontStyle { weight: font.weight as u16, is_italic: font.is_italic },
        language: String::new(),
    }
}

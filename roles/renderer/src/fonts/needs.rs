//! What a styled document asks of fonts: each font that an element has, and the characters in it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use blitz_dom::{BaseDocument, Node, local_name};
use contracts::{Family, FontStyle, Generic};
use style::properties::style_structs;
use style::values::computed::font::{self, GenericFontFamily, SingleFontFamily};

/// Bytes in a family's name or a language tag. No installed font has a longer one.
const MAX_NAME: usize = 256;

/// These mean something only in the page's own fonts.
const PRIVATE_USE: RangeInclusive<char> = '\u{e000}'..='\u{f8ff}';

/// The properties that choose a face.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Font {
    pub families: Vec<Family>,
    pub style: FontStyle,
    pub language: String,
}

/// The characters beyond ASCII, for which any text face will do, that are set in each font.
pub(super) fn of(document: &BaseDocument) -> BTreeMap<Font, BTreeSet<char>> {
    // Most elements share their parent's struct, so few need converting.
    let mut by_address = HashMap::new();
    for (_, node) in document.tree().iter() {
        let Some(styles) = node.primary_styles() else { continue };
        let font = styles.get_font();
        let (_, characters) = by_address
            .entry(std::ptr::from_ref(font))
            .or_insert_with(|| (convert(font), BTreeSet::new()));
        let text = text_of(node).filter(|text| !text.is_ascii()).flat_map(str::chars);
        characters.extend(text.filter(|it| !it.is_ascii() && !PRIVATE_USE.contains(it)));
    }
    let mut needs = BTreeMap::<_, BTreeSet<_>>::new();
    for (font, characters) in by_address.into_values() {
        needs.entry(font).or_default().extend(characters);
    }
    needs
}

fn text_of(element: &Node) -> impl Iterator<Item = &str> {
    let children = element.children.iter().filter_map(|&id| element.tree().get(id)?.text_data());
    let shown = [local_name!("value"), local_name!("placeholder"), local_name!("alt")];
    let attributes = shown.into_iter().filter_map(|name| element.attr(name));
    children.map(|text| text.content.as_str()).chain(attributes)
}

fn convert(font: &style_structs::Font) -> Font {
    let bounded = |name: &str| (name.len() <= MAX_NAME).then(|| name.to_owned());
    let families = font.font_family.families.list.iter().filter_map(|family| match family {
        SingleFontFamily::FamilyName(family) => bounded(&family.name).map(Family::Named),
        SingleFontFamily::Generic(generic) => Some(Family::Generic(match generic {
            GenericFontFamily::Serif => Generic::Serif,
            GenericFontFamily::SansSerif | GenericFontFamily::None => Generic::SansSerif,
            GenericFontFamily::Monospace => Generic::Monospace,
            GenericFontFamily::Cursive => Generic::Cursive,
            GenericFontFamily::Fantasy => Generic::Fantasy,
            GenericFontFamily::SystemUi => Generic::SystemUi,
        })),
    });
    Font {
        families: families.collect(),
        style: FontStyle {
            weight: font.font_weight.value() as u16,
            is_italic: font.font_style != font::FontStyle::NORMAL,
        },
        language: bounded(&font._x_lang.0).unwrap_or_default(),
    }
}

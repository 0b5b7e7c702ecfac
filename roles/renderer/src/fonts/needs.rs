//! What a styled document asks of fonts: each font that an element has, and the characters in it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use blitz_dom::{BaseDocument, Node, local_name};
use contracts::{Family, FontStyle, Generic, Svg, SvgFont};
use style::properties::{ComputedValues, style_structs};
use style::values::computed::ContentItem;
use style::values::computed::font::{self, GenericFontFamily, SingleFontFamily};

use crate::mends::content_items;

/// Bytes in a family's name or a language tag. No installed font has a longer one.
pub(super) const MAX_NAME: usize = 256;

/// The properties that choose a face.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Font {
    pub families: Vec<Family>,
    pub style: FontStyle,
    pub language: String,
}

impl Font {
    /// Leaves out the names that are too long to ask the service about.
    pub(crate) fn of_svg(SvgFont { families, style }: &SvgFont, language: &str) -> Self {
        let is_short = |it: &&Family| !matches!(it, Family::Named(name) if name.len() > MAX_NAME);
        Self {
            families: families.iter().filter(is_short).cloned().collect(),
            style: *style,
            language: if language.len() <= MAX_NAME { language.into() } else { String::new() },
        }
    }
}

pub(crate) struct Needs {
    /// The non-ASCII characters that are used with each font. ASCII is left out, since any text
    /// face has it.
    pub(super) fonts: BTreeMap<Font, BTreeSet<char>>,
    /// For each ASCII character, whether it is used with any font.
    ascii: [bool; 128],
}

impl Needs {
    /// Styles the document first, so that its fonts can come before its layout.
    ///
    /// Counters, iframes and the styles of a new viewport come about only in layout.
    pub(crate) fn restyled(document: &RefCell<BaseDocument>, clock: f64) -> Self {
        let document = &mut *document.borrow_mut();
        if document.try_root_element().is_some() {
            document.resolve_stylist(clock);
        }
        Self::of(document)
    }

    pub(crate) fn of(document: &BaseDocument) -> Self {
        // Most elements share their parent's struct, so few need converting.
        let (mut by_address, mut ascii) = (HashMap::new(), [false; 128]);
        let mut note = |font: &style_structs::Font, text: &mut dyn Iterator<Item = &str>| {
            let (_, characters) = by_address
                .entry(std::ptr::from_ref(font))
                .or_insert_with(|| (convert(font), BTreeSet::new()));
            text.for_each(|text| note_characters(text.chars(), &mut ascii, characters));
        };
        for (_, node) in document.tree().iter() {
            let Some(data) = node.try_stylo_element_data().and_then(|it| it.get()) else {
                continue;
            };
            let Some(styles) = data.styles.get_primary() else { continue };
            if styles.clone_display().is_none() {
                continue;
            }
            note(styles.get_font(), &mut text_of(node));
            for pseudo in data.styles.pseudos.as_array().iter().flatten() {
                note(pseudo.get_font(), &mut generated_text(pseudo));
            }
        }
        let mut fonts = BTreeMap::<_, BTreeSet<_>>::new();
        for (font, characters) in by_address.into_values() {
            fonts.entry(font).or_default().extend(characters);
        }
        Self { fonts, ascii }
    }

    /// The needs of some characters in one font.
    pub(super) fn of_characters(font: Font, characters: BTreeSet<char>) -> Self {
        let (mut others, mut ascii) = (BTreeSet::new(), [false; 128]);
        note_characters(characters.into_iter(), &mut ascii, &mut others);
        Self { fonts: [(font, others)].into(), ascii }
    }

    pub(crate) fn of_svg(svg: &Svg) -> Self {
        let (mut fonts, mut ascii) = (BTreeMap::<_, BTreeSet<_>>::new(), [false; 128]);
        for text in &svg.text {
            let others = fonts.entry(Font::of_svg(&text.font, &svg.language)).or_default();
            note_characters(text.clusters.iter().flat_map(|it| it.chars()), &mut ascii, others);
        }
        Self { fonts, ascii }
    }

    /// Each family that is named, with each style that it is wanted in, and the code points for it.
    pub(crate) fn named(
        &self,
    ) -> impl Iterator<Item = (&str, FontStyle, impl Iterator<Item = u32>)> {
        self.fonts.iter().flat_map(move |(font, characters)| {
            font.families.iter().filter_map(move |family| {
                let Family::Named(name) = family else { return None };
                let ascii =
                    (0..).zip(self.ascii).filter_map(|(code, is_used)| is_used.then_some(code));
                Some((
                    name.as_str(),
                    font.style,
                    ascii.chain(characters.iter().map(|&it| it.into())),
                ))
            })
        })
    }
}

fn note_characters(
    text: impl Iterator<Item = char>,
    ascii: &mut [bool; 128],
    others: &mut BTreeSet<char>,
) {
    text.for_each(|it| match ascii.get_mut(it as usize) {
        Some(is_used) => *is_used = true,
        None => _ = others.insert(it),
    });
}

fn text_of(element: &Node) -> impl Iterator<Item = &str> {
    let children = element.children.iter().filter_map(|&id| element.tree().get(id)?.text_data());
    let shown = [local_name!("value"), local_name!("placeholder"), local_name!("alt")];
    let attributes = shown.into_iter().filter_map(|name| element.attr(name));
    children.map(|text| text.content.as_str()).chain(attributes)
}

/// The strings in the `content` of a pseudo-element that is displayed.
fn generated_text(style: &ComputedValues) -> impl Iterator<Item = &str> {
    let items = if style.clone_display().is_none() { &[] } else { content_items(style) };
    items.iter().filter_map(|item| match item {
        ContentItem::String(text) => Some(&**text),
        _ => None,
    })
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

//! Reads the CSS values that a canvas is given: colours, fonts and lengths.

use blitz_dom::{Node, NodeId};
use canvas::peniko::Color;
use canvas::{Font, FontFamilyName, GenericFamily};
use style::color::{AbsoluteColor, ColorSpace};
use style::computed_values::direction::T as Direction;
use style::computed_values::font_variant_caps::T as Caps;
use style::context::QuirksMode;
use style::properties::{
    ComputedValues, PropertyDeclaration, PropertyId, SourcePropertyDeclaration,
    parse_one_declaration_into,
};
use style::stylesheets::{CssRuleType, Origin, UrlExtraData};
use style::values::computed::font::{FontStyle, GenericFontFamily, SingleFontFamily};
use style::values::computed::{Context, Length, ToComputedValue};
use style_traits::{ParsingMode, ToCss};

use crate::dom::lineage;
use crate::natives::lay_out;
use crate::page::Page;

/// Bytes in a value. Each saved state of a canvas can keep a font of its own.
const MAX_VALUE: usize = 1 << 10;

/// Pixels in an `em` where there is no element, which is where values are computed here.
const INITIAL_SIZE: f32 = 16.0;

/// The largest font, in pixels, as in Chromium.
const MAX_SIZE: f32 = 10_000.0;

/// Parses a declaration, and lets `read` compute its longhands. `None` if it is not valid.
fn parse<T>(
    page: &Page,
    property: &str,
    value: &str,
    read: impl FnOnce(&[PropertyDeclaration], &Context<'_>) -> Option<T>,
) -> Option<T> {
    let id = PropertyId::parse_enabled_for_all_content(property).ok();
    let (id, mut parsed) = (id.filter(|_| value.len() <= MAX_VALUE)?, Default::default());
    let (url, quirks) = (UrlExtraData::from(page.loaded_url.clone()), QuirksMode::NoQuirks);
    let (origin, mode, rule) = (Origin::Author, ParsingMode::DEFAULT, CssRuleType::Style);
    parse_one_declaration_into(&mut parsed, id, value, origin, &url, None, mode, quirks, rule)
        .ok()?;
    let SourcePropertyDeclaration { declarations, .. } = &parsed;
    page.dom.borrow().with_device(|device| {
        Context::for_media_query_evaluation(device, quirks, |context| read(declarations, context))
    })
}

/// Reads an element's style, which takes a layout. `None` if it has none.
fn styled<T>(page: &Page, element: NodeId, read: impl FnOnce(&ComputedValues) -> T) -> Option<T> {
    if !page.dom.borrow().document().tree()[element].flags.is_in_document() {
        return None;
    }
    lay_out(page);
    page.dom.borrow().document().tree()[element].primary_styles().map(|style| read(&style))
}

/// A colour, and how a canvas writes it. `currentcolor` is that of `element`, or else black.
pub(crate) fn color(page: &Page, element: Option<NodeId>, value: &str) -> Option<(Color, String)> {
    let computed = parse(page, "color", value, |declarations, context| match declarations {
        [PropertyDeclaration::Color(color)] => color.0.to_computed_color(Some(context)).ok(),
        _ => None,
    })?;
    let element = element.filter(|_| !computed.is_absolute());
    let current = element.and_then(|element| styled(page, element, ComputedValues::clone_color));
    let absolute = computed.resolve_to_absolute(&current.unwrap_or(AbsoluteColor::BLACK));
    let components = absolute
        .to_color_space(ColorSpace::Srgb)
        .raw_components()
        .map(|it| if it.is_nan() { 0.0 } else { it.clamp(0.0, 1.0) });
    let rgba = Color::new(components).to_rgba8();
    let text = match absolute.is_legacy_syntax() && rgba.a == u8::MAX {
        true => format!("#{:02x}{:02x}{:02x}", rgba.r, rgba.g, rgba.b),
        false => absolute.to_css_string(),
    };
    Some((rgba.into(), text))
}

/// A font, and how a canvas writes it. Its size can be relative to that of `element`.
pub(crate) fn font(page: &Page, element: NodeId, value: &str) -> Option<(Font, String)> {
    let (mut font, mut size, mut families) = (Font::default(), String::new(), None);
    let mut has_capitals = false;
    parse(page, "font", value, |declarations, context| {
        for declaration in declarations {
            match declaration {
                PropertyDeclaration::FontFamily(it) => {
                    let list = it.to_computed_value(context).families;
                    font.families = list.iter().map(family).collect();
                    families = Some(it.to_css_string());
                }
                PropertyDeclaration::FontSize(it) => {
                    font.size = it.to_computed_value(context).computed_size().px();
                    size = it.to_css_string();
                }
                PropertyDeclaration::FontWeight(it) => {
                    font.weight = it.to_computed_value(context).value();
                }
                PropertyDeclaration::FontWidth(it) => {
                    font.width = it.to_computed_value(context).0.to_float();
                }
                PropertyDeclaration::FontStyle(it) => {
                    font.is_italic = it.to_computed_value(context) != FontStyle::NORMAL;
                }
                PropertyDeclaration::FontVariantCaps(it) => has_capitals = *it != Caps::Normal,
                _ => {}
            }
        }
        Some(())
    })?;
    if has_capitals {
        page.report_unsupported("small capitals in a canvas");
    }
    font.size = (font.size * em(page, element, &size) / INITIAL_SIZE).min(MAX_SIZE);
    let weight = match font.weight {
        400.0 => String::new(),
        700.0 => "bold ".into(),
        other => format!("{other} "),
    };
    let style = if font.is_italic { "italic " } else { "" };
    let text = format!("{style}{weight}{}px {}", font.size, families?);
    Some((font, text))
}

/// The pixels of the font that a font size, as it is written, is relative to.
fn em(page: &Page, element: NodeId, size: &str) -> f32 {
    let of = |element| styled(page, element, |style| style.get_font().font_size.used_size().px());
    if size.ends_with("rem") {
        let root = page.dom.borrow().document().try_root_element().map(|root| root.id);
        root.and_then(of).unwrap_or(INITIAL_SIZE)
    } else if ["em", "ex", "ch", "%", "larger", "smaller"].iter().any(|unit| size.ends_with(unit)) {
        of(element).unwrap_or(Font::default().size)
    } else {
        INITIAL_SIZE
    }
}

fn family(family: &SingleFontFamily) -> FontFamilyName<'static> {
    FontFamilyName::Generic(match family {
        SingleFontFamily::FamilyName(it) => {
            return FontFamilyName::Named(it.name.to_string().into());
        }
        SingleFontFamily::Generic(generic) => match generic {
            GenericFontFamily::Serif => GenericFamily::Serif,
            GenericFontFamily::SansSerif | GenericFontFamily::None => GenericFamily::SansSerif,
            GenericFontFamily::Monospace => GenericFamily::Monospace,
            GenericFontFamily::Cursive => GenericFamily::Cursive,
            GenericFontFamily::Fantasy => GenericFamily::Fantasy,
            GenericFontFamily::SystemUi => GenericFamily::SystemUi,
        },
    })
}

/// The pixels of a spacing of letters or words, in a font of `size` pixels.
pub(crate) fn spacing(page: &Page, value: &str, size: f32) -> Option<f32> {
    let pixels = parse(page, "margin-left", value, |declarations, context| match declarations {
        [PropertyDeclaration::MarginLeft(it)] => match it.to_computed_value(context) {
            style::values::computed::Margin::LengthPercentage(it) => it.to_length().map(Length::px),
            _ => None,
        },
        _ => None,
    })?;
    let is_relative = value.ends_with("em") && !value.ends_with("rem");
    Some(
        (if is_relative { pixels * size / INITIAL_SIZE } else { pixels })
            .clamp(-MAX_SIZE, MAX_SIZE),
    )
}

/// Whether an element's text runs from right to left. This is asked for each line that is drawn, so
/// it takes no layout: before the first one, `dir` decides.
pub(crate) fn is_rtl(page: &Page, element: NodeId) -> bool {
    let direction = |node: &Node| match node.attr("dir".into()) {
        Some(direction) => Some(direction.eq_ignore_ascii_case("rtl")),
        None => node.primary_styles().map(|style| style.clone_direction() == Direction::Rtl),
    };
    lineage(&page.dom.borrow().document(), element).find_map(direction).unwrap_or(false)
}

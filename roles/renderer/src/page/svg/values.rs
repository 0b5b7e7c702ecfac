//! Puts a value from the page into the words that the decoder reads.

use std::borrow::Cow;

use cssparser::Parser;
use style::context::QuirksMode;
use style::properties::{ComputedValues, PropertyDeclarationId};
use style::values::specified::Color;
use style_traits::ToCss;
use svgtypes::{Length, LengthUnit};

use crate::mends::dialect;

/// `var()`s in one value. Each is a pass over it.
const MAX_VARIABLES: usize = 16;

/// Bytes in a variable that is put in. It is copied for each element that uses it.
const MAX_VARIABLE: usize = 1 << 10;

const PIXELS_PER_INCH: f64 = 96.0;

/// CSS's named sizes of text. To the decoder they would be relative.
const FONT_SIZES: [(&str, &str); 7] = [
    ("xx-small", "9"),
    ("x-small", "10"),
    ("small", "13"),
    ("medium", "16"),
    ("large", "18"),
    ("x-large", "24"),
    ("xx-large", "32"),
];

/// The value of the custom property `--name`, or nothing.
pub(super) fn variable(style: &ComputedValues, name: &str) -> String {
    style.computed_value_to_string(PropertyDeclarationId::Custom(&name.into()))
}

/// Replaces each `var()`. Those beyond the limits stay, and the decoder tells of them.
pub(super) fn substitute(mut value: String, style: &ComputedValues) -> String {
    for _ in 0..MAX_VARIABLES {
        let Some(start) = value.rfind("var(") else { break };
        let (inside, mut depth) = (&value[start + "var(".len()..], 1);
        let closes = |it| {
            depth += i32::from(it == '(') - i32::from(it == ')');
            depth == 0
        };
        let Some(length) = inside.find(closes) else { break };
        let (name, fallback) = inside[..length].split_once(',').unwrap_or((&inside[..length], ""));
        let known = variable(style, name.trim().strip_prefix("--").unwrap_or_default());
        if known.len() > MAX_VARIABLE {
            break;
        }
        let new = if known.is_empty() { fallback.trim() } else { known.trim() };
        value = [&value[..start], new, &inside[length + 1..]].concat();
    }
    value
}

/// `None` if the decoder reads the property's value as it is. `rem` is the root's font size.
pub(super) fn translate(
    property: &str,
    value: &str,
    style: &ComputedValues,
    rem: f64,
) -> Option<Cow<'static, str>> {
    let value = value.trim();
    if value.eq_ignore_ascii_case("currentcolor") {
        return Some("currentColor".into());
    }
    if let Some((id, rest)) = reference(value) {
        return Some(format!("url(#{id}){rest}").into());
    }
    if let Some(count) = value.strip_suffix("rem").and_then(|it| it.parse::<f64>().ok()) {
        return Some((count * rem).to_string().into());
    }
    match property {
        "font-size" => FONT_SIZES.iter().find(|it| it.0 == value).map(|it| it.1.into()),
        "font-style" => value.starts_with("oblique ").then(|| "oblique".into()),
        "d" => Some(value.strip_prefix("path(\"")?.strip_suffix("\")")?.to_owned().into()),
        _ if property.ends_with("color") || matches!(property, "fill" | "stroke") => {
            let is_old = !value.ends_with(')') || value.starts_with("rgb") && value.contains(", ");
            if is_old { None } else { in_srgb(value, style).map(Cow::Owned) }
        }
        _ => None,
    }
}

/// The decoder knows neither the newer colour spaces nor `color-mix()`.
fn in_srgb(colour: &str, style: &ComputedValues) -> Option<String> {
    let context = dialect::parser_context(QuirksMode::NoQuirks);
    let colour = Color::parse_and_compute(&context, &mut Parser::new(colour), None).ok()?;
    let colour = colour.resolve_to_absolute(&style.clone_color());
    Some(colour.into_srgb_legacy().to_css_string())
}

/// The id in a `url()`, and what follows that. Stylo makes even `url(#id)` absolute.
pub(super) fn reference(value: &str) -> Option<(&str, &str)> {
    let (url, rest) = value.strip_prefix("url(")?.split_once(')')?;
    Some((url.rsplit_once('#')?.1.trim_end_matches(['"', '\'', ' ']), rest))
}

/// In user units. A percentage is of `whole`.
pub(super) fn resolve(Length { number, unit }: Length, em: f64, whole: f64) -> f64 {
    number
        * match unit {
            LengthUnit::None | LengthUnit::Px => 1.0,
            LengthUnit::Em => em,
            LengthUnit::Ex => em / 2.0,
            LengthUnit::In => PIXELS_PER_INCH,
            LengthUnit::Cm => PIXELS_PER_INCH / 2.54,
            LengthUnit::Mm => PIXELS_PER_INCH / 25.4,
            LengthUnit::Pt => PIXELS_PER_INCH / 72.0,
            LengthUnit::Pc => PIXELS_PER_INCH / 6.0,
            LengthUnit::Percent => whole / 100.0,
        }
}

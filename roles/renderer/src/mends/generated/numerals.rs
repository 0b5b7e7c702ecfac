//! Writes a number in a counter style.

use style::counter_style::CounterStyle;

const LATIN: &str = "abcdefghijklmnopqrstuvwxyz";
const GREEK: &str = "αβγδεζηθικλμνξοπρστυφχψω";

/// A style that is unknown here, or has no way to write `value`, gives decimal digits.
pub(super) fn write(value: i32, style: &CounterStyle) -> String {
    try_write(value, style).unwrap_or_else(|| value.to_string())
}

/// Whether the style is known here.
pub(crate) fn has(style: &CounterStyle) -> bool {
    try_write(1, style).is_some()
}

fn try_write(value: i32, style: &CounterStyle) -> Option<String> {
    let name = match style {
        CounterStyle::None => return Some(String::new()),
        CounterStyle::String(text) => return Some(text.to_string()),
        CounterStyle::Name(name) => &*name.0,
        CounterStyle::Symbols { .. } => return None,
    };
    match name {
        "decimal" => Some(value.to_string()),
        "decimal-leading-zero" => Some(format!("{value:02}")),
        "lower-alpha" | "lower-latin" => alphabetic(value, LATIN),
        "upper-alpha" | "upper-latin" => alphabetic(value, LATIN).map(|it| it.to_uppercase()),
        "lower-greek" => alphabetic(value, GREEK),
        "lower-roman" => roman(value).map(|it| it.to_lowercase()),
        "upper-roman" => roman(value),
        "disc" => Some("•".into()),
        "circle" => Some("◦".into()),
        "square" => Some("▪".into()),
        "disclosure-open" => Some("▾".into()),
        "disclosure-closed" => Some("▸".into()),
        _ => None,
    }
}

fn alphabetic(value: i32, alphabet: &str) -> Option<String> {
    let (mut left, base) = (usize::try_from(value).ok()?, alphabet.chars().count());
    let mut letters = String::new();
    while let Some(index) = left.checked_sub(1) {
        letters.insert(0, alphabet.chars().nth(index % base)?);
        left = index / base;
    }
    (value > 0).then_some(letters)
}

fn roman(value: i32) -> Option<String> {
    let worths = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let signs = ["M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"];
    let mut left = usize::try_from(value).ok().filter(|it| (1..4000).contains(it))?;
    let parts = worths.into_iter().zip(signs).map(|(worth, sign)| {
        let part = sign.repeat(left / worth);
        left %= worth;
        part
    });
    Some(parts.collect())
}

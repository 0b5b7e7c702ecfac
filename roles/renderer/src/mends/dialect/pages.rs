//! Restates `@page`, which Stylo lacks, as a style rule for an element that stands for a sheet. A
//! margin box becomes a child of that element. No page has these elements; printing makes them.

use cssparser::{Parser, Token};

use super::rule_marker;

/// The tag of a sheet.
pub(crate) const SHEET: &str = "bulkhead-sheet";

/// The at-rules for the margins: the corners, and then the three boxes of each side.
pub(crate) const MARGIN_BOXES: [&str; 16] = [
    "top-left-corner",
    "top-right-corner",
    "bottom-left-corner",
    "bottom-right-corner",
    "top-left",
    "top-center",
    "top-right",
    "bottom-left",
    "bottom-center",
    "bottom-right",
    "left-top",
    "left-middle",
    "left-bottom",
    "right-top",
    "right-middle",
    "right-bottom",
];

/// Each pseudo-class becomes a class. Any name becomes one that no sheet has. So does a function such
/// as `:nth()`, and a rule in front of the list marks every sheet, so that it is reported.
pub(super) fn selectors(prelude: &mut Parser<'_>) -> String {
    let (mut markers, mut list, mut is_class) = (String::new(), SHEET.to_owned(), false);
    while let Ok(token) = prelude.next() {
        match token {
            Token::Colon => {}
            Token::Comma => list.extend([",", SHEET]),
            Token::Ident(name) if is_class => list.push_str(match &*name.to_ascii_lowercase() {
                // These two are the more specific.
                "first" => ".first.first",
                "blank" => ".blank.blank",
                "left" => ".left",
                "right" => ".right",
                _ => ".named",
            }),
            Token::Function(name) if is_class => {
                markers.extend([SHEET, "{", &rule_marker(&format!("@page :{name}()")), "}"]);
                list.push_str(".named");
            }
            _ => list.push_str(".named"),
        }
        is_class = *token == Token::Colon;
    }
    markers + &list
}

/// The box's name is its class.
pub(super) fn box_selector(name: &str) -> String {
    format!("& bulkhead-margin.{name}")
}

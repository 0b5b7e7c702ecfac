//! Restates a page's CSS in the dialect that Stylo reads, so that nothing is dropped unseen.
//!
//! What has an equivalent becomes that. Any other declaration becomes a custom property, a *marker*,
//! and any other selector or at-rule becomes a rule that sets one. The cascade then tells which
//! elements each applies to: a mend can read it there, and [`gaps`](crate::gaps) reports the rest.

mod attributes;
mod declarations;
mod media;
pub(crate) mod pages;
mod selectors;
mod states;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use blitz_dom::Atom;
use cssparser::{Delimiter, ParseError, Parser, Token, serialize_string};
use style::context::QuirksMode;
use style::properties::ComputedValues;

pub(crate) use self::attributes::StyleAttributes;
use self::declarations::Checker;
pub(crate) use self::declarations::parser_context;
use self::selectors::Restated;
pub(crate) use self::states::States;

/// A declaration's marker is this and the property's name, less any `-webkit-`.
const MARKER: &str = "--bulkhead-";

/// The marker of a selector or an at-rule. Its value is a string that names it.
pub(crate) const RULE_MARKER: &str = "--bulkhead-rule";

/// What belongs to other browsers and to mail programs starts with one of these. Chromium drops it too.
const FOREIGN: [&str; 9] =
    ["-moz-", "-ms-", "-o-", "-khtml-", "-apple-", "-epub-", "-premailer-", "mso-", "_"];

/// At-rules that style no element of a still picture on a screen.
const INERT: [&str; 5] =
    ["font-face", "keyframes", "-webkit-keyframes", "property", "starting-style"];

/// The name under which Stylo keeps the marker of a property that it lacks.
pub(crate) fn marker_name(property: &str) -> Atom {
    [MARKER.trim_start_matches('-'), property].concat().into()
}

/// The property whose marker has this [name](marker_name). `None` for any other custom property.
pub(crate) fn marked_property(name: &Atom) -> Option<&str> {
    name.strip_prefix(MARKER.trim_start_matches('-'))
}

/// The value of the marker of that [name](marker_name). Like any custom property, it is inherited.
pub(crate) fn marker<'a>(style: &'a ComputedValues, name: &Atom) -> Option<&'a str> {
    Some(style.custom_properties().inherited.get(name)?.as_universal()?.css.trim())
}

/// A style sheet, restated.
pub(crate) fn sheet(css: &str, quirks: QuirksMode) -> Cow<'_, str> {
    restate(css, quirks, Scope::default())
}

/// A list of media queries, restated.
pub(crate) fn media_queries(css: &str) -> Cow<'_, str> {
    let mut edits = Edits::default();
    media::restate(&mut Parser::new(css), &mut edits);
    edits.apply(css, 0..css.len())
}

/// A list of selectors for a script to match, restated. `None` if it has a part that we lack.
pub(crate) fn selector_list(css: &str) -> Option<Cow<'_, str>> {
    match selectors::restate(css, &mut Parser::new(css)) {
        Some(Restated { markers, kept }) => markers.is_empty().then_some(kept.into()),
        None => Some(css.into()),
    }
}

fn restate<'a>(css: &'a str, quirks: QuirksMode, scope: Scope<'_>) -> Cow<'a, str> {
    let mut walk = Walk { css, checker: Checker::new(quirks), edits: Edits::default() };
    walk.items(&mut Parser::new(css), scope);
    walk.edits.apply(css, 0..css.len())
}

/// Replacements of byte ranges that do not overlap, in order.
#[derive(Default)]
struct Edits(Vec<(Range<usize>, Cow<'static, str>)>);

impl Edits {
    fn replace(&mut self, range: Range<usize>, text: impl Into<Cow<'static, str>>) {
        self.0.push((range, text.into()));
    }

    fn apply(self, css: &str, part: Range<usize>) -> Cow<'_, str> {
        if self.0.is_empty() {
            return css[part].into();
        }
        let (mut restated, mut rest) = (String::with_capacity(part.len()), part.start);
        for (range, text) in self.0 {
            restated.extend([&css[rest..range.start], &text]);
            rest = range.end;
        }
        (restated + &css[rest..part.end]).into()
    }
}

/// What a block is inside of.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    has_declarations: bool,
    /// Inside an at-rule that we cannot evaluate, this takes the place of each declaration.
    marker: Option<&'a str>,
}

struct Walk<'a> {
    css: &'a str,
    checker: Checker,
    edits: Edits,
}

impl Walk<'_> {
    fn items(&mut self, input: &mut Parser<'_>, scope: Scope<'_>) {
        loop {
            input.skip_whitespace();
            let (state, start) = (input.state(), place(input));
            match input.next().cloned() {
                Err(_) => return,
                Ok(Token::Semicolon | Token::CDO | Token::CDC) => {}
                Ok(Token::AtKeyword(name)) => self.at_rule(input, &name, start, scope),
                Ok(Token::Ident(name))
                    if scope.has_declarations && self.declaration(input, &name, start, scope) => {}
                Ok(_) => {
                    input.reset(&state);
                    self.style_rule(input, scope);
                }
            }
        }
    }

    /// Gives `false` if what starts like a declaration is a nested rule, such as `a:hover {}`.
    fn declaration(
        &mut self,
        input: &mut Parser<'_>,
        name: &str,
        start: usize,
        scope: Scope<'_>,
    ) -> bool {
        if input.expect_colon().is_err() {
            return false;
        }
        let (restated, is_custom) = (&mut None, name.starts_with("--"));
        if is_custom {
            until(input, Delimiter::Semicolon, |_| ());
        } else {
            until(input, end_of_prelude(), |value| *restated = self.checker.restate(name, value));
        }
        let range = start..place(input);
        if input.next() == Ok(&Token::CurlyBracketBlock) {
            return false;
        }
        if let Some(text) = scope.marker.map(str::to_owned).or(restated.take()) {
            self.edits.replace(range, text);
        }
        true
    }

    fn style_rule(&mut self, input: &mut Parser<'_>, scope: Scope<'_>) {
        let (start, mut restated) = (place(input), None);
        until(input, end_of_prelude(), |list| restated = selectors::restate(self.css, list));
        let range = start..place(input);
        if input.expect_curly_bracket_block().is_ok() {
            if let Some(Restated { markers, kept }) = restated {
                self.edits.replace(range, markers + &kept);
            }
            inside(input, |block| self.items(block, Scope { has_declarations: true, ..scope }));
        }
    }

    fn at_rule(&mut self, input: &mut Parser<'_>, name: &str, start: usize, scope: Scope<'_>) {
        let (name, mut edits, mut unknown) = (name.to_ascii_lowercase(), Edits::default(), None);
        let mut selector = None;
        until(input, end_of_prelude(), |prelude| match &*name {
            "page" => selector = Some(pages::selectors(prelude)),
            name if pages::MARGIN_BOXES.contains(&name) => {
                selector = Some(pages::box_selector(name))
            }
            "media" => unknown = media::restate(prelude, &mut edits),
            "supports" => self.supports(prelude, &mut edits),
            "layer" => {}
            name => unknown = Some(format!("@{name}")),
        });
        let range = start..place(input);
        if input.expect_curly_bracket_block().is_err()
            || INERT.contains(&&*name)
            || is_foreign(&name)
        {
            return;
        }
        if let Some(selector) = selector {
            self.edits.replace(range, selector);
            return inside(input, |block| {
                self.items(block, Scope { has_declarations: true, ..scope })
            });
        }
        let marker = unknown.map(|what| rule_marker(&what));
        match marker {
            Some(_) => self.edits.replace(range, "@media all"),
            None => self.edits.0.extend(edits.0),
        }
        let scope = Scope { marker: marker.as_deref().or(scope.marker), ..scope };
        inside(input, |block| self.items(block, scope));
    }

    /// Makes each test true that asks for what a mend draws.
    fn supports(&mut self, condition: &mut Parser<'_>, edits: &mut Edits) {
        let start = place(condition);
        let name = condition.try_parse(|it| {
            let name = it.expect_ident_cloned()?;
            it.expect_colon().map(|()| name)
        });
        if name.is_ok_and(|name| self.checker.is_mended(&name, condition)) {
            return edits.replace(start..place(condition), "top:0");
        }
        while let Ok(token) = condition.next() {
            if *token == Token::ParenthesisBlock {
                inside(condition, |test| self.supports(test, edits));
            }
        }
    }
}

fn rule_marker(what: &str) -> String {
    let mut declaration = format!("{RULE_MARKER}:");
    let _ = serialize_string(what, &mut declaration);
    declaration
}

fn is_foreign(name: &str) -> bool {
    let starts_with =
        |it: &&str| name.get(..it.len()).is_some_and(|own| own.eq_ignore_ascii_case(it));
    FOREIGN.iter().any(starts_with)
}

fn place(input: &Parser<'_>) -> usize {
    input.position().byte_index()
}

fn end_of_prelude() -> cssparser::Delimiters {
    Delimiter::Semicolon | Delimiter::CurlyBracketBlock
}

/// Lets `read` see the input up to a delimiter, and skips what it leaves.
fn until(input: &mut Parser<'_>, end: cssparser::Delimiters, read: impl FnOnce(&mut Parser<'_>)) {
    let _ = input.parse_until_before(end, |part| {
        read(part);
        Ok::<_, ParseError<()>>(())
    });
}

/// The same for the block or function that has just begun. The parser bounds their depth.
fn inside(input: &mut Parser<'_>, read: impl FnOnce(&mut Parser<'_>)) {
    let _ = input.parse_nested_block(|block| {
        read(block);
        Ok::<_, ParseError<()>>(())
    });
}

//! Restates one declaration.

use std::sync::LazyLock;

use cssparser::{Delimiter, Parser, Token};
use style::context::QuirksMode;
use style::parser::ParserContext;
use style::properties::{PropertyDeclaration, PropertyId, SourcePropertyDeclaration};
use style::stylesheets::{CssRuleType, Origin, UrlExtraData};
use style_traits::ParsingMode;
use url::Url;

use super::{MARKER, inside, is_foreign, until};

/// A property, a keyword that Stylo lacks for it, and the declaration that does the same.
const EQUIVALENTS: [(&str, &str, &str); 9] = [
    // Stylo has no `text`. The mend for inline text gives this value that meaning.
    ("background-clip", "text", "background-clip:border-area"),
    // A vertical one is much like a block. The marker stays, since any other is not.
    ("display", "-webkit-box", "--bulkhead-display:-webkit-box;display:flow-root"),
    ("display", "-webkit-inline-box", "--bulkhead-display:-webkit-box;display:inline-block"),
    ("position", "-webkit-sticky", "position:sticky"),
    ("text-align", "-webkit-center", "text-align:-moz-center"),
    ("text-align", "-webkit-left", "text-align:-moz-left"),
    ("text-align", "-webkit-match-parent", "text-align:inherit"),
    ("text-align", "-webkit-right", "text-align:-moz-right"),
    ("word-break", "break-word", "overflow-wrap:anywhere"),
];

/// Stylo knows these wherever browsers do.
const OLD_WORDS: &str = "auto bold bottom calc center deg em hidden hsl hsla inherit left linear-gradient \
    middle ms none normal pt px regular rem rgb rgba right s solid top transparent url";

/// The properties that Stylo lacks, and that mends draw from their markers.
const MENDED: [&str; 3] = ["line-clamp", "text-fill-color", "text-stroke"];

/// The functions of `content` that only programs for print have.
const FOR_PRINT: [&str; 6] =
    ["element", "leader", "string", "target-counter", "target-counters", "target-text"];

/// Whether a value parses does not depend on its sheet's URL.
static ANY_BASE: LazyLock<UrlExtraData> =
    LazyLock::new(|| Url::parse("about:blank").expect("it is a URL").into());

/// For a value in which no URL matters.
pub(crate) fn parser_context(quirks: QuirksMode) -> ParserContext<'static> {
    ParserContext::new(
        Origin::Author,
        &ANY_BASE,
        Some(CssRuleType::Style),
        ParsingMode::DEFAULT,
        quirks,
        Default::default(),
        None,
        None,
        Default::default(),
    )
}

/// Tries declarations on Stylo.
pub(super) struct Checker {
    context: ParserContext<'static>,
    parsed: SourcePropertyDeclaration,
}

impl Checker {
    pub(super) fn new(quirks: QuirksMode) -> Self {
        Self { context: parser_context(quirks), parsed: Default::default() }
    }

    /// What to write in place of a declaration. `None` if it stays, since Stylo either reads it or
    /// is right to drop it.
    pub(super) fn restate(&mut self, name: &str, value: &mut Parser<'_>) -> Option<String> {
        let known = PropertyId::parse(name, &self.context).ok();
        let is_known = known.is_some();
        // Stylo accepts any value with an `attr()`, and drops it later.
        let is_for_print = name.eq_ignore_ascii_case("content") && has_print_function(value);
        if known.is_some_and(|id| !is_for_print && self.accepts(id, value)) || is_foreign(name) {
            return None;
        }
        let name = name.to_ascii_lowercase();
        let name = name.strip_prefix("-webkit-").unwrap_or(&name);
        let name = name.strip_prefix("page-").filter(|it| it.starts_with("break-")).unwrap_or(name);
        let standard = PropertyId::parse(name, &self.context).ok().filter(|_| !is_known);
        let is_alias = standard.is_some_and(|id| self.accepts(id, value));

        let (start, mut words) = (value.position(), Words::default());
        until(value, Delimiter::Bang, |it| words.read(it));
        let text = value.slice_from(start).trim();
        let importance = if value.is_exhausted() { "" } else { "!important" };
        let equivalent =
            EQUIVALENTS.iter().find(|it| it.0 == name && text.eq_ignore_ascii_case(it.1));
        let mut marker = MARKER.to_owned();
        let _ = cssparser::serialize_name(name, &mut marker);
        match equivalent {
            _ if !value.is_exhausted() && cssparser::parse_important(value).is_err() => None,
            _ if !value.is_exhausted() || words.is_foreign => None,
            Some((.., declaration)) => Some(format!("{declaration}{importance}")),
            None if is_alias => Some(format!("{name}:{text}{importance}")),
            // New CSS comes with a new word. Without one it is a mistake, such as `padding: none`.
            None if is_known && !words.has_new => None,
            // Without some `content` there would be no pseudo-element to find the marker on.
            None if is_for_print => {
                Some(format!("@media print{{content:''{importance};{marker}:{text}{importance}}}"))
            }
            None => Some(format!("{marker}:{text}{importance}")),
        }
    }

    /// Whether we draw a declaration that Stylo would drop.
    pub(super) fn is_mended(&mut self, name: &str, value: &mut Parser<'_>) -> bool {
        self.restate(name, value).is_some_and(|text| match text.strip_prefix(MARKER) {
            Some(rest) => {
                MENDED.iter().any(|it| rest.starts_with(it))
                    || EQUIVALENTS.iter().any(|it| it.2 == text)
            }
            None => true,
        })
    }

    /// Leaves the value unread.
    fn accepts(&mut self, id: PropertyId, value: &mut Parser<'_>) -> bool {
        self.parsed.clear();
        let start = value.state();
        let parse = |value: &mut Parser<'_>| {
            PropertyDeclaration::parse_into(&mut self.parsed, id, &self.context, value)
        };
        let is_valid = value.parse_until_before(Delimiter::Bang, parse).is_ok();
        value.reset(&start);
        is_valid
    }
}

/// Leaves the value unread.
fn has_print_function(value: &mut Parser<'_>) -> bool {
    let start = value.state();
    let mut tokens = std::iter::from_fn(|| value.next().ok().cloned());
    let found = tokens.any(|token| {
        matches!(token, Token::Function(name) if FOR_PRINT.iter().any(|it| name.eq_ignore_ascii_case(it)))
    });
    value.reset(&start);
    found
}

/// The keywords, functions and units of a value.
#[derive(Default)]
struct Words {
    has_new: bool,
    /// Whether it is meant for another browser: it has a prefix, or is a hack such as `1px\9`.
    is_foreign: bool,
}

impl Words {
    fn read(&mut self, value: &mut Parser<'_>) {
        while let Ok(token) = value.next().cloned() {
            match &token {
                Token::Ident(word)
                | Token::Function(word)
                | Token::Dimension { unit: word, .. } => {
                    self.has_new |= !OLD_WORDS.split(' ').any(|it| word.eq_ignore_ascii_case(it));
                    self.is_foreign |=
                        is_foreign(word) || !word.bytes().all(|it| it.is_ascii_graphic());
                }
                Token::UnquotedUrl(_) => self.has_new = true,
                Token::Colon | Token::Delim('=') => self.is_foreign = true,
                _ => {}
            }
            if matches!(token, Token::Function(_)) {
                inside(value, |arguments| self.read(arguments));
            }
        }
    }
}

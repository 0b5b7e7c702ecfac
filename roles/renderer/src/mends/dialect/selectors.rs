//! Restates the pseudo-classes and pseudo-elements that Stylo drops or Blitz never matches.

use std::ops::Range;

use cssparser::{Delimiter, Parser, Token};

use super::{Edits, inside, is_foreign, place, rule_marker, until};

/// Matches nothing, and is as specific as a pseudo-class.
const NEVER: &str = ".--bulkhead-never";

/// Those that Blitz matches as a browser does, where nobody points or types.
const MATCHED: &str = "active after any-link autofill backdrop before checked disabled empty enabled \
    first-child first-of-type focus focus-visible fullscreen has host hover is last-child \
    last-of-type link modal not nth-child nth-last-child nth-last-of-type nth-of-type only-child \
    only-of-type part placeholder popover-open root scope selection slotted user-invalid \
    user-valid visited where";

/// Those that match nothing in our pictures, or only inside what is reported as a whole. So does
/// any other that starts with `-webkit-`.
const UNSEEN: &str = "active-view-transition blank cue file-selector-button focus-within grammar-error \
    highlight host-context in-range indeterminate input-placeholder out-of-range picture-in-picture spelling-error \
    target-text view-transition view-transition-group view-transition-image-pair \
    view-transition-new view-transition-old";

/// A pseudo-class, and the elements that it matches.
const EQUIVALENTS: [(&str, &str); 10] = [
    ("-webkit-any-link", ":any-link"),
    ("default", "[checked], option[selected]"),
    ("defined", ":not([*|bulkhead-undefined])"),
    ("open", "details[open], dialog[open]"),
    ("optional", ":is(input, select, textarea):not([required])"),
    (
        "placeholder-shown",
        r#"input[placeholder]:is(:not([value]), [value=""]), textarea[placeholder]:empty"#,
    ),
    ("read-only", ":not(:is(input, textarea):not([readonly], :disabled), [contenteditable])"),
    ("read-write", ":is(input, textarea):not([readonly], :disabled), [contenteditable]"),
    ("required", ":is(input, select, textarea)[required]"),
    ("target", "[*|bulkhead-target]"),
];

/// Some that we lack, and the only elements that they could match.
const CANDIDATES: [(&str, &str); 4] = [
    ("details-content", "details"),
    ("invalid", "[required], [pattern], [min], [max], form:has([required], [pattern])"),
    ("marker", "li, summary"),
    ("valid", "button, fieldset, form, input, select, textarea"),
];

/// What to write in place of a list of selectors.
pub(super) struct Restated {
    /// For each selector that we cannot match, a rule that marks the elements that it might match.
    pub(super) markers: String,
    pub(super) kept: String,
}

/// `None` if the list stays as it is.
pub(super) fn restate(css: &str, list: &mut Parser<'_>) -> Option<Restated> {
    let (first, mut kept, mut markers) = (place(list), Edits::default(), String::new());
    loop {
        let (start, mut found) = (place(list), Found::default());
        until(list, Delimiter::Comma, |selector| found.read(selector, false));
        kept.0.extend(found.kept.0);
        if let Some(unknown) = found.unknown {
            let candidates = found.widened.apply(css, start..place(list));
            markers.extend([&candidates, "{", &rule_marker(&css[unknown]), "}"]);
        }
        if list.next().is_err() {
            return (!kept.0.is_empty())
                .then(|| Restated { markers, kept: kept.apply(css, first..place(list)).into() });
        }
    }
}

/// Two restatements of one selector.
#[derive(Default)]
struct Found {
    /// What we lack matches nothing.
    kept: Edits,
    /// What we lack matches all that it could.
    widened: Edits,
    /// The first part that we lack.
    unknown: Option<Range<usize>>,
}

impl Found {
    fn read(&mut self, selector: &mut Parser<'_>, is_negated: bool) {
        while let Ok(token) = selector.next() {
            if *token != Token::Colon {
                continue;
            }
            let start = place(selector) - 1;
            let _ = selector.try_parse(Parser::expect_colon);
            let (name, mut argument) = match selector.next().cloned() {
                Ok(Token::Ident(name)) => (name.to_ascii_lowercase(), None),
                Ok(Token::Function(name)) => (name.to_ascii_lowercase(), Some(String::new())),
                _ => continue,
            };
            let is_matched = is_among(MATCHED, &name);
            if let Some(argument) = &mut argument {
                inside(selector, |it| match is_matched {
                    true => self.read(it, is_negated != (name == "not")),
                    false => argument.extend(it.expect_ident_or_string().map(|it| &**it)),
                });
            }
            if !is_matched && !is_foreign(&name) {
                self.replace(start..place(selector), &name, argument.as_deref(), is_negated);
            }
        }
    }

    fn replace(
        &mut self,
        part: Range<usize>,
        name: &str,
        argument: Option<&str>,
        is_negated: bool,
    ) {
        let same = equivalent(name, argument);
        let widened = same.clone().unwrap_or_else(|| {
            self.unknown.get_or_insert(part.clone());
            let candidates = look_up(&CANDIDATES, name).unwrap_or("*");
            format!("{}({candidates})", if is_negated { ":not" } else { ":is" })
        });
        self.kept.replace(part.clone(), same.unwrap_or_else(|| NEVER.into()));
        self.widened.replace(part, widened);
    }
}

fn equivalent(name: &str, argument: Option<&str>) -> Option<String> {
    let elements = match (name, argument) {
        ("-webkit-input-placeholder", _) => return Some("::placeholder".into()),
        ("dir", Some("ltr")) => format!(":not({})", inheriting("dir", "rtl")),
        ("dir" | "lang", Some(value)) if is_tag(value) => inheriting(name, value),
        _ => match look_up(&EQUIVALENTS, name) {
            Some(elements) => elements.into(),
            None if is_among(UNSEEN, name) || name.starts_with("-webkit-") => {
                return Some(NEVER.into());
            }
            None => return None,
        },
    };
    Some(format!(":where({elements}):not({NEVER})"))
}

/// The elements that have this value of an inherited attribute. Selectors cannot say "the nearest
/// ancestor", so this follows the value through one change to another and back.
fn inheriting(attribute: &str, value: &str) -> String {
    let own = format!(r#"[{attribute}|="{value}" i]"#);
    let other = format!("[{attribute}]:not({own})");
    let beneath = |top: &str| format!(":is({top} *):not({top} {other}, {top} {other} *)");
    format!("{own}, {}, {}", beneath(&own), beneath(&format!("{own} {other} {own}")))
}

fn is_tag(value: &str) -> bool {
    !value.is_empty() && value.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|it| it == name)
}

fn look_up(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find_map(|&(own, elements)| (own == name).then_some(elements))
}

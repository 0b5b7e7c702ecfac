//! Tells whether an error comes from an API that browsers have and we lack.
//!
//! QuickJS names an undefined variable, but of a member it says only "not a function" or the like.
//! So the name is read from the source, around the place of the error.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::iter::once;
use std::sync::LazyLock;

/// Bytes of source that are kept in a page's life. They lie outside the scripts' heap.
const MAX_SOURCE: usize = 64 << 20;

/// Bytes on each side of an error's place that are searched.
const REACH: usize = 1 << 10;

/// Enclosing calls that are considered. The place is in the last argument, maybe in a call of its own.
const MAX_CALLS: usize = 3;

/// What QuickJS says when a value is used as something that `undefined` is not.
const MISUSES: [&str; 5] = [
    "not a function",
    "not a constructor",
    "invalid 'instanceof' right operand",
    "parent class must be constructor",
    " of undefined",
];

/// Objects that no page makes itself, so that even a member with an everyday name is the browser's.
const BROWSER_OBJECTS: [&str; 8] =
    ["crypto", "document", "globalThis", "navigator", "performance", "screen", "self", "window"];

/// Chromium's globals that we lack, and after a dot the members that nothing of ours has.
/// `scripts/missing-apis.sh` writes the file.
static NAMES: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("names.txt").split_whitespace().collect());

/// Where QuickJS says that an error arose: at or near the last variable that was read.
#[derive(Debug)]
pub(crate) struct Place {
    pub(crate) file: String,
    /// From 1.
    pub(crate) line: usize,
    /// In bytes, from 1.
    pub(crate) column: usize,
}

/// The texts of the page's scripts and modules, by name. All inline scripts have the same name.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    texts: RefCell<HashMap<String, Vec<String>>>,
    bytes: Cell<usize>,
}

impl Sources {
    pub(crate) fn keep(&self, name: &str, text: &str) {
        let bytes = self.bytes.get() + size_of::<[String; 4]>() + name.len() + text.len();
        if bytes <= MAX_SOURCE {
            self.bytes.set(bytes);
            self.texts.borrow_mut().entry(name.into()).or_default().push(text.into());
        }
    }

    /// The missing API that an error with this message is about, if there is one.
    pub(crate) fn missing_api(&self, message: &str, place: &Place) -> Option<&'static str> {
        if let Some(variable) = message.strip_suffix(" is not defined") {
            return NAMES.get(variable).copied();
        }
        MISUSES.iter().find(|misuse| message.ends_with(**misuse))?;
        let is_call = message.ends_with("not a function") || message.ends_with("not a constructor");
        self.texts.borrow().get(&place.file)?.iter().find_map(|text| {
            let (before, after) = around(text, place)?;
            let callees = open_calls(before).take(if is_call { MAX_CALLS } else { 0 });
            once(operand(message, after)).chain(callees).find_map(|it| missing_member(it, is_call))
        })
    }
}

/// The `b` of a text that ends in `a.b`, if it is missing.
fn missing_member(text: &str, is_call: bool) -> Option<&'static str> {
    let (object, name) = text.trim_end().rsplit_once('.')?;
    // A constructor is often reached as a member of the window, under any name for that.
    if name.starts_with(char::is_uppercase)
        && let Some(global) = NAMES.get(name)
    {
        return Some(global);
    }
    // A page's own data has members such as `list` too.
    let is_telling = is_call
        || name.contains(char::is_uppercase)
        || BROWSER_OBJECTS.iter().any(|known| object.trim_end().ends_with(known));
    NAMES.get(&*format!(".{name}")).filter(|_| is_telling).map(|dotted| &dotted[1..])
}

/// The text just before and just after a place.
fn around<'a>(text: &'a str, place: &Place) -> Option<(&'a str, &'a str)> {
    let earlier_lines = text.split_inclusive('\n').take(place.line.checked_sub(1)?);
    let offset = earlier_lines.map(str::len).sum::<usize>() + place.column.checked_sub(1)?;
    let (before, after) = text.split_at_checked(offset)?;
    // The place may be that of a member's name, which counts only with its dot.
    let (before, after) = match before.strip_suffix('.') {
        Some(before) => (before, &text[before.len()..]),
        None => (before, after),
    };
    let start = before.ceil_char_boundary(before.len().saturating_sub(REACH));
    Some((&before[start..], &after[..after.floor_char_boundary(REACH)]))
}

/// The start of `text`, up to the end of the expression that was probably `undefined`.
fn operand<'a>(message: &str, text: &'a str) -> &'a str {
    // "cannot read property 'b' of undefined" is about what stands before the next `.b`.
    let access = message.split('\'').nth(1).and_then(|name| text.split_once(&format!(".{name}")));
    let chain = || text.split_once(|it: char| !it.is_alphanumeric() && !"._$".contains(it));
    access.or_else(chain).map_or(text, |(operand, _)| operand)
}

/// The text before each parenthesis that is still open at the end of `text`, the innermost first.
fn open_calls(text: &str) -> impl Iterator<Item = &str> {
    let mut closed = 0_usize;
    text.rmatch_indices(['(', ')']).filter_map(move |(index, parenthesis)| {
        let is_open = parenthesis == "(" && closed == 0;
        closed = if parenthesis == ")" { closed + 1 } else { closed.saturating_sub(1) };
        is_open.then(|| &text[..index])
    })
}

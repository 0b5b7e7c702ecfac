//! Formatted text in the pieces that `formatToParts` gives.

use std::fmt;

use writeable::{PartsWrite, Writeable};

pub(crate) const LITERAL: &str = "literal";

/// A piece of formatted text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// Its `type`, such as `integer` or `literal`.
    pub kind: &'static str,
    /// Its text, which is not empty.
    pub text: String,
}

#[derive(Debug, Default)]
pub(crate) struct Parts {
    pub(crate) list: Vec<Part>,
    /// The innermost part that ICU4X is writing.
    open: Option<&'static str>,
}

impl Parts {
    /// The parts that ICU4X marks in `formatted`. What it leaves unmarked is literal.
    pub(crate) fn of(formatted: &impl Writeable) -> Vec<Part> {
        let mut parts = Self::default();
        formatted.write_to_parts(&mut parts).expect("this sink does not fail");
        parts.list
    }

    /// Adds text, to the last part if that is of the same kind.
    pub(crate) fn push(&mut self, kind: &'static str, text: &str) {
        match self.list.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.kind == kind => last.text.push_str(text),
            _ => self.list.push(Part { kind, text: text.into() }),
        }
    }

    /// Adds a sign or a word. The spaces and marks of direction around it are literal.
    pub(crate) fn push_symbol(&mut self, kind: &'static str, text: &str) {
        let rest = text.trim_start_matches(is_padding);
        let symbol = rest.trim_end_matches(is_padding);
        self.push(LITERAL, &text[..text.len() - rest.len()]);
        self.push(kind, symbol);
        self.push(LITERAL, &rest[symbol.len()..]);
    }
}

fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}')
}

impl fmt::Write for Parts {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(self.open.unwrap_or(LITERAL), text);
        Ok(())
    }
}

impl PartsWrite for Parts {
    type SubPartsWrite = Self;

    fn with_part(
        &mut self,
        part: writeable::Part,
        mut write: impl FnMut(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        let outer = self.open.replace(part.value);
        let written = write(self);
        self.open = outer;
        written
    }
}

//! Text from another process, made safe to print.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

/// A string that a peer chose. Displaying it can neither drive a terminal nor forge a log line.
///
/// Control characters, line breaks and direction overrides are shown as Rust escapes.
///
/// ```
/// let text = ipc_core::Untrusted::from("café\n\x1b[2J");
/// assert_eq!(text.to_string(), r"café\n\u{1b}[2J");
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, crate::Message)]
pub struct Untrusted(String);

impl Untrusted {
    /// The text as it came, for comparing or parsing.
    pub fn as_raw(&self) -> &str {
        &self.0
    }

    /// Keeps the characters that fit in `bytes`, and frees the rest.
    #[must_use]
    pub fn truncated(mut self, bytes: usize) -> Self {
        self.0.truncate(self.0.floor_char_boundary(bytes));
        self.0.shrink_to_fit();
        self
    }
}

impl From<String> for Untrusted {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for Untrusted {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

/// Bytes that are not UTF-8 become U+FFFD.
impl From<&[u8]> for Untrusted {
    fn from(bytes: &[u8]) -> Self {
        Self(String::from_utf8_lossy(bytes).into_owned())
    }
}

impl fmt::Display for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| {
            let reorders_or_breaks = matches!(
                character,
                '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
            );
            if character.is_control() || reorders_or_breaks {
                write!(f, "{}", character.escape_default())
            } else {
                f.write_char(character)
            }
        })
    }
}

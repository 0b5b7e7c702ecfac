//! Splits a `Set-Cookie` line. It works on bytes, since a cookie need not be UTF-8.

use super::{MAX_ATTRIBUTE, MAX_PAIR, Refusal, SameSite, Time, date};

/// What a line says. Where an attribute repeats, the last one counts.
#[derive(Default)]
pub(super) struct Line<'a> {
    pub name: &'a [u8],
    pub value: &'a [u8],
    /// Without its leading dot, and empty if there is none.
    pub domain: &'a [u8],
    pub path: Option<&'a [u8]>,
    pub expires: Option<Time>,
    pub max_age: Option<u64>,
    pub is_secure: bool,
    pub is_http_only: bool,
    pub same_site: SameSite,
}

impl<'a> Line<'a> {
    pub(super) fn parse(text: &'a [u8]) -> Result<Self, Refusal> {
        if text.iter().any(|&byte| byte.is_ascii_control() && byte != b'\t') {
            return Err(Refusal::ControlCharacter);
        }
        let mut parts = text.split(|&byte| byte == b';').map(<[u8]>::trim_ascii);
        let pair = parts.next().unwrap_or_default();
        let (name, value) = split_at_equals(pair).unwrap_or((b"", pair));
        let mut line = match name.len() + value.len() {
            0 => return Err(Refusal::Empty),
            1..=MAX_PAIR => Self { name, value, ..Self::default() },
            _ => return Err(Refusal::TooLarge),
        };
        for part in parts {
            let (attribute, value) = split_at_equals(part).unwrap_or((part, b""));
            if value.len() <= MAX_ATTRIBUTE {
                line.apply(attribute, value);
            }
        }
        Ok(line)
    }

    fn apply(&mut self, attribute: &[u8], value: &'a [u8]) {
        match &*attribute.to_ascii_lowercase() {
            b"domain" => self.domain = value.strip_prefix(b".").unwrap_or(value),
            b"path" => self.path = Some(value),
            b"expires" => self.expires = date::parse(value).or(self.expires),
            b"max-age" => self.max_age = seconds(value).or(self.max_age),
            b"secure" => self.is_secure = true,
            b"httponly" => self.is_http_only = true,
            b"samesite" => {
                self.same_site = match &*value.to_ascii_lowercase() {
                    b"strict" => SameSite::Strict,
                    b"none" => SameSite::None,
                    _ => SameSite::Lax,
                }
            }
            _ => {}
        }
    }

    /// Whether a server would see a name with this prefix. A server reads a nameless cookie's value
    /// as its name.
    pub(super) fn has_prefix(&self, prefix: &[u8]) -> bool {
        let shown = if self.name.is_empty() { self.value } else { self.name };
        shown.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    }
}

fn split_at_equals(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let equals = text.iter().position(|&byte| byte == b'=')?;
    Some((text[..equals].trim_ascii(), text[equals + 1..].trim_ascii()))
}

/// A negative number gives zero, and a huge one saturates.
fn seconds(text: &[u8]) -> Option<u64> {
    let (digits, sign) = text.strip_prefix(b"-").map_or((text, 1), |digits| (digits, 0));
    let number = digits.iter().try_fold(0_u64, |number, &digit| {
        Some(number.saturating_mul(10).saturating_add(char::from(digit).to_digit(10)?.into()))
    })?;
    (!digits.is_empty()).then_some(number * sign)
}

//! Header values as the Fetch standard reads them: as bytes, with repeats joined.

use http::HeaderMap;
use http::header::AsHeaderName;

/// All values of `name`, joined by commas, or `None` if there is none.
pub fn combined(headers: &HeaderMap, name: impl AsHeaderName) -> Option<Vec<u8>> {
    let values: Vec<_> =
        headers.get_all(name).iter().map(|value| value.as_bytes().trim_ascii()).collect();
    (!values.is_empty()).then(|| values.join(b", ".as_slice()))
}

/// The trimmed items of a list. A comma in a quoted string separates nothing.
pub fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    list.split(move |byte| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = is_quoted,
            b'"' => is_quoted = !is_quoted,
            _ => {}
        }
        *byte == b',' && !is_quoted
    })
    .map(<[u8]>::trim_ascii)
}

/// `bytes` as text, if they are an HTTP token.
pub fn token(bytes: &[u8]) -> Option<&str> {
    let is_legal = |byte: &u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(byte);
    str::from_utf8(bytes).ok().filter(|_| !bytes.is_empty() && bytes.iter().all(is_legal))
}

/// The tokens that `name` lists, or `None` if it lists anything else. A missing header lists none.
pub fn tokens(headers: &HeaderMap, name: impl AsHeaderName) -> Option<Vec<&str>> {
    let listed = headers.get_all(name).into_iter().flat_map(|value| items(value.as_bytes()));
    listed.filter(|item| !item.is_empty()).map(token).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_splits_at_commas_outside_quotes() {
        let lists: [(&str, &[&str]); 5] = [
            ("", &[""]),
            ("a ,\tb,", &["a", "b", ""]),
            (r#"a="b,c", d"#, &[r#"a="b,c""#, "d"]),
            (r#""a\",b", c\, d"#, &[r#""a\",b""#, r"c\", "d"]),
            (r#""a, b"#, &[r#""a, b"#]),
        ];
        for (list, expected) in lists {
            let found: Vec<_> = items(list.as_bytes()).map(String::from_utf8_lossy).collect();
            assert_eq!(found, expected, "{list}");
        }
    }
}

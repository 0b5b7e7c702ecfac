//! Keeps HttpOnly cookies from the broker, which otherwise sees a response's headers whole.

use contracts::Headers;
use http::header::SET_COOKIE;

pub(crate) fn hide(headers: &mut Headers) {
    headers.retain(|name, value| name != SET_COOKIE || !is_http_only(value.as_bytes()));
}

fn is_http_only(line: &[u8]) -> bool {
    let attributes = line.split(|&byte| byte == b';').skip(1);
    let mut names = attributes.filter_map(|attribute| attribute.split(|&byte| byte == b'=').next());
    names.any(|name| name.trim_ascii().eq_ignore_ascii_case(b"httponly"))
}

#[cfg(test)]
mod tests {
    use super::is_http_only;

    #[test]
    fn the_attribute_counts_in_any_spelling_and_only_as_an_attribute() {
        for line in ["a=1; HttpOnly", "a=1;httponly;Secure", "a=1;\tHTTPONLY =no", "; HttpOnly"] {
            assert!(is_http_only(line.as_bytes()), "{line}");
        }
        for line in ["HttpOnly=1", "a=HttpOnly", "a=1; Path=/HttpOnly", "a=1; HttpOnlyX"] {
            assert!(!is_http_only(line.as_bytes()), "{line}");
        }
    }
}

//! Subresource Integrity: whether a body is the one that its request names by digest.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use sha2::{Digest, Sha256, Sha384, Sha512};

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Algorithm {
    Sha256,
    Sha384,
    Sha512,
}

/// The digests of the strongest algorithm that a request names, of which a body must match one.
pub(super) struct Integrity {
    algorithm: Algorithm,
    /// In base64, without padding.
    digests: Vec<String>,
}

impl Integrity {
    /// Gives `None` if it names no algorithm that is known, which asks for no check.
    pub(super) fn parse(list: &str) -> Option<Self> {
        let entries = list.split_ascii_whitespace().filter_map(|entry| {
            let (name, rest) = entry.split_once('-')?;
            let algorithm = match &*name.to_ascii_lowercase() {
                "sha256" => Algorithm::Sha256,
                "sha384" => Algorithm::Sha384,
                "sha512" => Algorithm::Sha512,
                _ => return None,
            };
            Some((algorithm, rest.split(['=', '?']).next()?))
        });
        let algorithm = entries.clone().map(|(algorithm, _)| algorithm).max()?;
        // Browsers take base64's alphabet for URLs too.
        let digests = (entries.filter(|entry| entry.0 == algorithm))
            .map(|(_, digest)| digest.replace('-', "+").replace('_', "/"));
        Some(Self { algorithm, digests: digests.collect() })
    }

    pub(super) fn matches(&self, body: &[u8]) -> bool {
        self.digests.contains(&match self.algorithm {
            Algorithm::Sha256 => BASE64_STANDARD_NO_PAD.encode(Sha256::digest(body)),
            Algorithm::Sha384 => BASE64_STANDARD_NO_PAD.encode(Sha384::digest(body)),
            Algorithm::Sha512 => BASE64_STANDARD_NO_PAD.encode(Sha512::digest(body)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of `abc`, from FIPS 180-4's examples.
    const SHA256: &str = "sha256-ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=";
    const SHA384: &str = "sha384-ywB1P0WjXou1oD1pmsZQBycsMqsO3tFjGotgWkP/W+2AhgcroefMI1i67KE0yCWn";

    #[test]
    fn the_strongest_known_algorithm_decides() {
        let lists = [
            (SHA256.to_owned(), Some(true)),
            (SHA256.replace('+', "-").replace('/', "_").replace('=', "?a"), Some(true)),
            (format!("sha256-AAAA {SHA256}"), Some(true)),
            (format!("sha256-AAAA\n{SHA384}"), Some(true)),
            (format!("{SHA384} sha512-AAAA"), Some(false)),
            ("sha256-".to_owned(), Some(false)),
            ("md5-AAAA words".to_owned(), None),
        ];
        for (list, expected) in lists {
            assert_eq!(Integrity::parse(&list).map(|it| it.matches(b"abc")), expected, "{list}");
        }
    }
}

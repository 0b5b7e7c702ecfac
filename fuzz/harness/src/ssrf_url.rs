//! URLs, redirects and addresses, against a second account of which addresses are public.
//!
//! Only pure functions run: no name is resolved, and no address is dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use contracts::WebUrl;
use http::header::{AUTHORIZATION, LOCATION};
use http::{HeaderMap, HeaderValue, Uri};
use ipnet::IpNet;
use net::fuzzing::{hops, is_permitted};
use url::{Host, Position};

use crate::Reached;
use crate::input::Input;

/// The first request, and the redirects that the Fetch standard allows.
const MAX_HOPS: usize = 21;

/// The input is lines: an allowed block, a URL, and the `Location` of each redirect.
///
/// Its last 16 bytes also stand for a resolver's answer.
pub fn ssrf_url(input: &[u8]) -> Reached {
    let answer = input.last_chunk().copied().unwrap_or_default();
    let mut input = Input(input);
    let allowed = input.parse_until::<IpNet>(b'\n');
    judge(Ipv6Addr::from_octets(answer).into(), allowed);
    judge_every_spelling(Input(&answer).array().into(), allowed);

    let Some(url) = input.parse_until::<WebUrl>(b'\n') else { return "no URL" };
    let redirects = input.lines().map_while(|line| HeaderValue::from_bytes(line).ok());
    let hops = hops(url.clone(), redirects.map(|to| HeaderMap::from_iter([(LOCATION, to)])));
    assert!(hops.len() <= MAX_HOPS);

    let (mut reached, mut has_left) = ("names only", false);
    for (hop, headers) in &hops {
        assert!(matches!(hop.scheme(), "http" | "https"), "{hop}");
        has_left |= place(hop) != place(&url);
        assert!(!(has_left && headers.contains_key(AUTHORIZATION)), "{hop} got a password");
        assert_parsers_agree(hop);
        if let Some(address) = address(hop) {
            reached = if judge(address, allowed) { "permitted" } else { "refused" };
        }
    }
    reached
}

fn place(url: &WebUrl) -> (&str, Host<&str>, u16) {
    (url.scheme(), url.host(), url.port())
}

/// A URL reaches the dialler by way of hyper's `Uri`, and must still name the same place.
fn assert_parsers_agree(url: &WebUrl) {
    let Ok(uri) = url.without_credentials()[..Position::AfterQuery].parse::<Uri>() else { return };
    let again: WebUrl = uri.to_string().parse().expect("a URL parses a second time");
    assert_eq!(place(&again), place(url));
    assert_eq!(uri.host(), url.host_str());
}

fn address(url: &WebUrl) -> Option<IpAddr> {
    match url.host() {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(name) => {
            let is_number = |label: &str| match label.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16).is_ok() && !label.contains('+'),
                None => !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_digit()),
            };
            assert!(!name.split('.').all(is_number), "the address {name} passes for a name");
            None
        }
    }
}

fn judge_every_spelling(plain: Ipv4Addr, allowed: Option<IpNet>) {
    let ([a, b, c, d], bits) = (plain.octets(), plain.to_bits());
    let spelling = match d % 4 {
        0 => format!("{bits}"),
        1 => format!("{bits:#x}."),
        2 => format!("0{a:o}.{b:#x}.{c}.0{d:o}"),
        _ => format!("{a}.{}", bits & 0xff_ffff),
    };
    let url = format!("http://{spelling}/").parse().expect("an address is a host");
    assert_eq!(address(&url), Some(plain.into()), "{url}");

    judge(plain.into(), allowed);
    let bits = u128::from(bits);
    for inside in [bits, 0xffff << 32 | bits, 0x64_ff9b << 96 | bits, 0x2002 << 112 | bits << 80] {
        judge(Ipv6Addr::from_bits(inside).into(), allowed);
    }
}

/// The policy's verdict, which must be the oracle's.
fn judge(address: IpAddr, allowed: Option<IpNet>) -> bool {
    let is_allowed = allowed.is_some_and(|block| {
        let range = block.network()..=block.broadcast();
        range.contains(&address) || range.contains(&address.to_canonical())
    });
    let expected = is_allowed || is_public(address);
    assert_eq!(is_permitted(address, allowed.as_slice()), expected, "{address} with {allowed:?}");
    expected
}

/// Goes by the standard library and by octets, where the policy has a table of prefixes.
fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let is_special = matches!(
                v4.octets(),
                [0 | 240.., ..]
                    | [100, 64..=127, ..]
                    | [192, 0, 0, _]
                    | [192, 88, 99, _]
                    | [198, 18 | 19, ..]
            );
            let is_local = v4.is_private() || v4.is_loopback() || v4.is_link_local();
            !(is_special || is_local || v4.is_documentation() || v4.is_multicast())
        }
        IpAddr::V6(v6) => match v6.octets() {
            [0, 0x64, 0xff, 0x9b, 0, 0, 0, 0, 0, 0, 0, 0, a, b, c, d]
            | [0x20, 0x02, a, b, c, d, ..] => is_public([a, b, c, d].into()),
            [0x20, 0x01, 0 | 1, ..] | [0x20, 0x01, 0x0d, 0xb8, ..] | [0x3f, 0xff, 0..0x10, ..] => {
                false
            }
            [first, ..] => (0x20..0x40).contains(&first),
        },
    }
}

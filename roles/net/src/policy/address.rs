//! Which addresses may be dialled: those that are globally reachable, and those that were allowed.
//!
//! The blocks come from IANA's special-purpose address registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use contracts::{FetchError, NetSettings, WebUrl};
use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use url::Host;

const fn v4(a: u8, b: u8, c: u8, d: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6(a: u16, b: u16, c: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, c, 0, 0, 0, 0, 0), prefix)
}

const PRIVATE_V4: [Ipv4Net; 15] = [
    v4(0, 0, 0, 0, 8),       // this network
    v4(10, 0, 0, 0, 8),      // private use
    v4(100, 64, 0, 0, 10),   // carrier-grade NAT
    v4(127, 0, 0, 0, 8),     // loopback
    v4(169, 254, 0, 0, 16),  // link-local
    v4(172, 16, 0, 0, 12),   // private use
    v4(192, 0, 0, 0, 24),    // protocol assignments
    v4(192, 0, 2, 0, 24),    // documentation
    v4(192, 88, 99, 0, 24),  // 6to4 relays
    v4(192, 168, 0, 0, 16),  // private use
    v4(198, 18, 0, 0, 15),   // benchmarking
    v4(198, 51, 100, 0, 24), // documentation
    v4(203, 0, 113, 0, 24),  // documentation
    v4(224, 0, 0, 0, 4),     // multicast
    v4(240, 0, 0, 0, 4),     // class E, and broadcast
];

/// Everything outside it is loopback, local, multicast or unassigned.
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 0, 3);

const PRIVATE_V6: [Ipv6Net; 3] = [
    v6(0x2001, 0, 0, 23),     // protocol assignments, Teredo among them
    v6(0x2001, 0xdb8, 0, 32), // documentation
    v6(0x3fff, 0, 0, 20),     // documentation
];

/// The addresses of the host of `url`, if it takes no lookup to know them.
pub(crate) fn known(settings: &NetSettings, url: &WebUrl) -> Option<Vec<IpAddr>> {
    let name = match url.host() {
        Host::Ipv4(address) => return Some(vec![address.into()]),
        Host::Ipv6(address) => return Some(vec![address.into()]),
        Host::Domain(name) => name,
    };
    if let Some(given) = settings.resolve.iter().find_map(|entry| entry.answer(name, url.port())) {
        return Some(given.to_vec());
    }
    // RFC 6761 reserves these names, and keeps them out of DNS.
    (name.trim_end_matches('.').rsplit('.').next() == Some("localhost"))
        .then(|| vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()])
}

/// Those of a host's addresses that may be dialled. It is an error if all are refused.
pub(crate) fn guard(addresses: Vec<IpAddr>, allowed: &[IpNet]) -> Result<Vec<IpAddr>, FetchError> {
    let (permitted, refused): (Vec<_>, Vec<_>) =
        addresses.into_iter().partition(|&address| is_permitted(address, allowed));
    match (&permitted[..], &refused[..]) {
        ([], [private, ..]) => Err(FetchError::PrivateAddress(private.to_canonical())),
        _ => Ok(permitted),
    }
}

/// Whether `address` may be dialled, given the private blocks that the user has `allowed`.
pub(crate) fn is_permitted(address: IpAddr, allowed: &[IpNet]) -> bool {
    // A mapped address is dialled as plain IPv4. The other embeddings go through some gateway,
    // and so reach another host than the one that an IPv4 allowance means.
    let spellings = [address, address.to_canonical()];
    is_public(address)
        || allowed.iter().any(|block| spellings.iter().any(|spelling| block.contains(spelling)))
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !PRIVATE_V4.iter().any(|block| block.contains(&address)),
        IpAddr::V6(address) => match embedded_v4(address) {
            Some(inner) => is_public(inner.into()),
            None => {
                GLOBAL_UNICAST.contains(&address)
                    && !PRIVATE_V6.iter().any(|block| block.contains(&address))
            }
        },
    }
}

/// The IPv4 address inside a mapped, NAT64 or 6to4 one. The deprecated compatible form is outside
/// global unicast, and so refused whatever it holds.
fn embedded_v4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => {
            Some(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permitted(address: &str, allowed: &[&str]) -> bool {
        let allowed: Vec<_> = allowed.iter().map(|block| block.parse().unwrap()).collect();
        is_permitted(address.parse().unwrap(), &allowed)
    }

    #[test]
    fn special_purpose_addresses_are_refused() {
        let private = "0.0.0.0 0.255.255.255 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.255.254 \
            169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 \
            198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 239.255.255.255 240.0.0.1 255.255.255.255 \
            :: ::1 fe80::1 fec0::1 fc00::1 fd00:ec2::254 ff02::1 ff0e::1 100::1 2001::1 2001:2::1 2001:db8::1 \
            3fff::1 5f00::1 64:ff9b:1::808:808";
        for address in private.split_whitespace() {
            assert!(!permitted(address, &[]), "{address}");
        }
    }

    #[test]
    fn the_neighbours_of_private_blocks_are_public() {
        let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 \
            172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 \
            223.255.255.255 2001:200::1 2001:db9::1 2600::1";
        for address in public.split_whitespace() {
            assert!(permitted(address, &[]), "{address}");
        }
    }

    #[test]
    fn ipv4_inside_ipv6_is_judged_as_ipv4() {
        for address in ["::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::10.0.0.1", "2002:c0a8:101::1"]
        {
            assert!(!permitted(address, &[]), "{address}");
        }
        for address in ["::ffff:11.0.0.1", "64:ff9b::11.0.0.1", "2002:b00:1::1"] {
            assert!(permitted(address, &[]), "{address}");
        }
    }

    #[test]
    fn an_allowance_covers_its_block_alone() {
        let allowed = ["127.0.0.0/30"];
        assert!(permitted("127.0.0.3", &allowed) && permitted("::ffff:127.0.0.1", &allowed));
        for address in ["127.0.0.4", "::1", "64:ff9b::127.0.0.1", "10.0.0.1"] {
            assert!(!permitted(address, &allowed), "{address}");
        }
    }
}

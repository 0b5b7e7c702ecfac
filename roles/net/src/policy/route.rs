//! What a proxy is asked for. The address guard judges all that is known of a host without a
//! lookup, and only a name that may be public is left for the proxy to resolve.

use std::net::{IpAddr, SocketAddr};

use contracts::{FetchError, NetSettings, WebUrl, is_local_name};
use url::Host;

use super::address;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// The proxy reads the request, and sends it on.
    Forward,
    /// The request goes through a tunnel, to the first of these `HOST:PORT`s that the proxy reaches.
    Tunnel(Vec<String>),
}

/// The route to `url` through the proxy at `proxy`.
pub(crate) fn choose(
    settings: &NetSettings,
    proxy: &WebUrl,
    url: &WebUrl,
) -> Result<Route, FetchError> {
    let (host, port) = (url.host(), url.port());
    let given = match (address::known(settings, url), &host) {
        (Some(known), _) => {
            let permitted = address::guard(known, &settings.allow_private)?;
            if port == proxy.port() && overlap(&permitted, address::known(settings, proxy)) {
                return Err(FetchError::failed(format!("{host}:{port} is the proxy itself")));
            }
            Some(permitted).filter(|_| matches!(host, Host::Domain(_)))
        }
        (None, Host::Domain(name)) if !is_local_name(name) && !is_name_of(proxy, name) => None,
        (None, _) => return Err(FetchError::LocalName { name: host.to_string().into(), port }),
    };
    Ok(match given {
        // A proxy that forwards would look the name up itself, and may find another address.
        Some(addresses) => Route::Tunnel(
            addresses.into_iter().map(|it| SocketAddr::new(it, port).to_string()).collect(),
        ),
        None if url.scheme() == "https" => Route::Tunnel(vec![format!("{host}:{port}")]),
        None => Route::Forward,
    })
}

fn overlap(ours: &[IpAddr], theirs: Option<Vec<IpAddr>>) -> bool {
    let is_ours = |other: IpAddr| ours.iter().any(|it| it.to_canonical() == other.to_canonical());
    theirs.into_iter().flatten().any(is_ours)
}

fn is_name_of(proxy: &WebUrl, name: &str) -> bool {
    proxy.domain().is_some_and(|own| own.trim_end_matches('.') == name.trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(proxy: &str, url: &str) -> Result<Route, FetchError> {
        let mut settings = NetSettings::default();
        settings.allow_private.push("10.0.0.0/24".parse().unwrap());
        settings.resolve.push("wiki:80:10.0.1.1,10.0.0.1,2600::1".parse().unwrap());
        choose(&settings, &proxy.parse().unwrap(), &url.parse().unwrap())
    }

    #[test]
    fn only_plain_http_to_the_host_in_the_url_is_forwarded() {
        let tunnel = |to: &str| Route::Tunnel(to.split(' ').map(str::to_owned).collect());
        let cases = [
            ("http://a.example/", Route::Forward),
            ("http://10.0.0.1/", Route::Forward),
            ("https://a.example/", tunnel("a.example:443")),
            ("https://[2600::1]:8443/", tunnel("[2600::1]:8443")),
            ("http://wiki/", tunnel("10.0.0.1:80 [2600::1]:80")),
        ];
        for (url, expected) in cases {
            assert_eq!(route("http://proxy.example:3128", url), Ok(expected), "{url}");
        }
    }

    #[test]
    fn the_proxy_is_no_target_even_if_it_is_public_or_allowed() {
        let cases = [
            ("http://proxy.example:3128", "http://PROXY.example.:8080/", "is a local name"),
            ("http://11.0.0.1:3128", "http://[::ffff:11.0.0.1]:3128/", "the proxy itself"),
            ("http://10.0.0.1", "http://wiki/", "the proxy itself"),
        ];
        for (proxy, url, reason) in cases {
            assert!(route(proxy, url).unwrap_err().to_string().contains(reason), "{url}");
        }
    }
}

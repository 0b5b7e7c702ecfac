//! From a host to a connection. A server is dialled only at an address that has passed the policy,
//! so a name that resolves differently a moment later gains nothing.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use contracts::{FetchError, NetSettings, Relayed, WebUrl, lookups, relaying};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use ipc_core::capability::ring;
use tokio::io::Join;
use tokio::net::TcpStream;
use tokio_util::either::Either;

use crate::policy::address;

/// How long one address has before the next is tried beside it, as RFC 8305 recommends.
const HEAD_START: Duration = Duration::from_millis(250);

/// Addresses tried for one name.
pub(super) const MAX_ATTEMPTS: usize = 8;

/// The resolver and the sockets. Tests bring their own.
pub(super) trait Network {
    type Stream;

    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;
    async fn dial(&self, address: SocketAddr) -> io::Result<Self::Stream>;
}

/// A connection of net's own, or one that the broker relays.
pub(super) type Socket = Either<TcpStream, Join<ring::Reader, ring::Writer>>;

pub(crate) struct System {
    pub lookups: lookups::Net,
    pub relay: Option<relaying::Net>,
}

impl Network for System {
    type Stream = Socket;

    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        super::resolve::resolve(name, &self.lookups).await
    }

    async fn dial(&self, address: SocketAddr) -> io::Result<Socket> {
        if let Some(relay) = &self.relay
            && address.ip().to_canonical().is_loopback()
        {
            let relayed = relay.connect(address).await.map_err(io::Error::other)?;
            let Relayed { to_server, from_server } =
                relayed.map_err(|reason| io::Error::other(reason.as_raw()))?;
            return Ok(Either::Right(tokio::io::join(from_server.open()?, to_server.open()?)));
        }
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true).map(|()| Either::Left(stream))
    }
}

pub(super) async fn connect<N: Network>(
    network: &N,
    settings: &NetSettings,
    url: &WebUrl,
) -> Result<N::Stream, FetchError> {
    let permitted =
        address::guard(addresses(network, settings, url).await?, &settings.allow_private)?;
    race(network, permitted, url).await
}

/// For the proxy alone, whose address is the embedder's choice and never a page's.
pub(super) async fn connect_unguarded<N: Network>(
    network: &N,
    settings: &NetSettings,
    proxy: &WebUrl,
) -> Result<N::Stream, FetchError> {
    race(network, addresses(network, settings, proxy).await?, proxy).await
}

async fn race<N: Network>(
    network: &N,
    addresses: Vec<IpAddr>,
    url: &WebUrl,
) -> Result<N::Stream, FetchError> {
    let mut untried = alternating(addresses)
        .take(MAX_ATTEMPTS)
        .map(|address| network.dial((address, url.port()).into()));
    let mut attempts = FuturesUnordered::new();
    let mut failure = io::Error::other("it has no address");
    loop {
        attempts.extend(untried.next());
        match tokio::time::timeout(HEAD_START, attempts.next()).await {
            Ok(Some(Ok(stream))) => return Ok(stream),
            Ok(Some(Err(error))) => failure = error,
            Ok(None) => {
                let reason = format!("cannot connect to {}:{}: {failure}", url.host(), url.port());
                return Err(FetchError::Unreachable(reason.into()));
            }
            Err(_slow) => {}
        }
    }
}

/// Alternates IPv4 and IPv6 addresses, so that a broken family cannot use up all the attempts.
fn alternating(addresses: Vec<IpAddr>) -> impl Iterator<Item = IpAddr> {
    let preferred = addresses.first().map(IpAddr::is_ipv6);
    let (first, second): (Vec<_>, Vec<_>) =
        addresses.into_iter().partition(|address| Some(address.is_ipv6()) == preferred);
    (0..first.len().max(second.len()))
        .flat_map(move |turn| [first.get(turn).copied(), second.get(turn).copied()])
        .flatten()
}

async fn addresses(
    network: &impl Network,
    settings: &NetSettings,
    url: &WebUrl,
) -> Result<Vec<IpAddr>, FetchError> {
    if let Some(known) = address::known(settings, url) {
        return Ok(known);
    }
    let name = url.host().to_string();
    let found = network.resolve(&name).await;
    found.map_err(|error| FetchError::Unreachable(format!("cannot resolve {name}: {error}").into()))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::net::Ipv4Addr;

    use super::*;

    /// Gives each lookup the next answer, and records what would have been dialled.
    struct Recorder {
        answers: RefCell<Vec<&'static str>>,
        dialled: RefCell<Vec<String>>,
    }

    impl Recorder {
        /// The one address that refuses connections.
        const DOWN: &str = "11.0.0.9:80";

        fn new(answers: &[&'static str]) -> Self {
            Self { answers: answers.to_vec().into(), dialled: RefCell::default() }
        }

        async fn get(&self, url: &str) -> Result<(), FetchError> {
            connect(self, &NetSettings::default(), &url.parse().unwrap()).await
        }
    }

    impl Network for Recorder {
        type Stream = ();

        async fn resolve(&self, _: &str) -> io::Result<Vec<IpAddr>> {
            Ok(self
                .answers
                .borrow_mut()
                .remove(0)
                .split_whitespace()
                .map(|address| address.parse().unwrap())
                .collect())
        }

        async fn dial(&self, address: SocketAddr) -> io::Result<()> {
            self.dialled.borrow_mut().push(address.to_string());
            if address.to_string() == Self::DOWN {
                Err(io::ErrorKind::ConnectionRefused.into())
            } else {
                Ok(())
            }
        }
    }

    #[tokio::test]
    async fn loopback_is_refused_in_any_spelling_without_a_lookup() {
        let network = Recorder::new(&[]);
        let hosts = "127.0.0.1 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. 127.1 public.example@127.0.0.1 [::ffff:7f00:1] \
            localhost LOCALHOST. a.localhost %31%32%37.0.0.1 １２７。０。０。１";
        for host in hosts.split_whitespace() {
            let refusal = FetchError::PrivateAddress(Ipv4Addr::LOCALHOST.into());
            assert_eq!(network.get(&format!("http://{host}/")).await, Err(refusal), "{host}");
        }
        assert!(network.dialled.take().is_empty());
    }

    #[tokio::test]
    async fn of_a_mixed_answer_only_the_public_addresses_are_dialled() {
        let network =
            Recorder::new(&["10.0.0.1 11.0.0.9 fe80::1 11.0.0.1 127.0.0.1", "11.0.0.9 10.0.0.1"]);
        assert_eq!(network.get("http://a.example/").await, Ok(()));
        assert!(
            network
                .get("http://a.example/")
                .await
                .unwrap_err()
                .to_string()
                .contains("cannot connect")
        );
        assert_eq!(network.dialled.take(), [Recorder::DOWN, "11.0.0.1:80", Recorder::DOWN]);
    }

    #[tokio::test]
    async fn a_name_that_is_rebound_is_judged_afresh() {
        let network = Recorder::new(&["11.0.0.1", "192.168.0.1"]);
        assert_eq!(network.get("http://a.example/").await, Ok(()));
        assert!(matches!(
            network.get("http://a.example/").await,
            Err(FetchError::PrivateAddress(_))
        ));
        assert_eq!(network.dialled.take(), ["11.0.0.1:80"]);
    }
}

//! The loopback interface of a child's network namespace, and the addresses on it that stand for
//! the servers which it may connect to.

use std::fmt::Write;
use std::io;
use std::net::{IpAddr, Ipv4Addr, TcpListener};

use crate::sandbox::Policy;
use crate::sys::namespace::{add_loopback_address, start_loopback};

/// The servers of one policy. Each has a listener, which travels in one message.
const MAX_SERVERS: usize = 60;

/// The address of the first name. Later names follow it.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 2, 1);

/// A server that a policy grants.
#[derive(Debug, Clone)]
pub(crate) struct Server {
    /// A name, or an address without brackets.
    pub host: String,
    pub port: u16,
    /// The name as it was granted, if that has capitals. musl compares names with their case.
    spelling: Option<String>,
}

impl Server {
    /// Those that need a relay, which is none where the policy has the host's network anyway.
    pub(crate) fn all_of(policy: &Policy) -> io::Result<Vec<Self>> {
        let servers = policy.connections().map(|text| {
            Self::parse(text).ok_or_else(|| {
                let example = "a host and a port, such as \"example.com:443\"";
                io::Error::new(
                    io::ErrorKind::InvalidInput,
                    format!("`connect({text:?})` needs {example}"),
                )
            })
        });
        let mut servers = servers.collect::<io::Result<Vec<_>>>()?;
        if servers.len() > MAX_SERVERS {
            return Err(io::Error::other(format!(
                "a policy can `connect` to {MAX_SERVERS} servers"
            )));
        }
        servers.retain(|_| !policy.has(crate::sandbox::policy::Grant::Network));
        servers.sort_by(|one, other| (&one.host, one.port).cmp(&(&other.host, other.port)));
        servers.dedup_by(|one, other| (&one.host, one.port) == (&other.host, other.port));
        Ok(servers)
    }

    fn parse(text: &str) -> Option<Self> {
        if let Ok(address) = text.parse::<std::net::SocketAddr>() {
            let is_one_server = address.port() != 0 && !address.ip().is_unspecified();
            return is_one_server.then(|| Self {
                host: address.ip().to_string(),
                port: address.port(),
                spelling: None,
            });
        }
        let (host, port) = text.rsplit_once(':')?;
        let is_name =
            host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        let port = port.parse().ok().filter(|&port| port != 0 && is_name && !host.is_empty())?;
        let spelling = host.bytes().any(|byte| byte.is_ascii_uppercase()).then(|| host.into());
        Some(Self { host: host.to_ascii_lowercase(), port, spelling })
    }
}

/// Returns the text of `/etc/hosts`, and a listener for each server.
pub(super) fn set_up(servers: &[Server]) -> io::Result<(String, Vec<TcpListener>)> {
    start_loopback()?;
    let (mut hosts, mut listeners) = (local_hosts(), Vec::new());
    let same_hosts = servers.chunk_by(|one, other| one.host == other.host);
    for (number, servers) in same_hosts.enumerate() {
        let host = &servers[0].host;
        let address = match host.parse::<IpAddr>() {
            Ok(address) if address.is_loopback() => address,
            Ok(address) => add_loopback_address(address, number).map(|()| address)?,
            Err(_) if host == "localhost" => Ipv4Addr::LOCALHOST.into(),
            Err(_) => {
                let address = Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + number as u32);
                // The first line with a name decides, and the host's own name may be among them.
                hosts.insert_str(0, &format!("{address} {host}\n"));
                address.into()
            }
        };
        for Server { port, spelling, .. } in servers {
            hosts.extend(spelling.iter().map(|name| format!("{address} {name}\n")));
            listeners.push(TcpListener::bind((address, *port)).map_err(|error| {
                io::Error::other(format!("it cannot be given a way to {host}:{port}: {error}"))
            })?);
        }
    }
    Ok((hosts, listeners))
}

/// The lines that give the machine's own names. Java, for one, looks those up.
pub(super) fn local_hosts() -> String {
    let mut hosts = "127.0.0.1 localhost\n".to_owned();
    if let Ok(system) = nix::sys::utsname::uname() {
        let _ = writeln!(hosts, "127.0.0.1 {}", system.nodename().display());
    }
    hosts
}

//! Whom https trusts, and HTTP/2 over it.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsAcceptor;

use super::{Fetcher, pattern};
use crate::support::{Ran, Reply, Site};

pub(super) const TRUST: &str = "--cacert=ca.pem";

pub(super) type Stream = tokio_rustls::server::TlsStream<tokio::net::TcpStream>;

/// A server on `127.0.0.2`, with a certificate for `site.localhost` and `site.example` from an
/// authority of its own.
pub(super) struct SecureSite {
    pub port: u16,
    pub authority: String,
}

impl SecureSite {
    pub(super) fn start<F>(protocol: &str, serve: fn(Stream) -> F) -> Self
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        Self::with(credentials(false), protocol, serve)
    }

    fn with<F>(
        (authority, mut config): (String, ServerConfig),
        protocol: &str,
        serve: fn(Stream) -> F,
    ) -> Self
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        config.alpn_protocols = vec![protocol.into()];
        let acceptor = TlsAcceptor::from(Arc::new(config));
        let listener = TcpListener::bind("127.0.0.2:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        thread::spawn(move || {
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                while let Ok((stream, _)) = listener.accept().await {
                    let handshake = acceptor.accept(stream);
                    tokio::spawn(async move { serve(handshake.await?).await });
                }
            })
        });
        Self { port, authority }
    }

    /// The URL under this name and the option that resolves it. Also writes the file of [`TRUST`].
    pub(super) fn known_as(&self, name: &str, fetcher: &Fetcher) -> (String, String) {
        fetcher.scratch.write("ca.pem", &self.authority);
        let port = self.port;
        (format!("https://{name}:{port}/"), format!("--resolve={name}:{port}:127.0.0.2"))
    }
}

#[expect(deprecated, reason = "ring is the provider that net is built with")]
fn credentials(is_an_authority_too: bool) -> (String, ServerConfig) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let mut leaf =
        CertificateParams::new(["site.localhost", "site.example"].map(String::from)).unwrap();
    if is_an_authority_too {
        leaf.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    let chain = vec![leaf.signed_by(&key, &authority).unwrap().into()];
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())
            .unwrap();
    (authority.pem(), config)
}

/// Answers each request with its own body.
pub(super) async fn echo(stream: Stream) -> io::Result<()> {
    let service = service_fn(|request: Request<Incoming>| async {
        request.collect().await.map(|body| Response::new(Full::new(body.to_bytes())))
    });
    let served = if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
        let builder = http2::Builder::new(TokioExecutor::new());
        builder.serve_connection(TokioIo::new(stream), service).await
    } else {
        http1::Builder::new().serve_connection(TokioIo::new(stream), service).await
    };
    served.map_err(io::Error::other)
}

#[test]
fn both_versions_of_http_carry_small_and_streamed_bodies() {
    let large = pattern(3 << 20);
    for (protocol, status) in [("http/1.1", "HTTP/1.1 200"), ("h2", "HTTP/2 200")] {
        let site = SecureSite::start(protocol, echo);
        for fetcher in Fetcher::in_both_modes() {
            let (url, resolve) = site.known_as("site.localhost", &fetcher);
            let shown = fetcher.pipe(&url, &[&resolve, TRUST, "-i"], b"hello").succeeds();
            assert!(shown.starts_with(status) && shown.ends_with("\r\n\r\nhello"), "{shown}");
            fetcher.pipe(&url, &[&resolve, TRUST], &large).prints(&large);
        }
    }
}

#[test]
fn a_certificate_needs_a_trusted_issuer_and_the_right_name() {
    let site = SecureSite::start("h2", echo);
    for fetcher in Fetcher::in_both_modes() {
        let (url, resolve) = site.known_as("site.localhost", &fetcher);
        fetcher.fetch(&url, &[&resolve]).fails_with(1, "pass --cacert");
        let (url, resolve) = site.known_as("other.localhost", &fetcher);
        fetcher.fetch(&url, &[&resolve, TRUST]).fails_with(1, "not valid for name");
    }
}

#[test]
fn a_cacert_file_must_hold_a_certificate() {
    let fetcher = Fetcher::new();
    let (url, resolve) = SecureSite::start("h2", echo).known_as("site.localhost", &fetcher);
    for text in ["", "words", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"] {
        fetcher.scratch.write("ca.pem", text);
        fetcher.fetch(&url, &[&resolve, TRUST]).fails_with(1, "--cacert are unusable");
    }
    fetcher.fetch(&url, &[&resolve, "--cacert=missing"]).fails_with(1, "cannot read missing");
}

#[test]
fn a_server_certificate_that_is_marked_as_an_authority_gets_advice() {
    let fetcher = Fetcher::new();
    let (url, resolve) =
        SecureSite::with(credentials(true), "h2", echo).known_as("site.localhost", &fetcher);
    fetcher.fetch(&url, &[&resolve, TRUST]).fails_with(1, "basicConstraints=critical,CA:FALSE");
}

#[test]
fn ssl_cert_file_names_the_roots_and_a_bad_one_fails_only_https() {
    let site = SecureSite::start("h2", echo);
    for fetcher in Fetcher::in_both_modes() {
        let (url, resolve) = site.known_as("site.localhost", &fetcher);
        let fetch = |url: &str, file| {
            Ran(fetcher.command(url, &[&resolve]).env("SSL_CERT_FILE", file).output().unwrap())
        };
        fetcher.scratch.write("empty.pem", "");
        fetch(&url, "ca.pem").prints("");
        fetch(&url, "empty.pem").fails_with(1, "SSL_CERT_FILE: it has no certificate");
        fetch(&url, "missing.pem").fails_with(1, "SSL_CERT_FILE: missing.pem: No such file");
        fetch(&Site::on(1).at("/", Reply::text("a")), "missing.pem").prints("a");
    }
}

/// Answers `body` with this declared length, or with none, and closes without `close_notify`.
async fn hang_up<const LENGTH: usize>(mut stream: Stream) -> io::Result<()> {
    assert!(stream.read(&mut [0; 4096]).await? > 0);
    let length = if LENGTH == 0 { String::new() } else { format!("Content-Length: {LENGTH}\r\n") };
    stream.write_all(format!("HTTP/1.1 200 X\r\n{length}\r\nbody").as_bytes()).await?;
    stream.flush().await
}

#[test]
fn a_close_without_notice_ends_a_body_unless_more_was_declared() {
    let fetcher = Fetcher::new();
    let fetch = |site: SecureSite| {
        let (url, resolve) = site.known_as("site.localhost", &fetcher);
        fetcher.fetch(&url, &[&resolve, TRUST])
    };
    fetch(SecureSite::start("http/1.1", hang_up::<0>)).prints("body");
    fetch(SecureSite::start("http/1.1", hang_up::<5>)).fails_with(1, "cut short");
}

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;

/// HPACK for a status of 200.
const STATUS_200: u8 = 0x88;

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload]
        .concat()
}

/// Reads up to the next request, and gives its stream.
async fn next_request(stream: &mut Stream) -> io::Result<u32> {
    loop {
        let mut head = [0; 5];
        stream.read_exact(&mut head).await?;
        let id = stream.read_u32().await?;
        stream.read_exact(&mut vec![0; u16::from_be_bytes([head[1], head[2]]).into()]).await?;
        if head[3] == HEADERS {
            return Ok(id);
        }
    }
}

/// Answers over HTTP/2 with one DATA frame that has these flags, then resets the stream.
async fn reset<const FLAGS: u8, const REASON: u8>(mut stream: Stream) -> io::Result<()> {
    stream.read_exact(&mut [0; 24]).await?;
    next_request(&mut stream).await?;
    let frames = [
        frame(SETTINGS, 0, 0, &[]),
        frame(HEADERS, END_HEADERS, 1, &[STATUS_200]),
        frame(DATA, FLAGS, 1, b"part"),
        frame(RST_STREAM, 0, 1, &[0, 0, 0, REASON]),
    ];
    stream.write_all(&frames.concat()).await?;
    stream.read_to_end(&mut Vec::new()).await.map(drop)
}

#[test]
fn an_http2_stream_that_is_reset_before_its_end_is_an_error() {
    const NO_ERROR: u8 = 0;
    const CANCEL: u8 = 8;
    let fetcher = Fetcher::new();
    let fetch = |site: SecureSite| {
        let (url, resolve) = site.known_as("site.localhost", &fetcher);
        fetcher.fetch(&url, &[&resolve, TRUST])
    };
    fetch(SecureSite::start("h2", reset::<END_STREAM, NO_ERROR>)).prints("part");
    fetch(SecureSite::start("h2", reset::<0, CANCEL>)).fails_with(1, "cut short");
    fetch(SecureSite::start("h2", reset::<0, NO_ERROR>)).fails_with(1, "cut short");
}

/// Takes so many requests on a connection, as nginx does, and drops those that are already on their way.
///
/// Each gets the same answer, which has no type: a page that links to 250 stylesheets.
async fn go_away_after<const REQUESTS: usize>(mut stream: Stream) -> io::Result<()> {
    let links = (0..250).map(|number| format!("<link rel=stylesheet href={number}>"));
    let page = format!("<html>{}", String::from_iter(links));
    stream.read_exact(&mut [0; 24]).await?;
    stream.write_all(&frame(SETTINGS, 0, 0, &[])).await?;
    let mut id = 0;
    for _ in 0..REQUESTS {
        id = next_request(&mut stream).await?;
        let head = frame(HEADERS, END_HEADERS, id, &[STATUS_200]);
        stream.write_all(&[head, frame(DATA, END_STREAM, id, page.as_bytes())].concat()).await?;
    }
    stream.write_all(&frame(GOAWAY, 0, 0, &[id.to_be_bytes(), [0; 4]].concat())).await?;
    stream.read_to_end(&mut Vec::new()).await.map(drop)
}

#[test]
fn a_server_that_sends_goaway_every_so_many_requests_loses_none() {
    let sites = [
        SecureSite::start("h2", go_away_after::<100>),
        SecureSite::start("h2", go_away_after::<2>),
    ];
    for (site, fetcher) in sites.iter().zip(Fetcher::in_both_modes()) {
        let (url, resolve) = site.known_as("site.localhost", &fetcher);
        let ran = fetcher
            .scratch
            .try_render(&url, &[&[&resolve, TRUST, "--timeout=300"], fetcher.mode].concat());
        assert_eq!((ran.succeeds(), ran.stderr()), Default::default());
    }
}

//! `--proxy`: what the proxy is asked, who sees its credentials, and what its failures look like.
//!
//! A [`Site`] stands for a proxy that forwards, with whole URLs as its routes. One that goes on
//! serving after its answer to `CONNECT` is also the server at the end of a plain tunnel.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt};

use super::tls::{SecureSite, Stream, TRUST, echo};
use super::{Fetcher, pattern};
use crate::support::{GREEN, GREEN_CSS, Ran, Reply, Scratch, Site, page};

const CREDENTIALS: &str = "us%65r:hunter2%40%2F";

/// `user:hunter2@/`.
const BASIC: &str = "Basic dXNlcjpodW50ZXIyQC8=";

const OPENED: &str = "HTTP/1.1 200 X\r\n\r\n";

const SHOP: &str = "http://shop.example/";

/// A proxy at an address that is not allowed as a target, and the option that names it.
fn proxy() -> (Site, String) {
    let proxy = Site::on(9);
    let option = format!("--proxy=http://{CREDENTIALS}@{}", proxy.address);
    (proxy, option)
}

#[track_caller]
fn assert_keeps_the_secret(ran: &Ran) {
    let said = ran.stderr() + &String::from_utf8_lossy(&ran.0.stdout);
    assert!(!said.contains("hunter2") && !said.contains(&BASIC[6..]), "{said}");
}

/// A proxy whose every tunnel leads to `site`. Gives its option, and the head of each `CONNECT`.
fn tunnel_to(site: &SecureSite) -> (String, mpsc::Receiver<Vec<String>>) {
    let (listener, port) = (TcpListener::bind("127.0.0.9:0").unwrap(), site.port);
    let option = format!("--proxy=http://{CREDENTIALS}@{}", listener.local_addr().unwrap());
    let (sender, heads) = mpsc::channel();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            sender.send(lines.take_while(|line| !line.is_empty()).collect()).unwrap();
            let server = TcpStream::connect(("127.0.0.2", port)).unwrap();
            client.write_all(OPENED.as_bytes()).unwrap();
            let back = (server.try_clone().unwrap(), client.try_clone().unwrap());
            for (mut from, mut to) in [(client, server), back] {
                thread::spawn(move || {
                    io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Write))
                });
            }
        }
    });
    (option, heads)
}

async fn read_head(stream: &mut Stream) -> io::Result<String> {
    let mut head = String::new();
    while stream.read_line(&mut head).await? > "\r\n".len() {}
    Ok(head)
}

/// Answers with the head of the request.
async fn reflect(mut stream: Stream) -> io::Result<()> {
    let head = read_head(&mut stream).await?;
    stream.write_all(format!("{OPENED}{head}").as_bytes()).await?;
    stream.shutdown().await
}

#[test]
fn every_hop_of_plain_http_is_forwarded_with_the_proxys_credentials_alone() {
    let (proxy, option) = proxy();
    proxy.at(SHOP, Reply::redirect("http://other.example:8080/?a"));
    proxy.at("http://other.example:8080/?a", Reply::text("goods"));
    for fetcher in Fetcher::in_both_modes() {
        let ran = fetcher.fetch(SHOP, &[&option, "-v", "-H", "Proxy-Authorization: own"]);
        ran.prints("goods");
        assert_keeps_the_secret(&ran);
        for url in [SHOP, "http://other.example:8080/?a"] {
            let seen = proxy.take(url);
            assert_eq!(seen.all("proxy-authorization"), [BASIC]);
            assert!(seen.all("authorization").is_empty());
        }
    }
}

#[test]
fn a_page_and_what_it_loads_go_through_the_proxy() {
    let (proxy, option) = proxy();
    proxy.at(SHOP, Reply::html(page("<link rel=stylesheet href=//cdn.example/a.css>")));
    proxy.at("http://cdn.example/a.css", Reply::css(GREEN_CSS));
    assert_eq!(Scratch::new().render(SHOP, &[&option]).of_box(), GREEN);
}

#[test]
fn a_tunnel_carries_both_versions_of_http() {
    let (fetcher, large) = (Fetcher::new(), pattern(1 << 20));
    for protocol in ["http/1.1", "h2"] {
        let site = SecureSite::start(protocol, echo);
        let (option, _heads) = tunnel_to(&site);
        fetcher.scratch.write("ca.pem", &site.authority);
        fetcher.pipe("https://site.example/", &[&option, TRUST], &large).prints(&large);
        let impostor = fetcher.fetch("https://other.example/", &[&option, TRUST]);
        impostor.fails_with(1, "not valid for name");
    }
}

#[test]
fn credentials_open_a_tunnel_and_never_enter_it() {
    let site = SecureSite::start("http/1.1", reflect);
    let (option, heads) = tunnel_to(&site);
    for fetcher in Fetcher::in_both_modes() {
        fetcher.scratch.write("ca.pem", &site.authority);
        let more = [&option, TRUST, "-H", "Proxy-Authorization: own", "-H", "Cookie: a=1"];
        let inside = fetcher.fetch("https://site.example/path", &more).succeeds();
        assert!(inside.starts_with("GET /path ") && !inside.contains("Proxy"), "{inside}");
        let head = heads.try_recv().unwrap();
        assert_eq!(head[..2], ["CONNECT site.example:443 HTTP/1.1", "Host: site.example:443"]);
        assert_eq!(head[3..], [format!("Proxy-Authorization: {BASIC}")]);
    }
}

#[test]
fn an_https_proxy_is_verified_before_it_gets_the_credentials() {
    let (fetcher, proxy) = (Fetcher::new(), SecureSite::start("http/1.1", reflect));
    let (url, resolve) = proxy.known_as("site.localhost", &fetcher);
    let option = format!("--proxy={}", url.replace("//", &format!("//{CREDENTIALS}@")));
    let head = fetcher.fetch(SHOP, &[&option, &resolve, TRUST]).succeeds();
    assert!(head.starts_with(&format!("GET {SHOP} ")) && head.contains(BASIC), "{head}");
    let untrusted = fetcher.fetch(SHOP, &[&option, &resolve]);
    untrusted.fails_with(1, "the proxy https://site.localhost:");
    untrusted.fails_with(1, "pass --cacert");
}

#[test]
fn a_private_address_or_a_local_name_is_refused_before_the_proxy_hears_of_it() {
    let (fetcher, (proxy, option)) = (Fetcher::new(), proxy());
    let own = proxy.at("/", Reply::text("secret"));
    let cases = [
        (&*own, "--allow-private 127.0.0.9"),
        ("https://0x7f.10/", "--allow-private 127.0.0.10"),
        ("http://[::1]/", "--allow-private ::1"),
        ("http://a.localhost/", "--allow-private 127.0.0.1"),
        ("http://wiki/", "--resolve wiki:80:ADDRESS"),
        ("https://db.internal/", "--resolve db.internal:443:ADDRESS"),
    ];
    for (hops, (url, advice)) in cases.into_iter().enumerate() {
        proxy.at(SHOP, Reply::redirect(url));
        for start in [url, SHOP] {
            fetcher.scratch.run(&["fetch", start, &option]).fails_with(1, advice);
        }
        assert_eq!(proxy.connections(), hops + 1, "{url}");
    }
}

#[test]
fn a_given_address_is_checked_and_then_reached_by_a_tunnel() {
    let (fetcher, (proxy, option)) = (Fetcher::new(), proxy());
    proxy.at(SHOP, Reply::redirect("http://wiki/page"));
    proxy.at("127.0.0.2:80", Reply::raw(OPENED).then_hang());
    proxy.at("/page", Reply::text("found"));
    let private = fetcher.fetch(SHOP, &[&option, "--resolve=wiki:80:127.0.0.10"]);
    private.fails_with(1, "--allow-private 127.0.0.10");
    // The proxy refuses the first.
    fetcher.fetch(SHOP, &[&option, "--resolve=wiki:80:127.0.0.3,127.0.0.2"]).prints("found");
    assert_eq!(proxy.take("127.0.0.2:80").all("proxy-authorization"), [BASIC]);
    let inside = proxy.take("/page");
    assert_eq!((inside.all("host"), inside.all("proxy-authorization")), (vec!["wiki"], vec![]));
}

#[test]
fn a_proxys_refusal_or_nonsense_is_an_error_that_names_it_and_never_a_response() {
    let (fetcher, (proxy, option)) = (Fetcher::new(), proxy());
    let refusal = |status, header| Reply::new(status, header, BASIC);
    let endless = format!("HTTP/1.1 200 X\r\nA: {}", "a".repeat(1 << 16));
    let (forwarded, tunnelled) = ((SHOP, SHOP), ("https://shop.example/", "shop.example:443"));
    let cases = [
        (forwarded, refusal(407, "A: b"), "does not accept this user and password"),
        (forwarded, refusal(503, "X-Squid-Error: ERR_DNS_FAIL 0"), "with 503"),
        (forwarded, refusal(401, "Server: tinyproxy/1.11.1"), "with 401"),
        (forwarded, Reply::raw(""), "closed"),
        (tunnelled, refusal(407, "A: b"), "does not accept this user and password"),
        (tunnelled, refusal(403, "A: b"), "CONNECT shop.example:443 with 403"),
        (tunnelled, Reply::redirect(SHOP), "with 302"),
        (tunnelled, Reply::raw(format!("{OPENED}{OPENED}")).then_hang(), "more than its answer"),
        (tunnelled, Reply::raw(endless).then_hang(), "too large"),
        (tunnelled, Reply::raw("220 mail is ready\r\n\r\n"), "invalid HTTP"),
        (tunnelled, Reply::raw(""), "closed"),
    ];
    for ((url, target), reply, cause) in cases {
        proxy.at(target, reply);
        let ran = fetcher.fetch(url, &[&option, "-iv"]);
        ran.fails_with(1, &format!("the proxy http://{} failed", proxy.address));
        ran.fails_with(1, cause);
        assert!(ran.0.stdout.is_empty());
        assert_keeps_the_secret(&ran);
    }
    proxy.at(SHOP, Reply::new(401, "Server: shop", "the server's own"));
    fetcher.fetch(SHOP, &[&option]).prints("the server's own");
    proxy.at(SHOP, refusal(407, "Content-Type: text/html"));
    let anonymous = format!("--proxy=http://{}", proxy.address);
    fetcher.scratch.try_render(SHOP, &[&anonymous]).fails_with(1, "wants a user and a password");
    assert!(!fetcher.scratch.path("out.png").exists());
}

/// An address that refuses connections for as long as the pair is held: that of a client's socket.
fn closed_port() -> (String, (TcpListener, TcpStream)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (client.local_addr().unwrap().to_string(), (listener, client))
}

#[test]
fn nothing_goes_round_a_proxy_that_is_down() {
    let (site, (down, _held)) = (Site::on(2), closed_port());
    let (url, option) =
        (site.at("/", Reply::text("")), format!("--proxy=http://{CREDENTIALS}@{down}"));
    for url in [url.replace("http:", "https:"), url] {
        let ran = Fetcher::new().fetch(&url, &[&option]);
        ran.fails_with(1, &format!("the proxy http://{down} failed: cannot connect"));
        assert_keeps_the_secret(&ran);
    }
    assert_eq!(site.connections(), 0);
}

#[test]
fn a_variable_is_obeyed_only_by_name_and_is_otherwise_mentioned_when_a_connection_fails() {
    let (fetcher, proxy, (down, _held)) = (Fetcher::new(), Site::on(9), closed_port());
    let fetch = |name, url: &str, more: &[&str]| {
        let value = format!("http://{CREDENTIALS}@{}", proxy.address);
        Ran(fetcher.command(url, more).env_clear().env(name, value).output().unwrap())
    };
    let site = Site::on(1);
    for name in ["http_proxy", "HTTPS_PROXY", "all_proxy"] {
        let direct = fetch(name, &site.at("/", Reply::text("direct")), &[]);
        assert_eq!((&*direct.succeeds(), &*direct.stderr()), ("direct", ""));
        let failed = fetch(name, &down, &[]);
        failed.fails_with(1, &format!("pass --proxy-env {name}"));
        assert_keeps_the_secret(&failed);
    }
    let answered = fetch("http_proxy", &site.at("/", Reply::raw("")), &[]);
    assert_eq!(answered.stderr(), "bulkhead: connection closed before message completed\n");
    assert_eq!(proxy.connections(), 0);

    proxy.at(SHOP, Reply::text("goods"));
    fetch("http_proxy", SHOP, &["--proxy-env=http_proxy"]).prints("goods");
    proxy.at(SHOP, Reply::silence());
    let late = fetch("http_proxy", SHOP, &["--proxy-env=http_proxy", "--timeout=0.4"]);
    late.fails_with(1, "pass --timeout\n");
}

#[test]
fn wrong_usage_does_not_echo_a_password() {
    let cases = [
        ("--proxy=socks5://me:hunter2@127.0.0.9", "only http:// and https://"),
        ("--proxy=me:hunter2@127.0.0.9", "expected http://"),
        ("--proxy=http://me:hunter2/@127.0.0.9", "percent-encoded"),
        ("--proxy-env=http://me:hunter2@127.0.0.9", "no such variable"),
    ];
    for (option, cause) in cases {
        let ran = Fetcher::new().fetch("127.0.0.9", &[option]);
        ran.fails_with(2, cause);
        assert_keeps_the_secret(&ran);
    }
}

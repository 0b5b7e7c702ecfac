//! What must not reach the broker or a renderer is in none of the bytes on their links.

use contracts::{Credentials, LoadError, Mode, Subrequest};

use crate::support::*;

const SECRET: &str = "7f3a-known-to-net-and-the-vault";
const ORDINARY: &str = "c41e-known-to-everyone";

fn with_cookies(reply: Reply) -> Reply {
    reply
        .with("set-cookie", format!("secret={SECRET}; HttpOnly"))
        .with("set-cookie", format!("ordinary={ORDINARY}"))
}

/// Lets `visit` loose on a site that sets both cookies at every step, and returns the tap on all
/// links but the vault's. The secret must have been in use, and visible to a tap in the right place.
fn tapped(visit: impl FnOnce(&Broker, &Server)) -> Tap {
    let (tap, jar, server) = (Tap::default(), Tap::default(), Server::start());
    let broker = Broker::tapped(Some(&tap), Some(&jar));
    let end = server.serve("/", with_cookies(Reply::ok("small")));
    server.serve("/redirect", with_cookies(Reply::redirect(&end)));
    server.serve("/large", with_cookies(Reply::ok(pattern(1 << 20))));
    visit(&broker, &server);

    assert!(server.last().header("cookie").unwrap().contains(SECRET));
    assert!(jar.saw(SECRET));
    tap
}

const PATHS: [&str; 3] = ["/", "/redirect", "/large"];

#[test]
fn an_http_only_value_is_in_no_frame_of_the_brokers() {
    let tap = tapped(|broker, server| {
        for path in PATHS {
            assert!(!bytes_of(broker.fetch(&server.url(path)).body).is_empty());
        }
    });
    assert_eq!((tap.saw(SECRET), tap.saw(ORDINARY)), (false, true));
}

#[test]
fn an_http_only_value_is_in_no_frame_of_a_renderers() {
    for script_reads_cookies in [false, true] {
        let tap = tapped(|broker, server| {
            let page = broker.page(server);
            for path in PATHS {
                let request = subrequest(&server.url(path), Mode::Cors, Credentials::Include);
                assert!(!bytes_of(page.read(request).unwrap().body).is_empty());
            }
            if script_reads_cookies {
                assert_eq!(page.cookies(), format!("ordinary={ORDINARY}"));
            }
        });
        assert_eq!((tap.saw(SECRET), tap.saw(ORDINARY)), (false, script_reads_cookies));
    }
}

#[test]
fn a_blocked_response_is_in_no_frame_of_a_renderers() {
    let (tap, home, other) = (Tap::default(), Server::start(), Server::start());
    let broker = Broker::tapped(Some(&tap), None);
    let page = broker.page(&home);
    let document = |text| Reply::ok(text).with("content-type", "text/html").with("x-note", text);
    let (own, foreign) = (home.serve("/", document(ORDINARY)), other.serve("/", document(SECRET)));

    page.read(Subrequest::embed(own.into())).unwrap();
    for (mode, error) in [(Mode::NoCors, LoadError::Blocked), (Mode::Cors, LoadError::Cors)] {
        assert_eq!(page.load(subrequest(&foreign, mode, Credentials::Include)).unwrap_err(), error);
    }
    assert_eq!((tap.saw(SECRET), tap.saw(ORDINARY)), (false, true));
}

//! What a client on a renderer's cookie link can read and set.

use crate::support::*;

#[test]
fn a_scripts_cookie_stays_in_its_origin_and_its_zone() {
    let (broker, home) = (Broker::start(), Server::start());
    let (other_port, other_site) = (Server::start(), Server::on_another_site());
    let page = broker.page(&home);
    page.set_cookie("own=1");
    page.set_cookie(&format!("planted=1; Domain={}", other_site.address.ip()));

    assert_eq!(broker.page(&home).cookies(), "own=1");
    let strangers =
        [broker.page(&other_port), broker.page(&other_site), broker.page_in(zone("other"), &home)];
    assert_eq!(strangers.map(|stranger| stranger.cookies()), ["", "", ""]);
    broker.fetch(&home.serve("/", Reply::ok("")));
    assert_eq!(home.last().header("cookie"), Some("own=1"));
}

#[test]
fn no_path_reaches_the_cookies_of_another_origin() {
    let (broker, home, other) = (Broker::start(), Server::start(), Server::on_another_site());
    let (page, victim, host) = (broker.page(&home), broker.page(&other), other.address);
    victim.set_cookie("theirs=1");
    for path in [format!("//{host}/"), format!("http://{host}/"), format!("@{host}/"), "\0".into()]
    {
        page.jar.write(path.clone(), b"ours=1; Path=/".to_vec()).wait_timeout(GUARD).unwrap();
        assert_eq!(page.jar.read(path).wait_timeout(GUARD).unwrap(), b"ours=1");
    }
    assert_eq!(victim.cookies(), "theirs=1");
}

#[test]
fn a_script_can_neither_read_nor_change_nor_make_an_http_only_cookie() {
    let (broker, home) = (Broker::start(), Server::start());
    broker.fetch(&home.serve("/", Reply::ok("").with("set-cookie", "login=real; HttpOnly")));
    let page = broker.page(&home);
    for line in ["login=forged", "login=; Max-Age=0", "login=forged; HttpOnly", "new=1; HttpOnly"] {
        page.set_cookie(line);
        assert_eq!(page.cookies(), "", "{line}");
        broker.fetch(&home.serve("/", Reply::ok("")));
        assert_eq!(home.last().header("cookie"), Some("login=real"), "{line}");
    }
}

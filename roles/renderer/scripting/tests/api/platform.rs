//! Cookies, storage, `fetch`, `location`, dates and the console.

use contracts::{Body, Credentials, LoadError, Mode};
use scripting::Download;

use crate::tab::{HOME, Tab, passes};

#[test]
fn cookies_and_storage_are_the_hosts() {
    let tab = Tab::open(
        "<script>document.cookie = 'a=1'; document.cookie = 'b=2'; same(document.cookie, 'a=1; b=2');
        localStorage.setItem('gone', 0); localStorage.clear();
        localStorage.setItem('k', 1); localStorage.other = {}; localStorage.third = 3; delete localStorage.third;
        same([localStorage.k, localStorage.no, localStorage.getItem('no'), 'k' in localStorage], ['1', undefined, null, true]);
        same([Object.keys(localStorage), localStorage.length, localStorage.key(1)], [['k', 'other'], 2, 'other']);
        throws('QuotaExceededError', () => localStorage.k = 'x'.repeat(101));
        sessionStorage.s = 1; same(sessionStorage.getItem('s'), '1');</script>",
    );
    assert_eq!(tab.lines(), [""; 0]);
    assert!(tab.record.borrow().items.values().eq(["1", "[object Object]"]));
}

#[test]
fn fetch_passes_on_the_request_and_gives_the_response() {
    let mut tab = Tab::open(
        "<script>(async () => {
        const init = { method: 'post', mode: 'same-origin', credentials: 'omit', headers: { 'X-A': 1 }, body: 'é' };
        const response = await fetch('a', init), { ok, status, statusText, url, type, headers } = response;
        same([ok, status, statusText, url, type], [false, 404, 'Not Found', 'http://home.test/dir/a', 'basic']);
        same([headers.get('X-Name'), [...headers], await response.clone().json()], ['a', [['x-name', 'a']], { n: 'é' }]);
        await response.text();
        await response.text().catch(error => log(error.name));
        const bytes = await fetch(new URL('b', location), { method: 'PUT', body: Uint8Array.of(255) });
        log(...new Uint8Array(await bytes.arrayBuffer()));
        await fetch('c').catch(error => log(error.name));
        })()</script>",
    );
    let request = tab.serve("a", 404, r#"{"n":"é"}"#);
    assert_eq!((request.mode, request.credentials), (Mode::SameOrigin, Credentials::Omit));
    assert_eq!((request.method.0.as_str(), request.headers["x-a"].as_bytes()), ("POST", &b"1"[..]));
    assert!(matches!(request.body, Some(Body::Inline(bytes)) if bytes == "é".as_bytes()));
    let request = tab.serve("b", 200, [0xff, 0]);
    assert!(matches!(request.body, Some(Body::Inline(bytes)) if bytes == [0xff]));
    assert_eq!(tab.answer("c", Err(LoadError::Cors)).mode, Mode::Cors);
    let blocked = "http://home.test/dir/c was not loaded: blocked by CORS";
    assert_eq!(tab.lines(), ["TypeError", "255 0", blocked, "TypeError"]);
}

#[test]
fn only_the_six_usual_methods_are_put_in_upper_case() {
    let mut tab = Tab::open(
        "<script>fetch('a', { method: 'delete' }); fetch('b', { method: 'patch' })</script>",
    );
    assert_eq!(
        ["a", "b"].map(|path| tab.serve(path, 200, "").method.0.to_string()),
        ["DELETE", "patch"]
    );
}

#[test]
fn a_request_that_cannot_be_made_is_rejected_and_not_sent() {
    let tab = Tab::open(
        r"<script>for (const [url, init] of [['http://['], ['a', { mode: 'x' }], ['a', { body: 'x' }], ['a', { method: ' ' }],
        ['a', { headers: { a: 'x\ny' } }], ['a', { method: 'POST', body: 'x'.repeat(1 << 20) }]])
        fetch(url, init).catch(error => log(error.name))</script>",
    );
    assert_eq!(tab.lines(), ["TypeError"; 6]);
    assert!(tab.record.borrow().loads.is_empty());
}

#[test]
fn a_large_binary_body_is_rejected_and_does_not_fill_the_heap() {
    let tab = Tab::open(
        "<script>fetch('a', { method: 'POST', body: new Uint8Array(1e7) }).catch(error => log(error.name))</script>",
    );
    assert_eq!(tab.lines(), ["TypeError"]);
}

#[test]
fn an_opaque_response_shows_nothing() {
    let mut tab = Tab::open(
        "<script>fetch('a', { mode: 'no-cors' }).then(async r =>
        log(text([r.type, r.status, r.ok, r.url, [...r.headers], await r.text()])))</script>",
    );
    tab.answer("a", Ok(Download::Opaque("secret".into())));
    assert_eq!(tab.lines(), [r#"["opaque",0,false,"",[],""]"#]);
}

#[test]
fn an_opaque_script_runs_but_its_errors_tell_nothing() {
    for source in ["secret", "1 secret", "Promise.reject('secret')", "setTimeout(() => secret)"] {
        let mut tab = Tab::open(
            "<script>onerror = (message, ...rest) => log(message, rest[3]);
            onunhandledrejection = event => log(event.reason);
            Error.prepareStackTrace = Error.prototype.toString = function (error) { log((error ?? this).message) };
            </script><script src=a></script>",
        );
        tab.answer("a", Ok(Download::Opaque(source.into())));
        tab.wait(1);
        let lines = tab.lines();
        assert!(lines.last().unwrap().ends_with("/a threw, and is opaque, so the error is hidden"));
        assert!(!lines.concat().contains("secret"), "{lines:?}");
    }
}

#[test]
fn the_last_navigation_of_a_turn_wins_and_a_fragment_takes_effect_at_once() {
    let mut tab = Tab::open(
        "<script>same([location.origin, location.pathname, location.search], ['http://home.test', '/dir/page', '?q=1']);
        onhashchange = () => log(location.hash);
        location.hash = 'x'; same(location.hash, '#x');</script>
        <script>location = 'a'; location.replace('b'); same(open('c'), null); same(location.pathname, '/dir/page');
        throws('SyntaxError', () => location.assign('http://['))</script>",
    );
    let there = format!("go to {HOME}#x");
    assert_eq!(
        tab.lines(),
        [&there, "open http://home.test/dir/c", "replace http://home.test/dir/b", "#x"]
    );
    tab.scripts.jump(&format!("{HOME}#y").parse().unwrap());
    tab.wait(0);
    assert_eq!(tab.lines(), ["#y"]);
}

#[test]
fn urls_and_queries_can_be_taken_apart_and_changed() {
    passes(
        "",
        "const url = new URL('../b?x=1&y=a+b#h', 'https://a.test:444/c/d');
        url.searchParams.set('x', '&'); url.port = 443;
        same([`${url}`, url.searchParams.get('y')], ['https://a.test/b?x=%26&y=a+b#h', 'a b']);
        same(new URLSearchParams({ a: 1 }) + '', 'a=1');
        throws('TypeError', () => new URL('b'));",
    );
}

#[test]
fn local_time_is_utc() {
    passes(
        "",
        "const date = new Date(2020, 1, 3, 16, 5);
        same(`${date}`, 'Mon Feb 03 2020 16:05:00 GMT+0000 (Coordinated Universal Time)');
        same([date.toLocaleString(), date.getTimezoneOffset(), date.constructor === Date], ['2/3/2020, 4:05:00 PM', 0, true]);
        for (const value of [date, +date, `${date}`, '2020-02-03T16:05', '2020-02-03T17:05+01:00', '2020-02-03 16:05',
            'Feb 3, 2020 4:05 PM', '3 Feb 2020 11:05 EST', date.toUTCString(), date.toISOString()])
            same([value, new Date(value).toJSON()], [value, '2020-02-03T16:05:00.000Z']);
        same([`${new Date('no')}`, +new Date('1970-01-02'), typeof Date()], ['Invalid Date', 864e5, 'string']);",
    );
}

#[test]
fn the_console_shows_any_value() {
    let tab = Tab::open(
        "<script>const loop = {}; loop.loop = loop;
        log('%c%s!', 'color:red', 1, [2], { a: null }, loop, Symbol('s'), new TypeError('e'), document.head)</script>",
    );
    assert_eq!(tab.lines(), [r#"1! [2] {"a":null} [object] Symbol(s) TypeError: e <head>"#]);
}

//! What a response's headers let a page do with its body.

use crate::support::{GREEN, GREEN_CSS, Picture, RED, Reply, Scratch, Site, page};

const PAINT: &str = "document.querySelector('div').style.background = 'green'";
const NOSNIFF: &str = "X-Content-Type-Options: nosniff";

/// Of `PAINT` and of `GREEN_CSS`.
const PAINT_DIGEST: &str =
    "sha384-AnI5+eqxKYIxUR2BrhzngGc+vHC20+wxbNGW2mXo3hOMds3mxN9h932xc/2ZRzd9";
const CSS_DIGEST: &str = "sha256-U7P+WjvPQeA605qpQ1Vams2T4c1hEiP2UJYdQf6zQ24=";

/// Whether the box came out green, and stderr.
fn shows_green(url: &str) -> (bool, String) {
    let scratch = Scratch::new();
    let ran = scratch.try_render(url, &[]);
    let is_green =
        ran.0.status.success() && Picture::read(&scratch.path("out.png")).of_box() == GREEN;
    (is_green, ran.stderr())
}

#[test]
fn only_what_is_served_as_a_page_runs_as_one() {
    let (site, html) = (Site::on(1), format!("{}<script>{PAINT}</script>", page("")));
    let cases = [
        ("X-Note: no type", true),
        ("Content-Type: text/plain\r\nContent-Type: text/html", true),
        ("Content-Type: text/html\r\nContent-Disposition: inline; filename=a.html", true),
        ("Content-Type: text/html\r\nContent-Type: text/plain", false),
        ("Content-Type: text/html, image/png", false),
        (NOSNIFF, false),
        ("Content-Type: text/html\r\nContent-Disposition: attachment", false),
    ];
    for (headers, runs) in cases {
        assert_eq!(
            shows_green(&site.at("/", Reply::new(200, headers, &html))).0,
            runs,
            "{headers}"
        );
    }
    site.at("/saved", Reply::new(200, "Content-Disposition: attachment", &html));
    let (_, stderr) = shows_green(&site.at("/", Reply::html("<iframe src=saved></iframe>")));
    assert!(stderr.contains("saved was not loaded: its Content-Type or"), "{stderr}");
}

#[test]
fn a_script_or_a_stylesheet_of_the_same_origin_needs_a_fitting_type() {
    let site = Site::on(1);
    let (script, style) =
        (page("") + "<script src=a></script>", page("<link rel=stylesheet href=a>"));
    let quirky = style.replace("<!doctype html>", "");
    let plain_only = format!("Content-Type: text/plain\r\n{NOSNIFF}");
    let cases = [
        (&script, PAINT, "Content-Type: text/plain", true),
        (&script, PAINT, &plain_only, false),
        (&script, PAINT, "Content-Type: image/png", false),
        (&style, GREEN_CSS, "Content-Type: text/plain", false),
        (&quirky, GREEN_CSS, "Content-Type: text/plain", true),
        (&quirky, GREEN_CSS, &plain_only, false),
    ];
    for (html, body, headers, is_used) in cases {
        site.at("/a", Reply::new(200, headers, body));
        let (is_green, stderr) = shows_green(&site.at("/", Reply::html(html)));
        assert_eq!((is_green, stderr.is_empty()), (is_used, is_used), "{headers}: {stderr}");
    }
}

#[test]
fn integrity_is_checked_and_needs_cors_from_another_origin() {
    let (home, other) = (Site::on(1), Site::on(2));
    let typed = |kind, body| {
        Reply::new(200, format!("Content-Type: {kind}\r\nAccess-Control-Allow-Origin: *"), body)
    };
    let [_, script] = [&home, &other].map(|it| it.at("/a.js", typed("text/javascript", PAINT)));
    let sheet = other.at("/a.css", typed("text/css", GREEN_CSS));
    let fetching = |digest| {
        format!("<script>fetch('a.js', {{ integrity: '{digest}' }}).then(() => {PAINT})</script>")
    };
    let cases = [
        (format!("<script src=a.js integrity='{PAINT_DIGEST}'></script>"), true),
        (format!("<script src=a.js integrity='{CSS_DIGEST}'></script>"), false),
        (format!("<script src={script} integrity='{PAINT_DIGEST}' crossorigin></script>"), true),
        (format!("<script src={script} integrity='{PAINT_DIGEST}'></script>"), false),
        (format!("<link rel=stylesheet href={sheet} integrity='{CSS_DIGEST}' crossorigin>"), true),
        (
            format!("<link rel=stylesheet href={sheet} integrity='{PAINT_DIGEST}' crossorigin>"),
            false,
        ),
        (fetching(PAINT_DIGEST), true),
        (fetching(CSS_DIGEST), false),
    ];
    for (markup, is_used) in cases {
        let (is_green, stderr) = shows_green(&home.at("/", Reply::html(page("") + &markup)));
        assert_eq!((is_green, !stderr.contains("integrity check")), (is_used, is_used), "{markup}");
    }
}

#[test]
fn no_page_leads_to_a_bad_port() {
    let (site, mail) = (Site::on(1), "http://127.0.0.2:25/");
    let bounce = site.at("/bounce", Reply::redirect(mail));
    let replies = [
        Reply::html(format!("<script>location = '{mail}'</script>")),
        Reply::html(format!("<meta http-equiv=refresh content='0;{bounce}'>")),
        Reply::html(format!(
            "<form method=post action={mail}></form><script>document.querySelector('form').submit()</script>"
        )),
        Reply::redirect(mail),
    ];
    for reply in replies {
        let (_, stderr) = shows_green(&site.at("/", reply));
        assert!(stderr.contains("a page may not lead to port 25"), "{stderr}");
    }
}

#[test]
fn fetch_obeys_its_redirect_option() {
    let site = Site::on(1);
    site.at("/moved", Reply::redirect(&site.at("/end", Reply::text("end"))));
    let script = "(async () => { for (const redirect of ['follow', 'manual', 'error', 'other'])
        console.log(await fetch('moved', { redirect }).then(
            async it => `${it.type} ${it.status} [${await it.text()}]`, it => it.name)) })()";
    let (_, stderr) = shows_green(&site.at("/", Reply::html(format!("<script>{script}</script>"))));
    let logged = Vec::from_iter(stderr.lines().filter_map(|line| line.strip_prefix("console: ")));
    assert_eq!(logged, ["basic 200 [end]", "opaqueredirect 0 []", "TypeError", "TypeError"]);
    assert_eq!(site.connections(), 5, "only one may be followed");
}

#[test]
fn a_refresh_header_without_a_delay_is_followed() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    site.at("/next", Reply::html(page(&format!("<style>{GREEN_CSS}</style>"))));
    for (delay, colour) in [(0, GREEN), (60, RED)] {
        let headers = format!("Content-Type: text/html\r\nRefresh: {delay}; url=next");
        assert_eq!(
            scratch.render(&site.at("/", Reply::new(200, headers, page(""))), &[]).of_box(),
            colour
        );
    }
}

#[test]
fn a_stylesheet_of_another_origin_resolves_its_urls_against_where_it_ended_up() {
    let (home, other) = (Site::on(1), Site::on(2));
    other.at("/v2/b.css", Reply::css(GREEN_CSS));
    other.at("/v2/a.css?token", Reply::css("@import 'b.css';"));
    let sheet = other.at("/latest/a.css", Reply::redirect("/v2/a.css?token"));
    assert!(
        shows_green(
            &home.at("/", Reply::html(page(&format!("<link rel=stylesheet href={sheet}>"))))
        )
        .0
    );
}

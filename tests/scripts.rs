//! A page's scripts, in the real sandbox and against the real services.

use crate::support::{GREEN, Picture, RED, Reply, Scratch, Site, page};

const MODES: [&[&str]; 2] = [&[], &["--single-process"]];

/// A page whose box turns green if `body`, that of an async function, returns true.
fn check(body: &str) -> String {
    page("")
        + &format!(
            "<script>(async () => {{ {body} }})().then(holds => {{
                if (holds === true) document.querySelector('div').style.background = 'green';
                else console.log(holds);
            }})</script>"
        )
}

/// Expects the box to be green in a page that settled, and gives stderr.
#[track_caller]
fn expect_green(scratch: &Scratch, input: &str, more: &[&str]) -> String {
    let ran = scratch.try_render(input, more);
    ran.succeeds();
    assert_eq!(Picture::read(&scratch.path("out.png")).of_box(), GREEN, "{}", ran.stderr());
    assert!(!ran.stderr().contains("--timeout"), "{}", ran.stderr());
    ran.stderr()
}

#[test]
fn a_script_neither_sees_nor_replaces_an_http_only_cookie() {
    for mode in MODES {
        let site = Site::on(1);
        site.at("/echo", Reply::text(""));
        let html = check(
            "document.cookie = 'session=forged'; document.cookie = 'own=1';
            await fetch('/echo');
            return document.cookie === 'theme=dark; own=1' || document.cookie",
        );
        let headers =
            "Content-Type: text/html\r\nSet-Cookie: session=1; HttpOnly\r\nSet-Cookie: theme=dark";
        expect_green(&Scratch::new(), &site.at("/", Reply::new(200, headers, html)), mode);
        assert_eq!(site.take("/echo").all("cookie"), ["session=1; theme=dark; own=1"]);
    }
}

#[test]
fn storage_is_kept_by_profile_zone_and_origin() {
    let (scratch, home, other) = (Scratch::new(), Site::on(1), Site::on(2));
    let visit = |site: &Site, more: &[&str], count: u32| {
        let html = check(&format!(
            "localStorage.visits = Number(localStorage.visits ?? 0) + 1;
            return localStorage.getItem('visits') === '{count}' || localStorage.visits"
        ));
        expect_green(&scratch, &site.at("/", Reply::html(html)), more);
    };
    let work = ["--profile", "p", "--zone", "work"];
    visit(&home, &work, 1);
    visit(&home, &work, 2);
    visit(&other, &work, 1);
    visit(&home, &["--profile", "p", "--zone", "personal"], 1);
    visit(&home, &["--profile", "q", "--zone", "work"], 1);
    visit(&home, &["--zone", "work"], 1);
    visit(&home, &[&work[..], &["--single-process"]].concat(), 3);
}

#[test]
fn storage_over_its_quota_throws_and_changes_nothing() {
    let html = check(
        "const outcome = (key, size) => {
            try { localStorage.setItem(key, 'x'.repeat(size)); return 'kept' } catch (error) { return error.name }
        };
        const outcomes = [outcome('a', 6 << 20), outcome('k'.repeat(1 << 17), 1)];
        for (const key of 'abc') outcomes.push(await new Promise(setTimeout).then(() => outcome(key, 4 << 20)));
        const seen = `${outcomes} ${Object.keys(localStorage)}`.replaceAll('QuotaExceededError', 'over');
        return seen === 'over,over,kept,kept,over a,b' || seen",
    );
    expect_green(&Scratch::new(), &Site::on(1).at("/", Reply::html(html)), &[]);
}

#[test]
fn each_mode_of_fetch_shows_only_what_it_may() {
    let (home, other, private) = (Site::on(1), Site::on(2), Site::on(9));
    let shared = "Access-Control-Allow-Origin: *\r\nX-Secret: 1";
    let open = other.at("/open", Reply::new(200, shared, "shared"));
    let closed =
        other.at("/closed", Reply::new(200, "Content-Type: application/json", "{\"a\":1}"));
    let sheet = other.at("/sheet", Reply::css("a{}"));
    let private_url = private.at("/", Reply::new(200, shared, "private"));
    home.at("/own", Reply::new(404, "X-Secret: 2", "mine"));
    let html = check(&format!(
        "const show = async r => `${{r.type}} ${{r.status}} ${{r.headers.get('x-secret')}} ${{await r.text()}}`;
        const requests = [['own', 'same-origin'], ['{open}', 'cors'], ['{sheet}', 'no-cors'], ['{open}', 'same-origin'],
            ['{closed}', 'cors'], ['{closed}', 'no-cors'], ['{private_url}', 'cors'], ['file:///etc/passwd', 'no-cors']];
        const seen = await Promise.all(requests.map(([url, mode]) => fetch(url, {{ mode }}).then(show, () => 'error')));
        return `${{seen}}` === 'basic 404 2 mine,cors 200 null shared,opaque 0 null ,error,error,error,error,error' || seen"
    ));
    for mode in MODES {
        expect_green(&Scratch::new(), &home.at("/", Reply::html(&html)), mode);
    }
    assert_eq!(private.connections(), 0);
}

#[test]
fn a_script_of_another_origin_runs_and_its_error_is_hidden() {
    let source = "document.querySelector('div').style.background = 'green'; secret()";
    let script = Site::on(2);
    let url = script.at("/a.js", Reply::new(200, "Content-Type: text/javascript", source));
    let html = page("") + &format!("<script src={url}></script>");
    let stderr = expect_green(&Scratch::new(), &Site::on(1).at("/", Reply::html(html)), &[]);
    assert!(stderr.contains("is opaque") && !stderr.contains("secret"), "{stderr}");
}

#[test]
fn a_sheet_of_another_origin_is_read_only_under_cors() {
    let (home, other) = (Site::on(1), Site::on(2));
    let closed = other.at("/closed", Reply::css("a{}"));
    let shared = "Content-Type: text/css\r\nAccess-Control-Allow-Origin: *";
    let open = other.at("/open", Reply::new(200, shared, "b{}"));
    home.at("/own", Reply::css("i{}"));
    home.at("/moved", Reply::new(302, format!("Location: {closed}"), ""));
    let links = ["own".into(), format!("{open} crossorigin"), closed, "moved".into()];
    let links = links.map(|href| format!("<link rel=stylesheet href={href}>")).concat();
    let script = check(
        "await new Promise(loaded => onload = loaded);
        const seen = document.querySelectorAll('link').map(({ sheet }) => {
            try { return sheet.cssRules[0].selectorText } catch (error) { return error.name }
        });
        return `${seen}` === 'i,b,SecurityError,SecurityError' || seen",
    );
    expect_green(&Scratch::new(), &home.at("/", Reply::html(links + &script)), &[]);
}

#[test]
fn random_values_come_from_within_the_sandbox() {
    let html = check("return crypto.randomUUID() !== crypto.randomUUID()");
    expect_green(&Scratch::new(), &Site::on(1).at("/", Reply::html(html)), &[]);
}

#[test]
fn a_runaway_script_is_reported_and_the_page_still_renders() {
    let scratch = Scratch::new();
    let scripts = [
        "missing()",
        "(function again() { again() })()",
        "for (;;) try { for (;;); } catch {}",
        "{ const all = []; for (;;) all.push(new ArrayBuffer(1 << 24)) }",
        r"console.log('\x1b[2J')",
    ];
    let scripts = scripts.map(|script| format!("<script>{script}</script>")).concat();
    scratch.write("page.html", scripts + &check("return true"));
    for mode in MODES {
        let stderr = expect_green(&scratch, "page.html", mode);
        for report in
            ["missing is not", "call stack", "stopped after", "out of memory", r"\u{1b}[2J"]
        {
            assert!(stderr.contains(report), "`{report}` is not in: {stderr}");
        }
    }
}

#[test]
fn dates_and_random_numbers_need_nothing_that_the_sandbox_forbids() {
    let scratch = Scratch::new();
    let body = "const date = new Date(2020, 0, 2);
        date.setHours(3);
        const texts = ['toString', 'toLocaleString', 'toDateString', 'toLocaleTimeString'].map(name => date[name]());
        return Date.parse(texts[1]) === +date && Date().includes('GMT+0000') && Math.random() !== Math.random()
            && performance.now() >= 0 && new Date('2020-01-02T03:00') - date === 0 || texts";
    scratch.write("page.html", check(body));
    expect_green(&scratch, "page.html", &[]);
}

#[test]
fn the_locale_and_the_time_zone_are_the_commands_options() {
    for mode in MODES {
        let site = Site::on(1);
        site.at("/echo", Reply::text(""));
        let html = check(
            "await fetch('/echo');
            const seen = [navigator.language, (1234.5).toLocaleString(), new Date(0).toLocaleString()].join(' ');
            return seen === 'de-DE 1.234,5 1.1.1970, 09:00:00' || seen",
        );
        let url = site.at("/", Reply::new(200, "Content-Type: text/html", html));
        let options = [mode, &["--locale", "de-de", "--time-zone", "asia/tokyo"]].concat();
        expect_green(&Scratch::new(), &url, &options);
        for path in ["/", "/echo"] {
            assert_eq!(site.take(path).all("accept-language"), ["de-DE,de;q=0.9"]);
        }
    }
}

#[test]
fn a_bad_locale_or_time_zone_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    scratch.write("page.html", page(""));
    for (option, cause) in [
        ("--locale=en_US.UTF-8", "expected a language tag"),
        ("--locale=xx-US", "no such language"),
        ("--time-zone=Europe/Atlantis", "no such time zone"),
    ] {
        let stderr = scratch.try_render("page.html", &[option]).stderr();
        assert!(stderr.contains(cause) && !scratch.path("out.png").exists(), "{stderr}");
    }
}

#[test]
fn the_picture_waits_for_a_timer_but_not_for_endless_ones() {
    let scratch = Scratch::new();
    let body = "setInterval(() => document.title = Date.now(), 10);
        (function frame() { requestAnimationFrame(frame) })();
        await new Promise(resolve => onload = resolve);
        return new Promise(resolve => setTimeout(resolve, 300, true))";
    scratch.write("page.html", check(body));
    expect_green(&scratch, "page.html", &[]);
}

#[test]
fn a_script_can_navigate_click_and_submit() {
    let (home, other) = (Site::on(1), Site::on(2));
    other.at("/end", Reply::html(check("return true")));
    let form = "<form method=post action=end><input name=a></form>
        <script>const form = document.querySelector('form'); form.elements.a.value = 1; form.submit()</script>";
    let next = other.at("/form", Reply::html(form));
    home.at("/link", Reply::html(format!("<a href={next} id=a></a><script>a.click()</script>")));
    expect_green(
        &Scratch::new(),
        &home.at("/", Reply::html("<script>location = 'link'</script>")),
        &[],
    );
    assert_eq!(other.take("/end").body, b"a=1");
}

#[test]
fn a_script_sees_stylesheets_and_can_move_and_disable_them() {
    let scratch = Scratch::new();
    scratch.write("wide.css", "div{width:200px}");
    scratch.write("red.css", "div{background:red!important}");
    let links =
        "<link id=wide rel=stylesheet href=wide.css><link id=red rel=stylesheet href=red.css>";
    let body = "document.body.append(wide); red.disabled = true;
        return document.querySelector('div').offsetWidth === 200";
    scratch.write("page.html", check(body).replace("<div>", &format!("{links}<div>")));
    expect_green(&scratch, "page.html", &[]);
}

#[test]
fn random_changes_to_the_tree_never_end_the_renderer() {
    let scratch = Scratch::new();
    let script = include_str!("../roles/renderer/scripting/tests/api/random.js");
    let end = "let turns = 0; setInterval(() => ++turns < 50 || [1, 2].forEach(clearInterval))";
    for seed in [5026, 5029, 5104] {
        scratch.write(
            "page.html",
            format!("<body><script>let seed = {seed}; {script} {end}</script>"),
        );
        scratch.try_render("page.html", &[]).succeeds();
    }
}

#[test]
fn without_scripts_none_is_loaded_and_noscript_is_shown() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    let script = Site::on(2);
    let html = page("<noscript><style>div{background:green}</style></noscript>")
        + &format!("<script src={}></script>", script.at("/", Reply::text("")));
    let url = site.at("/", Reply::html(html));
    expect_green(&scratch, &url, &["--no-scripts"]);
    assert_eq!(script.connections(), 0);
    assert_eq!(scratch.render(&url, &[]).of_box(), RED);
}

//! `bulkhead render`.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{
    ALLOW, GREEN, GREEN_CSS, Picture, RED, Ran, Reply, Scratch, Site, WHITE, page, unshared,
};

const LINK: &str = "<link rel=stylesheet href=a.css>";

#[test]
fn a_page_is_the_same_from_a_file_a_url_and_a_single_process() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    let html = page("") + "<p>Grüße, <b>20 €</b>";
    scratch.write("page.html", &html);
    let url = site.at("/", Reply::html(&html));

    let picture = scratch.render("page.html", &[]);
    assert_eq!((picture.size, picture.of_box(), picture.at(300, 50)), ((320, 240), RED, WHITE));
    assert_eq!(scratch.render(&url, &[]), picture);
    assert_eq!(scratch.render(&url, &["--single-process"]), picture);
    assert_ne!(
        scratch.render(&site.at("/", Reply::html(page(""))), &[]),
        picture,
        "no text was drawn"
    );
}

#[test]
fn a_document_larger_than_the_ring_arrives_whole() {
    let html = page("") + &format!("<!--{}--><style>{GREEN_CSS}</style>", "x".repeat(1 << 20));
    assert_eq!(Scratch::new().render(&Site::on(1).at("/", Reply::html(html)), &[]).of_box(), GREEN);
}

#[test]
fn stylesheets_and_imports_load_from_where_the_redirects_ended() {
    let (first, last) = (Site::on(1), Site::on(2));
    last.at("/a.css", Reply::css("@import 'b.css';"));
    last.at("/b.css", Reply::css(GREEN_CSS));
    let url = first.at("/", Reply::redirect(&last.at("/page", Reply::html(page(LINK)))));
    assert_eq!(Scratch::new().render(&url, &[]).of_box(), GREEN);
}

#[test]
fn localhost_is_loopback() {
    let url = Site::on(1).at("/", Reply::html(page(""))).replace("127.0.0.1", "localhost");
    assert_eq!(Scratch::new().render(&url, &[]).of_box(), RED);
}

#[test]
fn a_private_address_is_never_dialled_unless_it_is_allowed() {
    let (scratch, allowed, private) = (Scratch::new(), Site::on(1), Site::on(9));
    let secret = private.at("/", Reply::html(page("")));
    for url in [
        &secret,
        &secret.replace("127.0.0.9", "0x7f.9"),
        &allowed.at("/", Reply::redirect(&secret)),
    ] {
        scratch.try_render(url, &[]).fails_with(1, "--allow-private 127.0.0.9");
    }
    assert_eq!(private.connections(), 0);
    assert_eq!(scratch.render(&secret, &["--allow-private", "127.0.0.9"]).of_box(), RED);
}

/// A page whose one stylesheet is at `url`.
fn styled_by(url: &str) -> Reply {
    Reply::html(page(&format!("<link rel=stylesheet href='{url}'>")))
}

#[test]
fn another_origin_may_supply_a_stylesheet_but_not_its_data() {
    let (scratch, home, other) = (Scratch::new(), Site::on(1), Site::on(2));
    let json = format!(r#"{{"secret": 1}} {GREEN_CSS}"#);
    let cases = [
        (&other, "Content-Type: text/css", GREEN_CSS, GREEN),
        // The control: this body paints the box if it reaches the renderer.
        (&home, "Content-Type: text/css", &json, GREEN),
        (&other, "Content-Type: application/json", &json, RED),
        (
            &other,
            "Content-Type: text/css\r\nCross-Origin-Resource-Policy: same-origin",
            GREEN_CSS,
            RED,
        ),
    ];
    for (site, headers, body, colour) in cases {
        let url = home.at("/", styled_by(&site.at("/sheet", Reply::new(200, headers, body))));
        assert_eq!(scratch.render(&url, &[]).of_box(), colour, "{headers}: {body}");
        site.take("/sheet");
    }
}

#[test]
fn a_subresource_obeys_the_address_guard() {
    let (scratch, home, private) = (Scratch::new(), Site::on(1), Site::on(9));
    let sheet = private.at("/a.css", Reply::css(GREEN_CSS));
    let direct = home.at("/direct", styled_by(&sheet));
    let redirected = home.at("/redirected", styled_by(&home.at("/hop", Reply::redirect(&sheet))));
    for url in [&direct, &redirected] {
        assert_eq!(scratch.render(url, &[]).of_box(), RED);
    }
    assert_eq!(private.connections(), 0);
    assert_eq!(scratch.render(&redirected, &["--allow-private", "127.0.0.9"]).of_box(), GREEN);
}

#[test]
fn a_local_page_loads_only_what_is_beneath_its_directory() {
    let scratch = Scratch::new();
    scratch.write("outside.css", GREEN_CSS);
    scratch.write("site/css/é.css", GREEN_CSS);
    symlink("../outside.css", scratch.path("site/link.css")).unwrap();
    let sheets = [
        ("css/é.css", GREEN),
        ("../outside.css", RED),
        ("link.css", RED),
        ("css/..%2F..%2Foutside.css", RED),
    ];
    for (sheet, colour) in sheets {
        scratch.write("site/page.html", page(&format!("<link rel=stylesheet href='{sheet}'>")));
        assert_eq!(scratch.render("site/page.html", &[]).of_box(), colour, "{sheet}");
    }
}

#[test]
fn the_kernels_state_is_no_page() {
    let scratch = Scratch::new();
    symlink("/proc/self/cmdline", scratch.path("link.html")).unwrap();
    for input in ["/proc/self/environ", "link.html"] {
        scratch.try_render(input, &[]).fails_with(1, "not a stored file");
    }
    scratch.try_render("/dev/null", &[]).fails_with(1, "not a regular file");
}

#[test]
fn a_local_page_loads_what_is_mounted_beneath_it_unless_that_is_the_kernels_state() {
    let scratch = Scratch::new();
    let kernels = ["proc/self/cmdline", "sys/class/net/lo/mtu"];
    let links = kernels.map(|path| format!("<link rel=stylesheet href={path}>")).concat();
    let refresh = "<meta http-equiv=refresh content=0;url=proc/self/environ>";
    scratch.write("a.html", page(&format!("{links}<link rel=stylesheet href=ram/a.css>{refresh}")));
    scratch.write("a.css", GREEN_CSS);
    let set_up = "mkdir -p proc sys ram && mount --rbind /proc proc && mount --rbind /sys sys \
        && mount -t ramfs none ram && cp a.css ram";
    let Some(mut command) = unshared(&scratch, set_up) else { return };
    command.args([env!("CARGO_BIN_EXE_bulkhead"), "render", "a.html", "-oa.png", "--fail"]);
    let ran = Ran(command.output().unwrap());
    for path in kernels {
        ran.fails_with(1, &format!("{path} was not loaded: a page may not make this request"));
    }
    ran.fails_with(1, "environ: it is part of the kernel's state");
    assert_eq!(Picture::read(&scratch.path("a.png")).of_box(), GREEN);
}

#[test]
fn a_web_page_loads_no_local_file() {
    let scratch = Scratch::new();
    scratch.write("a.css", GREEN_CSS);
    let link = format!("<link rel=stylesheet href='file://{}'>", scratch.path("a.css").display());
    assert_eq!(scratch.render(&Site::on(1).at("/", Reply::html(page(&link))), &[]).of_box(), RED);
}

#[test]
fn a_truncated_document_fails_and_leaves_the_old_picture() {
    let scratch = Scratch::new();
    scratch.write("out.png", "old");
    scratch
        .try_render(&Site::on(1).at("/", Reply::html(page("")).cut_short()), &[])
        .fails_with(1, "cut short");
    assert_eq!(fs::read(scratch.path("out.png")).unwrap(), b"old");
}

#[test]
fn the_timeout_fails_a_page_that_has_no_document() {
    Scratch::new()
        .try_render(&Site::on(1).at("/", Reply::silence()), &["--timeout", "0.2"])
        .fails_with(1, "--timeout");
}

#[test]
fn the_timeout_paints_what_has_arrived() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    site.at("/a.css", Reply::css(GREEN_CSS).cut_short().then_hang());
    let ran = scratch.try_render(&site.at("/", Reply::html(page(LINK))), &["--timeout", "3"]);
    ran.succeeds();
    assert!(ran.stderr().contains("still loading"), "{}", ran.stderr());
    assert_eq!(Picture::read(&scratch.path("out.png")).of_box(), RED);
}

#[test]
fn many_inputs_go_to_a_directory_and_one_failure_does_not_stop_the_rest() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    scratch.write("a/page.html", page(""));
    scratch.write("b/page.html", page(&format!("<style>{GREEN_CSS}</style>")));
    let url = site.at("/x/y", Reply::html(page("")));
    let ran = scratch.run(&[
        "render",
        "a/page.html",
        "gone.html",
        "b/page.html",
        &url,
        "-o",
        "out/new",
        ALLOW,
    ]);
    ran.fails_with(1, "gone.html: failed: cannot open gone.html");
    ran.fails_with(1, "1 of 4 inputs failed");
    for (name, colour) in [("page", RED), ("page-3", GREEN), ("127.0.0.1-x-y", RED)] {
        let path = format!("out/new/{name}.png");
        assert_eq!(Picture::read(&scratch.path(&path)).of_box(), colour);
        assert!(String::from_utf8_lossy(&ran.0.stdout).contains(&path));
    }
}

#[test]
fn a_full_page_grows_to_the_limit_and_says_when_it_is_cut() {
    let scratch = Scratch::new();
    for (height, expected) in [(10, 240), (3000, 3000), (40_000, 32_767)] {
        scratch.write("page.html", format!("<body style='margin:0;height:{height}px'>"));
        let ran = scratch.try_render("page.html", &["--full-page"]);
        ran.succeeds();
        assert_eq!(Picture::read(&scratch.path("out.png")).size, (320, expected));
        assert_eq!(ran.stderr().contains("ends at its limit"), height > expected);
    }
}

#[test]
fn html_can_come_on_stdin() {
    let scratch = Scratch::new();
    scratch.write("page.html", page(""));
    let mut command = scratch.command(&["render", "-", "-o", "out.png"]);
    command.stdin(fs::File::open(scratch.path("page.html")).unwrap());
    assert!(command.status().unwrap().success());
    assert_eq!(Picture::read(&scratch.path("out.png")).of_box(), RED);
}

#[test]
fn an_error_page_is_rendered_with_a_warning() {
    let url = Site::on(1).at("/", Reply::new(404, "Content-Type: text/html", page("")));
    let ran = Scratch::new().try_render(&url, &[]);
    ran.succeeds();
    assert_eq!(ran.stderr(), "warning: the server answered 404 Not Found\n");
}

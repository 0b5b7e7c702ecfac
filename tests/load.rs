//! `bulkhead render` on pages that take much time or memory, or have much to say.

use crate::support::{GREEN, GREEN_CSS, Picture, Reply, Scratch, Site, page};

const PAINT: &str = "document.querySelector('div').style.background = 'green'";

#[test]
fn a_script_that_is_stuck_in_a_builtin_is_ended_and_the_page_still_has_its_picture() {
    let scratch = Scratch::new();
    // One call that takes hours. A loop of quicker ones may be stopped between two of them.
    let script = "'a'.repeat(1e7).indexOf('a'.repeat(5e6) + 'b')";
    let html = page(&format!("<style>{GREEN_CSS}</style><script>{script}</script>"));
    scratch.write("page.html", html);
    for mode in [&[][..], &["--single-process"]] {
        let ran = scratch.try_render("page.html", &[mode, &["--timeout=300"]].concat());
        ran.succeeds();
        assert!(ran.stderr().contains("loaded again without scripts"), "{}", ran.stderr());
        assert_eq!(Picture::read(&scratch.path("out.png")).of_box(), GREEN);
    }
}

#[test]
fn the_same_timers_fire_however_long_the_work_between_them_takes() {
    let scratch = Scratch::new();
    let script = "let ticks = 0, began = Date.now(), start = performance.now();
        setInterval(() => { ticks++; for (let i = 0; i < 2000; i++); }, 10);
        setTimeout(() => console.log(ticks, Date.now() - began >= 1405, performance.now() - start >= 1405), 1405);
        setTimeout(() => console.log('late'), 1600)";
    scratch.write("page.html", format!("<script>{script}</script>"));
    assert_eq!(scratch.try_render("page.html", &[]).stderr(), "console: 140 true true\n");
}

#[test]
fn a_timer_fires_while_an_image_never_comes() {
    let site = Site::on(1);
    site.at("/never", Reply::silence());
    let html = "<img src=never><script>setTimeout(() => location = 'next', 10)</script>";
    site.at("/next", Reply::html(page(&format!("<style>{GREEN_CSS}</style>"))));
    assert_eq!(Scratch::new().render(&site.at("/", Reply::html(html)), &[]).of_box(), GREEN);
}

#[test]
fn waiting_for_cookies_to_reach_the_disk_uses_up_no_turn() {
    let script =
        format!("for (let i = 0; i < 300; i++) document.cookie = `a=${{i}}; max-age=999`; {PAINT}");
    let url = Site::on(1).at("/", Reply::html(page("") + &format!("<script>{script}</script>")));
    assert_eq!(
        Scratch::new().render(&url, &["--profile=profile", "--timeout=300"]).of_box(),
        GREEN
    );
}

#[test]
#[cfg(feature = "multi-process")]
fn a_page_past_the_limit_on_memory_is_told_so_and_is_no_crash() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    let large = site.at("/large", Reply::html("<p>".repeat(200_000)));
    let small = site.at("/small", Reply::html(page("")));
    let options =
        ["--max-memory=48", "--profile=profile", "--jobs=1", "-o", "out", crate::support::ALLOW];
    let ran =
        scratch.run(&[&["render", &large, &large, &large, &large, &small], &options[..]].concat());
    ran.fails_with(1, "4 of 5 inputs failed");
    let refusal = "the limit of 48 MiB of memory; to raise that, pass --max-memory";
    assert_eq!(ran.stderr().matches(refusal).count(), 4, "{}", ran.stderr());
}

#[test]
fn an_error_outlasts_a_flood_of_messages_and_what_is_cut_is_counted() {
    let scratch = Scratch::new();
    scratch.write(
        "page.html",
        "<script>for (let i = 0; i < 5000; i++) console.log(i); throw 'last'</script>",
    );
    let stderr = scratch.try_render("page.html", &[]).stderr();
    let [.., message, error, count] = Vec::from_iter(stderr.lines())[..] else {
        panic!("{stderr}")
    };
    assert_eq!((message, count), ("console: 62", "4937 more reports were left out"));
    assert!(error.starts_with("a script failed") && error.contains("last"), "{error}");
}

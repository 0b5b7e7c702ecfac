//! What the command must do alike on Linux, macOS and Windows. It needs no other program.

#![forbid(unsafe_code)]

#[expect(dead_code, unused_imports, reason = "the other suite uses the rest")]
mod support;

use std::fs;

use support::{ALLOW, GREEN, GREEN_CSS, Picture, RED, Ran, Reply, Scratch, Site, page};

const SHEET: &str = "<link rel=stylesheet href=green.css>";

/// Whether no child can prove a sandbox here, as under Wine.
fn lacks_sandbox() -> bool {
    test_skip::is_listed("sandbox")
}

fn run(scratch: &Scratch, words: &[&str]) -> Ran {
    scratch.run(&[words, lacks_sandbox().then_some("--accept-unproved").as_slice()].concat())
}

fn render(scratch: &Scratch, input: &str, more: &[&str]) -> Picture {
    run(scratch, &[&["render", input, "-o", "out.png", "--size=320x240"], more].concat())
        .succeeds();
    Picture::read(&scratch.path("out.png"))
}

#[test]
fn the_demo_passes_with_each_role_in_a_process() {
    let output = run(&Scratch::new(), &[]).succeeds();
    assert_eq!(output.matches('✓').count(), 8, "{output}");
    for role in ["net", "vault", "storage", "font", "gpu", "renderer"] {
        let line = output.lines().find(|line| line.contains(&format!("── {role}"))).unwrap();
        assert!(line.contains("process"), "{line}");
    }
}

#[test]
fn no_page_is_rendered_without_a_sandbox_unless_that_is_accepted() {
    let scratch = Scratch::new();
    scratch.write("page.html", page(""));
    let ran = scratch.try_render("page.html", &[]);
    assert_eq!(scratch.path("out.png").exists(), !lacks_sandbox(), "{}", ran.stderr());
    if lacks_sandbox() {
        ran.fails_with(1, "pass --accept-unproved");
        scratch.run(&[]).fails_with(1, "pass --accept-unproved");
        run(&scratch, &["--strict"]).fails_with(1, "cannot lock down");
    }
}

#[test]
fn a_local_page_loads_what_is_beneath_it_and_nothing_above() {
    let scratch = Scratch::new();
    scratch.write("green.css", GREEN_CSS);
    scratch.write("page.html", page(SHEET));
    assert_eq!(render(&scratch, "page.html", &["--fail"]).of_box(), GREEN);
    for up in ["../", "..%2F", "..%5C"] {
        scratch.write("inner/page.html", page(&SHEET.replace("green", &format!("{up}green"))));
        assert_eq!(render(&scratch, "inner/page.html", &[]).of_box(), RED, "{up}");
    }
}

#[test]
fn a_web_page_has_its_script_its_image_and_its_text_and_can_be_printed() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    let svg =
        "<svg xmlns='http://www.w3.org/2000/svg'><rect width='99' height='99' fill='red'/></svg>";
    site.at("/red.svg", Reply::new(200, "Content-Type: image/svg+xml", svg));
    let script = "<script>document.querySelector('div').style.background = 'green'</script>";
    let url = site.at("/", Reply::html(page("") + "<img src=red.svg>Text" + script));
    let picture = render(&scratch, &url, &[ALLOW, "--fail"]);
    assert_eq!([picture.of_box(), picture.at(50, 150)], [GREEN, RED]);

    run(&scratch, &["render", &url, "-o", "out.pdf", ALLOW, "--fail"]).succeeds();
    assert!(fs::read(scratch.path("out.pdf")).unwrap().starts_with(b"%PDF-"));
    run(&scratch, &["render", &url, "-o", "out.png"]).fails_with(1, "is a private address");
}

#[test]
fn a_large_file_is_uploaded_and_a_large_body_is_fetched_whole() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    let bytes: Vec<_> = (0..=256).map(|byte| byte as u8).cycle().take(3 << 20).collect();
    scratch.write("sent", &bytes);
    let url = site.at("/", Reply::text(&bytes));
    run(&scratch, &["fetch", &url, "--data-binary", "@sent", ALLOW]).prints(&bytes);
    assert!(site.take("/").body == bytes);
}

#[test]
fn a_profile_keeps_cookies_and_storage_for_the_next_run() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    let script = format!(
        "<script>if (localStorage.seen && document.cookie) \
           document.head.insertAdjacentHTML('beforeend', '<style>{GREEN_CSS}</style>');\
         localStorage.seen = 1; document.cookie = 'a=b; max-age=999'</script>"
    );
    let url = site.at("/", Reply::html(page(&script)));
    let visit = |_| render(&scratch, &url, &[ALLOW, "--profile=profile"]).of_box();
    assert_eq!([1, 2].map(visit), [RED, GREEN]);
}

#[test]
fn an_output_replaces_an_old_file_whole_and_never_an_input() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    let old = "old, and longer";
    scratch.write("out", old);
    let cut = site.at("/cut", Reply::text("new").cut_short());
    run(&scratch, &["fetch", &cut, "-o", "out", ALLOW]).fails_with(1, "bulkhead: ");
    assert_eq!(fs::read_to_string(scratch.path("out")).unwrap(), old);
    run(&scratch, &["fetch", &site.at("/", Reply::text("new")), "-o", "out", ALLOW]).succeeds();
    run(&scratch, &["render", "out", "-o", "./out"]).fails_with(1, "it is also an input");
    let mut piped = scratch.command(&["render", "-", "-o", "out"]);
    piped.stdin(fs::File::open(scratch.path("out")).unwrap());
    Ran(piped.output().unwrap()).fails_with(1, "it is also an input");
    assert_eq!(fs::read_to_string(scratch.path("out")).unwrap(), "new");
}

#[test]
fn a_job_writes_a_file_of_just_the_name_that_it_gives() {
    let scratch = Scratch::new();
    for name in ["NUL", "a.png."] {
        scratch.write("jobs", format!(r#"{{"html": "<p>", "output": "{name}"}}"#));
        let ran = run(&scratch, &["render", "--list", "jobs", "-o", "out"]);
        if cfg!(windows) {
            ran.fails_with(1, "another meaning");
        } else {
            ran.succeeds();
            assert!(scratch.path("out").join(name).is_file());
        }
    }
}

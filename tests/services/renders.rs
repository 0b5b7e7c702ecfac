//! The one-shot call.

use engine::{Engine, Error, LoadError, PageOptions, Progress, Report, Size, Source};

use crate::support::*;

fn roles(engine: &Engine) -> Vec<&'static str> {
    engine.processes().iter().filter(|it| it.tab.is_none()).map(|it| it.role).collect()
}

#[test]
fn a_render_gives_the_picture_the_final_url_the_status_the_title_and_the_meta_tags() {
    let server = Server::start();
    let head =
        "<title> A\n title </title><meta property=og:image content=a.png><meta name=x content=y>";
    let end = server.page("/end", "lime", head);
    let rendered =
        engine().render(server.serve("/", Reply::redirect(&end)), small()).wait().unwrap();
    assert_eq!((colour(&rendered.picture), rendered.page.progress), (LIME, Progress::Settled));
    assert_eq!(
        (&rendered.location.url, rendered.location.status),
        (&*end, Some(http::StatusCode::OK))
    );
    assert_eq!(rendered.page.title.as_raw(), "A title");
    let meta =
        [("og:image", "a.png"), ("x", "y")].map(|(name, content)| (name.into(), content.into()));
    assert_eq!(rendered.page.meta, meta);
}

#[test]
fn html_of_any_length_renders_and_may_load_from_the_web_but_no_file() {
    let (engine, server) = (engine(), Server::start());
    let file = tempfile::NamedTempFile::with_suffix(".css").unwrap();
    std::fs::write(&file, "body{background:blue}").unwrap();
    let sheet =
        server.serve("/a.css", Reply::ok("body{background:lime}").with("content-type", "text/css"));
    let links = format!(
        "<link rel=stylesheet href={sheet}><link rel=stylesheet href=file://{}>",
        file.path().display()
    );
    for padding in [0, 1 << 20] {
        let page = html("red", &format!("<!--{}-->{links}", " ".repeat(padding)));
        assert_eq!(
            colour(&engine.render(Source::html(page), small()).wait().unwrap().picture),
            LIME
        );
    }
}

#[test]
fn a_render_can_be_awaited_and_causes_no_event() {
    let Browser { engine, events, .. } = Browser::start();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let render = runtime.spawn(engine.render(Source::html(html("lime", "")), small()));
    assert_eq!(colour(&runtime.block_on(render).unwrap().unwrap().picture), LIME);
    drop(engine);
    assert!(matches!(Vec::from_iter(events)[..], [engine::Event::ShutDown]));
}

#[test]
fn renders_share_cookies_only_when_they_are_given_a_zone() {
    let (engine, server) = (engine(), Server::start());
    let url = server.serve("/", Reply::ok(html("red", "")).with("set-cookie", "seen=1"));
    for (options, expected) in [(small(), None), (small().zone(zone("kept")), Some("seen=1"))] {
        (0..2).for_each(|_| drop(engine.render(url.clone(), options.clone()).wait().unwrap()));
        assert_eq!(server.last().header("cookie"), expected);
    }
}

#[test]
fn a_render_waits_at_the_cap_and_dropping_another_makes_room() {
    let (engine, server) = (engine_with(|config| config.bounds.renderers = 1), Server::start());
    let first = engine.render(server.page("/", "red", "<img src=never.png>"), small());
    let held = server.next();
    let second = engine.render(server.page("/second", "lime", ""), small());
    let renderers = engine.processes().into_iter().filter(|it| it.role == "renderer");
    assert_eq!((renderers.count(), server.seen().len()), (1, 2));
    drop(first);
    server.await_close(held.seen.connection);
    assert_eq!(colour(&second.wait().unwrap().picture), LIME);
}

#[test]
fn a_full_page_is_taller_than_one_tile() {
    let page =
        html("red", "<div style=height:4990px></div><div style=height:10px;background:lime></div>");
    let rendered = engine().render(Source::html(page), small().full_page(true)).wait().unwrap();
    assert_eq!(
        (rendered.picture.size(), colour(&rendered.picture)),
        (Size::new(200, 5000).unwrap(), LIME)
    );
    assert_eq!(rendered.picture.rgba()[4989 * 800..][..3], RED);
}

#[test]
fn the_download_budget_refuses_a_subresource_and_fails_a_document() {
    let (engine, server) = (engine_with(|config| config.bounds.download = 10_000), Server::start());
    let padding = " ".repeat(10_000);
    server.serve(
        "/a.css",
        Reply::ok(format!("{padding}body{{background:red}}")).with("content-type", "text/css"),
    );
    let rendered = engine
        .render(server.page("/", "lime", "<link rel=stylesheet href=a.css>"), small())
        .wait()
        .unwrap();
    assert_eq!(colour(&rendered.picture), LIME);
    assert!(matches!(rendered.reports[..], [Report::LoadFailed(_, LoadError::OverBudget)]));
    assert_says(
        engine.render(server.page("/", "lime", &padding), small()).wait().unwrap_err(),
        "budget",
    );
}

#[test]
fn a_load_that_is_past_a_limit_of_the_renderer_is_reported_as_that() {
    let (engine, directory) =
        (engine_with(|config| config.bounds.download = 1 << 30), tempfile::tempdir().unwrap());
    let [page, large] = ["page.html", "large.css"].map(|name| directory.path().join(name));
    std::fs::File::create(large).unwrap().set_len((128 << 20) + 1).unwrap();
    let iframe = "<iframe srcdoc=''></iframe>";
    let cases = [
        ("<link rel=stylesheet href=large.css>".to_owned(), LoadError::TooLarge),
        (iframe.repeat(65), LoadError::TooManyIframes),
        ("<div>".repeat(1000) + iframe, LoadError::TooDeep),
    ];
    for (body, expected) in cases {
        std::fs::write(&page, html("lime", &body)).unwrap();
        let reports = engine.render(Source::File(page.clone()), small()).wait().unwrap().reports;
        let failures = reports.iter().filter_map(|report| match report {
            Report::LoadFailed(_, error) => Some(*error),
            _ => None,
        });
        assert_eq!(Vec::from_iter(failures), [expected], "{reports:?}");
    }
}

#[test]
fn a_bad_selector_is_named() {
    let engine = engine();
    for options in [small().selector("p["), small().wait_for("p[")] {
        let error = engine.render(Source::html(""), options).wait().unwrap_err();
        assert!(matches!(&error, Error::Selector(text) if text.as_raw() == "p["), "{error:?}");
    }
}

#[test]
fn too_much_css_or_too_long_a_selector_is_refused_as_that() {
    let (engine, half) = (engine(), " ".repeat(8 << 20));
    let render = |options| engine.render(Source::html(html("red", "")), options).wait();
    let most = small().css(&half).css(&half[100..]).css("body{background:lime}");
    assert_eq!(colour(&render(most.clone()).unwrap().picture), LIME);
    for options in [most.clone().css(&half), most.clone().selector(&half), most.wait_for(&half)] {
        assert!(matches!(render(options), Err(Error::OptionsTooLarge)));
    }
}

#[test]
fn a_service_starts_only_when_it_is_first_needed() {
    let (engine, server) = (engine(), Server::start());
    assert!(roles(&engine).is_empty());
    engine.render(Source::html(html("red", "")), PageOptions::default()).wait().unwrap();
    assert!(roles(&engine).iter().all(|role| ["font", "gpu", "zygote"].contains(role)));
    engine.render(server.page("/", "red", ""), small()).wait().unwrap();
    assert!(roles(&engine).contains(&"net") && !roles(&engine).contains(&"storage"));
}

#[test]
fn a_render_tells_of_a_navigation_that_failed() {
    let page = html("lime", "<meta http-equiv=refresh content='0;url=http://127.0.0.9/'>");
    let rendered = engine().render(Source::html(page), small()).wait().unwrap();
    assert_eq!(colour(&rendered.picture), LIME);
    assert_eq!(
        rendered.reports[0].to_string(),
        "the page did not go on to http://127.0.0.9/: 127.0.0.9 is a private address"
    );
}

#[test]
fn threads_render_a_picture_too_large_for_a_message() {
    let engine = engine_with(|config| config.spawner = ipc_core::process::Spawner::unsandboxed());
    let options = small().size(Size::new(2100, 2100).unwrap());
    let rendered = engine.render(Source::html(html("lime", "")), options).wait().unwrap();
    assert_eq!(colour(&rendered.picture), LIME);
}

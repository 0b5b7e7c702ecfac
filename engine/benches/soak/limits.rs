//! Input past each default limit, which must be refused quickly and by name.

use std::time::{Duration, Instant};

use engine::{Source, WebUrl};

use crate::Verdicts;
use crate::support::*;

const QUICK: Duration = Duration::from_secs(2);

pub(crate) fn run(verdicts: &mut Verdicts) {
    let (mut browser, server) = (Browser::start(), Server::start());
    let engine = browser.engine.clone();
    let mut check = |input: &str, limit: &str, attempt: &mut dyn FnMut() -> String| {
        let started = Instant::now();
        let (said, time) = (attempt(), started.elapsed());
        let is_met = said.contains(limit) && time < QUICK;
        verdicts.record(is_met, format_args!("{input}, in {time:.0?}: {said}"));
    };
    let complaint = |url: WebUrl| match engine.render(url, small()).wait() {
        Ok(rendered) => rendered.reports.first().map(ToString::to_string).unwrap_or_default(),
        Err(error) => error.to_string(),
    };
    let script = |code| server.page("/script", "red", &format!("<script>{code}</script>"));

    let large =
        server.serve("/large", Reply::ok(vec![b' '; 129 << 20]).with("content-type", "text/html"));
    check("a document of 129 MiB", "134217728 bytes", &mut || complaint(large.clone()));
    let circle = server.serve("/circle", Reply::redirect(&server.url("/circle")));
    check("endless redirects", "20", &mut || complaint(circle.clone()));
    // A bitmap's header, for 60,000 pixels each way at 24 bits.
    let header = [0, 0, 54, 40, 60_000, 60_000, 24 << 16 | 1, 0, 0, 0, 0, 0, 0];
    let bitmap = [b"BM", header.map(u32::to_le_bytes).as_flattened()].concat();
    server.serve("/image", Reply::ok(bitmap));
    check("an image of 3.6 gigapixels", "pixels", &mut || {
        complaint(server.page("/", "red", "<img src=image>"))
    });
    check("a value of 6 MiB", "5242880 bytes", &mut || {
        complaint(script("localStorage.setItem('a', 'x'.repeat(6 << 20))"))
    });
    check("12 MiB for one origin", "10485760 bytes", &mut || {
        complaint(script("for (const key of 'abc') localStorage.setItem(key, 'x'.repeat(4 << 20))"))
    });
    check("a cookie of 5,000 bytes", "4096", &mut || {
        let refusal = engine.set_cookie(&zone("a"), &server.url("/"), format!("a={:05000}", 0));
        refusal.err().map(|error| error.to_string()).unwrap_or_default()
    });
    let _tabs = Vec::from_iter((0..128).map(|_| engine.open_tab(small())));
    check("a 129th tab", "128 renderers", &mut || {
        let tab = engine.open_tab(small());
        tab.navigate(Source::html(""));
        browser.failure(&tab).to_string()
    });
}

//! Time and memory at the usual size of each kind of work, and at ten times that.

use std::path::Path;
use std::time::{Duration, Instant};

use engine::{Progress, Tab, WebUrl, Zone};

use crate::Verdicts;
use crate::endurance::IMAGE;
use crate::support::*;

/// How much more ten times the work may cost. The rest is for noise and for the CPU's caches.
const MAX_RATIO: f64 = 13.0;

/// Runs of each size, of which the quickest counts.
const RUNS: usize = 3;

const PARAGRAPH: &str = "<p class=note>Some <b>bold</b> and <i>slanted</i> words, enough of them \
    to wrap in a narrow window, with <code>code</code> and <span>a span</span> among them.</p>";

/// Gives the pages to show at once, and may first fill the profile.
type Work = fn(&Server, &Path, usize) -> Vec<WebUrl>;

pub(crate) fn run(verdicts: &mut Verdicts) {
    let works: [(&str, usize, Work); 5] = [
        ("paragraphs", 1000, |server, _, count| {
            vec![server.page("/", "lime", &PARAGRAPH.repeat(count))]
        }),
        ("images", 50, |server, _, count| {
            server.serve("/image", Reply::ok(IMAGE).with("content-type", "image/svg+xml"));
            let images = (0..count).map(|number| format!("<img src=image?{number}>"));
            vec![server.page("/", "lime", &(String::from_iter(images) + "<p>end"))]
        }),
        ("tabs", 10, |server, _, count| vec![server.page("/", "lime", PARAGRAPH); count]),
        ("items written", 2000, |server, _, count| vec![writer(server, count)]),
        ("items opened", 2000, |server, profile, count| {
            let page = small().zone(Zone::default());
            browser_on(profile).engine.render(writer(server, count), page).wait().unwrap();
            vec![script(server, &format!("if (localStorage.length != {count}) throw 'lost'"))]
        }),
    ];
    for (name, usual, work) in works {
        let [(time, memory), (long, large)] =
            [usual, 10 * usual].map(|count| (0..RUNS).map(|_| cost(work, count)).min().unwrap());
        let ratios = [long.div_duration_f64(time), large as f64 / memory as f64];
        verdicts.record(
            ratios.iter().all(|&ratio| ratio <= MAX_RATIO),
            format_args!(
                "{usual} to {} {name}: {} to {} ms ({:.1}x), {} to {} MiB ({:.1}x)",
                10 * usual,
                time.as_millis(),
                long.as_millis(),
                ratios[0],
                memory >> 10,
                large >> 10,
                ratios[1]
            ),
        );
    }
}

/// The page is lime if the script ends.
fn script(server: &Server, code: &str) -> WebUrl {
    let lime = "document.body.style.background = 'lime'";
    server.page("/", "red", &format!("<body><script>(async () => {{ {code}; {lime} }})()</script>"))
}

/// It waits for a fetch now and then, since one turn of a script has a time limit.
fn writer(server: &Server, count: usize) -> WebUrl {
    server.serve("/pause", Reply::ok(""));
    let write = "localStorage.setItem(i, 'x'.repeat(200)); if (i % 200 == 0) await fetch('pause')";
    script(server, &format!("for (let i = 0; i < {count}; i++) {{ {write} }}"))
}

fn browser_on(profile: &Path) -> Browser {
    Browser::with(|config| config.profile = Some(profile.to_owned()))
}

/// The time until every page has settled, and the KiB that the children have gained by then.
fn cost(work: Work, count: usize) -> (Duration, u64) {
    let (server, profile) = (Server::start(), tempfile::tempdir().unwrap());
    let pages = work(&server, profile.path(), count);
    let mut browser = browser_on(profile.path());
    let _warm = browser.open(server.page("/warm", "lime", PARAGRAPH));
    let memory =
        || children(std::process::id()).into_iter().map(|id| Footprint::of(id).memory).sum();
    let (before, started): (u64, _) = (memory(), Instant::now());
    let open = |url| {
        let tab = browser.engine.open_tab(small().zone(Zone::default()));
        tab.navigate(url);
        tab
    };
    let tabs: Vec<Tab> = pages.into_iter().map(open).collect();
    for tab in &tabs {
        let (_, frame) = browser.arrival(tab);
        assert_eq!((frame.page.progress, colour(&frame.picture)), (Progress::Settled, LIME));
    }
    (started.elapsed(), u64::saturating_sub(memory(), before))
}

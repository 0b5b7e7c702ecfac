//! A site whose page counts upwards in storage and in a cookie, and tells its server of each count
//! that has been acknowledged.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use engine::{PageOptions, WebUrl, Zone};

use crate::support::*;

/// Each count also has an image decoded, so that every role is at work.
const COUNT: &str = "<body><img id=image>text<script>
    let count = Number(localStorage.getItem('count'));
    const last = count + Number(location.search.slice(1));
    function next() {
        count += 1;
        let stored = 0;
        try { localStorage.setItem('count', count); stored = count } catch {}
        document.cookie = `count=${count}; Max-Age=3600`;
        image.setAttribute('src', `image?${count}`);
        fetch('tell', { headers: { 'x-stored': stored } }).catch(() => {})
            .then(() => count < last && next());
    }
    const image = document.getElementById('image');
    next();
</script>";

const READ: &str = "<script>
    fetch('tell', { headers: { 'x-stored': Number(localStorage.getItem('count')) } })
</script>";

const IMAGE: &str = "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub stored: u32,
    pub cookie: u32,
}

pub(crate) struct Ledger {
    pub server: Server,
    acknowledged: Counts,
}

/// The zone that the command uses too.
pub(crate) fn kept() -> PageOptions {
    small().zone(Zone::default())
}

pub(crate) fn browser_on(profile: &Path) -> Browser {
    Browser::with(|config| config.profile = Some(profile.to_owned()))
}

impl Ledger {
    pub(crate) fn new() -> Self {
        let server = Server::start();
        server.page("/count", "lime", COUNT);
        server.page("/read", "lime", READ);
        server.serve("/tell", Reply::ok(""));
        server.serve("/image", Reply::ok(IMAGE).with("content-type", "image/svg+xml"));
        Self { server, acknowledged: Counts::default() }
    }

    /// The page that counts this many steps on.
    pub(crate) fn counter(&self, steps: u32) -> WebUrl {
        self.server.url(&format!("/count?{steps}"))
    }

    /// The command that renders that page to `out.png` beside the profile, after `prelude`.
    pub(crate) fn command(&self, prelude: &str, profile: &Path, steps: u32) -> Command {
        let (mut command, directory) = (Command::new("sh"), profile.parent().unwrap());
        command.args([
            "-c",
            &format!("{prelude}\nexec \"$@\""),
            "sh",
            env!("CARGO_BIN_EXE_bulkhead"),
        ]);
        command.args(["render", self.counter(steps).as_str(), "-o", "out.png", "--size=99x99"]);
        command.args(["--allow-private=127.0.0.1/32", "--profile"]).arg(profile);
        command.current_dir(directory).env("TMPDIR", directory).stdin(Stdio::null());
        command
    }

    /// The highest counts that the server has been told since it was last asked, and how often.
    fn listen(&mut self) -> (Counts, usize) {
        let (mut told, mut times) = (Counts::default(), 0);
        for seen in self.server.take_seen().iter().filter(|seen| seen.path == "/tell") {
            let number = |text: Option<&str>| text.map_or(0, |text| text.parse().unwrap());
            told.stored = told.stored.max(number(seen.header("x-stored")));
            let cookie = seen.header("cookie").and_then(|it| it.strip_prefix("count="));
            told.cookie = told.cookie.max(number(cookie));
            times += 1;
        }
        self.acknowledged.stored = self.acknowledged.stored.max(told.stored);
        self.acknowledged.cookie = self.acknowledged.cookie.max(told.cookie);
        (told, times)
    }

    #[track_caller]
    pub(crate) fn await_steps(&mut self, steps: usize) {
        let mut heard = 0;
        self.listen();
        eventually("the page has counted on", || {
            heard += self.listen().1;
            (heard >= steps).then_some(())
        });
    }

    /// A new page finds all that was ever acknowledged.
    #[track_caller]
    pub(crate) fn assert_kept(&mut self, browser: &Browser) {
        self.listen();
        let acknowledged = self.acknowledged;
        let rendered = browser.engine.render(self.server.url("/read"), kept()).wait().unwrap();
        let (found, _) = self.listen();
        assert!(acknowledged.stored > 0 && acknowledged.cookie > 0, "it never counted");
        assert!(
            found.stored >= acknowledged.stored && found.cookie >= acknowledged.cookie,
            "{acknowledged:?} became {found:?}: {:?}",
            rendered.reports
        );
    }

    /// The same after a new start, and the profile holds nothing else.
    #[track_caller]
    pub(crate) fn assert_kept_in(&mut self, profile: &Path) {
        self.assert_kept(&browser_on(profile));
        assert_eq!(names_in(profile), FILES);
    }
}

pub(crate) const FILES: [&str; 2] = ["cookies.redb", "storage.redb"];

pub(crate) fn names_in(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names = Vec::from_iter(entries.map(|it| it.unwrap().file_name().display().to_string()));
    names.sort();
    names
}

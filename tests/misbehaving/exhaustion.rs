//! An embedder that has used up its own descriptors, which are the broker's too.

use engine::{Event, Progress, Source};
use nix::sys::resource::Resource::RLIMIT_NOFILE;
use nix::sys::resource::{getrlimit, setrlimit};

use crate::rogue::*;
use crate::stage::Stage;
use crate::support::*;

#[test]
fn a_broker_without_descriptors_fails_the_new_page_alone() {
    let mut stage = Stage::set();
    let (soft, hard) = getrlimit(RLIMIT_NOFILE).unwrap();
    let in_use = Footprint::of(std::process::id()).descriptors as u64;
    let enough = (in_use..in_use + 100).find(|&limit| {
        setrlimit(RLIMIT_NOFILE, limit, hard).unwrap();
        let tab = stage.visit(Source::html(html("lime", "text")));
        let is_shown = stage.browser.find(&tab, |event| match event {
            Event::FrameReady { frame, .. } if frame.page.progress == Progress::Settled => Ok(true),
            Event::PageFailed { .. } | Event::TabCrashed { .. } => Ok(false),
            other => Err(other.into()),
        });
        setrlimit(RLIMIT_NOFILE, soft, hard).unwrap();
        stage.assert_the_bystander_paints();
        is_shown
    });
    assert!(enough.is_some_and(|limit| limit > in_use));
    stage.assert_unharmed();
}

/// Leaves this process no new descriptor. It ends on a panic too, or the engine could not shut down.
struct Shortage(u64, u64);

impl Shortage {
    fn begin() -> Self {
        let (soft, hard) = getrlimit(RLIMIT_NOFILE).unwrap();
        // Not zero, since `poll` takes no more descriptors than this. The standard streams fill it.
        setrlimit(RLIMIT_NOFILE, 3, hard).unwrap();
        Self(soft, hard)
    }
}

impl Drop for Shortage {
    fn drop(&mut self) {
        setrlimit(RLIMIT_NOFILE, self.0, self.1).unwrap();
    }
}

pub(crate) fn ask_for_a_link_later(rogue: &Rogue) {
    answer(rogue.load(&open(rogue.grants.loader()), "/held")).unwrap();
    let _link = rogue.grants.fonts();
    freeze();
}

#[test]
fn a_broker_without_descriptors_fails_the_page_that_asks_for_a_link() {
    let mut stage = Stage::set();
    let tab = stage.begin("ask-later");
    let held = stage.server.next();
    let shortage = Shortage::begin();
    held.answer(Reply::ok("").with("connection", "close"));
    let error = stage.browser.failure(&tab);
    drop(shortage);
    assert_says(error, "open files");
    stage.assert_the_bystander_paints();
    drop(tab);
    stage.assert_unharmed();
}

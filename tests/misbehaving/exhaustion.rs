//! An embedder that has used up its own descriptors, which are the broker's too.

use engine::{Event, Progress, Source};
use nix::sys::resource::Resource::RLIMIT_NOFILE;
use nix::sys::resource::{getrlimit, setrlimit};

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

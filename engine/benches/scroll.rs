//! Scrolls a long page of text in a tab, each step as soon as the last one's frame has come.

use std::error::Error;
use std::time::Instant;

use engine::{Config, Event, Events, Frame, PageOptions, Point, Progress, Source};

const FRAMES: i32 = 2000;

/// Pixels in each step: a fast scroll, of 2,400 a second at 60 frames.
const STEP: i32 = 40;

fn main() -> Result<(), Box<dyn Error>> {
    engine::dispatch();
    let mut config = Config::default();
    if !cfg!(feature = "multi-process") {
        config.spawner = ipc_core::process::Spawner::unsandboxed();
    }
    let (engine, mut events) = engine::start(config)?;
    let tab = engine.open_tab(PageOptions::default());
    let paragraph =
        format!("<p>{}", "A bulkhead keeps one leak from sinking the ship. ".repeat(20));
    tab.navigate(Source::html(paragraph.repeat(1500)));
    frame(&mut events, |frame| frame.page.progress == Progress::Settled)?;

    let mut times = Vec::new();
    for step in 1..=FRAMES {
        let started = Instant::now();
        tab.scroll(Point { x: 0, y: STEP });
        frame(&mut events, |frame| frame.page.scroll.y > (step - 1) * STEP)?;
        times.push(started.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    let (median, p99) = (times[times.len() / 2], times[times.len() * 99 / 100]);
    let rate = f64::from(FRAMES) * 1e3 / times.iter().sum::<f64>();
    println!(
        "{rate:.0} frames a second; a frame takes {median:.2} ms at the median, and {p99:.2} ms at p99"
    );
    Ok(())
}

fn frame(events: &mut Events, is_wanted: impl Fn(&Frame) -> bool) -> Result<(), Box<dyn Error>> {
    for event in events {
        match event {
            Event::FrameReady { frame, .. } if is_wanted(&frame) => return Ok(()),
            Event::PageFailed { error, .. } | Event::TabCrashed { error, .. } => {
                return Err(error.into());
            }
            _ => {}
        }
    }
    Err("the engine has shut down".into())
}

//! Opens a page in a tab, scrolls down once it has settled, and saves what that shows.

use engine::{Config, Event, PageOptions, Point, Progress, Source};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    engine::dispatch();
    let path = std::env::args_os().nth(1).ok_or("usage: embed PICTURE.png")?;

    let mut config = Config::default();
    if !cfg!(feature = "multi-process") {
        config.spawner = ipc_core::process::Spawner::unsandboxed();
    }
    let (engine, events) = engine::start(config)?;
    let tab = engine.open_tab(PageOptions::default());
    tab.navigate(Source::html(
        "<title>Stripes</title><body style='height: 3000px;
        background: repeating-linear-gradient(teal 0 100px, gold 100px 200px)'>",
    ));

    for event in events {
        match event {
            Event::FrameReady { frame, .. } if frame.page.scroll.y > 0 => {
                std::fs::write(&path, frame.picture.to_png())?;
                println!("saved \"{}\" from {} pixels down", frame.page.title, frame.page.scroll.y);
                engine.shut_down();
            }
            Event::FrameReady { frame, .. } if frame.page.progress == Progress::Settled => {
                tab.scroll(Point { x: 0, y: 500 });
            }
            Event::NavigationFailed { error, .. } | Event::TabCrashed { error, .. } => Err(error)?,
            other => println!("{other:?}"),
        }
    }
    Ok(())
}

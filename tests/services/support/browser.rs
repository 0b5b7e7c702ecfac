//! An embedder: an engine, and a reader that sorts its events by tab.

use engine::{
    Config, Engine, Error, Event, Events, Frame, Location, PageOptions, Picture, Process, Progress,
    Size, Source, Tab, TabId, WebUrl,
};

use super::{GUARD, Reply, Server, start_with};

pub(crate) const RED: [u8; 3] = [255, 0, 0];
pub(crate) const LIME: [u8; 3] = [0, 255, 0];
pub(crate) const BLUE: [u8; 3] = [0, 0, 255];

pub(crate) fn small() -> PageOptions {
    PageOptions::default().size(Size::new(200, 100).unwrap()).timeout(2 * GUARD)
}

/// A page of one colour. A link or a button in `body` covers all of the viewport.
pub(crate) fn html(colour: &str, body: &str) -> String {
    let cover = "position:absolute;left:0;top:0;width:200px;height:100px;opacity:0";
    format!(
        "<!doctype html><style>body{{margin:0;background:{colour}}}a,button{{{cover}}}</style>{body}"
    )
}

impl Server {
    pub(crate) fn page(&self, path: &str, colour: &str, body: &str) -> WebUrl {
        self.serve(path, Reply::ok(html(colour, body)).with("content-type", "text/html"))
    }
}

/// The colour at the bottom right.
pub(crate) fn colour(picture: &Picture) -> [u8; 3] {
    let [red, green, blue, _] = *picture.rgba().last_chunk().unwrap();
    [red, green, blue]
}

pub(crate) struct Browser {
    pub engine: Engine,
    pub events: Events,
    /// Those that came while the test waited for another tab's.
    unread: Vec<Event>,
}

impl Browser {
    pub(crate) fn start() -> Self {
        Self::with(|_| {})
    }

    pub(crate) fn with(edit: impl FnOnce(&mut Config)) -> Self {
        let (engine, events) = start_with(edit);
        Self { engine, events, unread: Vec::new() }
    }

    /// A tab that has settled at `source`.
    #[track_caller]
    pub(crate) fn open(&mut self, source: impl Into<Source>) -> Tab {
        let tab = self.engine.open_tab(small());
        tab.navigate(source);
        self.arrival(&tab);
        tab
    }

    /// The next event of `tab`, or of no tab.
    #[track_caller]
    pub(crate) fn next(&mut self, tab: Option<TabId>) -> Event {
        loop {
            match self.unread.iter().position(|event| event.tab() == tab) {
                Some(index) => return self.unread.remove(index),
                None => self.unread.push(self.events.next_timeout(GUARD).expect("an event")),
            }
        }
    }

    /// The first event that `pick` accepts. It may pass over frames and reports, but no failure.
    #[track_caller]
    pub(crate) fn find<T>(
        &mut self,
        tab: &Tab,
        pick: impl Fn(Event) -> Result<T, Box<Event>>,
    ) -> T {
        loop {
            match pick(self.next(Some(tab.id()))).map_err(|event| *event) {
                Ok(found) => return found,
                Err(
                    Event::TabOpened { .. } | Event::FrameReady { .. } | Event::Reported { .. },
                ) => {}
                Err(other) => panic!("unexpected: {other:?}"),
            }
        }
    }

    #[track_caller]
    pub(crate) fn commit(&mut self, tab: &Tab) -> Location {
        self.find(tab, |event| match event {
            Event::NavigationCommitted { location, .. } => Ok(location),
            other => Err(other.into()),
        })
    }

    #[track_caller]
    pub(crate) fn frame(&mut self, tab: &Tab, is_wanted: impl Fn(&Frame) -> bool) -> Frame {
        self.find(tab, |event| match event {
            Event::FrameReady { frame, .. } if is_wanted(&frame) => Ok(frame),
            other => Err(other.into()),
        })
    }

    /// The next commit, and the frame in which it settles.
    #[track_caller]
    pub(crate) fn arrival(&mut self, tab: &Tab) -> (Location, Frame) {
        (self.commit(tab), self.frame(tab, |frame| frame.page.progress == Progress::Settled))
    }

    #[track_caller]
    pub(crate) fn failure(&mut self, tab: &Tab) -> Error {
        self.find(tab, |event| match event {
            Event::NavigationFailed { error, .. }
            | Event::TabRefused { error, .. }
            | Event::PageFailed { error, .. } => Ok(error),
            other => Err(other.into()),
        })
    }

    #[track_caller]
    pub(crate) fn crash(&mut self, tab: &Tab) -> Error {
        self.find(tab, |event| match event {
            Event::TabCrashed { error, .. } => Ok(error),
            other => Err(other.into()),
        })
    }

    /// Shows that the tab still paints, by giving it another height.
    #[track_caller]
    pub(crate) fn repaint(&mut self, tab: &Tab, height: u32) -> [u8; 3] {
        let size = Size::new(200, height).unwrap();
        tab.resize(size);
        colour(
            &self
                .frame(tab, |it| it.picture.size() == size && colour(&it.picture) != [255; 3])
                .picture,
        )
    }

    #[track_caller]
    pub(crate) fn renderer(&self, tab: &Tab) -> Process {
        let is_it = |it: &Process| it.tab == Some(tab.id()) && it.role == "renderer";
        self.engine.processes().into_iter().find(is_it).unwrap()
    }
}

//! The broker's part.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use contracts::rendering::broker::{Any, InAny};
use contracts::{
    Body, ContentType, Document, Framing, Input, Navigation, PageState, Point, Progress, Refusal,
    Report, Size, granting,
};
use ipc_core::Reply;
use ipc_core::process::{Child, Spawner};

use crate::services::{Route, Services};

pub(crate) const GREEN: [u8; 3] = [0, 128, 0];
pub(crate) const RED: [u8; 3] = [255, 0, 0];
pub(crate) const WHITE: [u8; 3] = [255; 3];

/// How long to wait before calling the renderer hung.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// Makes `#box` a red square of 50 pixels at the top left, which any other rule can recolour.
pub(crate) const BOX: &str = "<style>:where(body){margin:0}\
    :where(#box){width:50px;height:50px;background:red}</style><div id=box></div>";

pub(crate) struct Setup {
    pub(crate) document: Document,
    pub(crate) spawner: Spawner,
    pub(crate) services: Arc<Services>,
}

/// An HTML document at `http://home/`, in a viewport of 200x100.
pub(crate) fn page(html: impl AsRef<[u8]>) -> Setup {
    let document = Document {
        url: "http://home/".parse().unwrap(),
        content_type: ContentType::parse("text/html"),
        refresh: String::new(),
        body: Body::Inline(html.as_ref().into()),
        viewport: Size::new(200, 100).unwrap(),
        framing: Framing::Viewport,
        scroll: None,
        scripts: false,
        presentation: Default::default(),
        budget: 1 << 20,
    };
    Setup { document, spawner: Spawner::processes(), services: Arc::default() }
}

impl Setup {
    pub(crate) fn with(mut self, change: impl FnOnce(&mut Document)) -> Self {
        change(&mut self.document);
        self
    }

    pub(crate) fn live(self) -> Self {
        self.with(|document| document.framing = Framing::Live)
    }

    pub(crate) fn route(self, path: &str, route: Route) -> Self {
        self.services.state.lock().routes.insert(path.into(), route);
        self
    }

    pub(crate) fn serve(self, path: &str, kind: &'static str, bytes: impl AsRef<[u8]>) -> Self {
        self.route(path, Route::Bytes(kind, bytes.as_ref().into()))
    }

    pub(crate) fn open(self) -> Tab {
        let (child, link) = self.spawner.spawn(&renderer::ROLE).unwrap();
        let (theirs, ours) = ipc_core::link::<granting::Renderer>().unwrap();
        let services = Arc::clone(&self.services);
        thread::spawn(move || services.grant(ours.open().unwrap()));
        let link = link.load(self.document, theirs).unwrap().into();
        Tab { child, link, services: self.services, reports: Vec::new() }
    }

    pub(crate) fn settle(self) -> Tab {
        let mut tab = self.open();
        tab.settled();
        tab
    }
}

pub(crate) struct Tab {
    pub(crate) child: Child,
    pub(crate) link: Any,
    pub(crate) services: Arc<Services>,
    pub(crate) reports: Vec<Report>,
}

impl Tab {
    /// The next message that is neither a report nor about scripts.
    pub(crate) fn next(&mut self) -> InAny {
        loop {
            match self.link.recv_timeout(PATIENCE) {
                Ok(InAny::Report(report)) => self.reports.push(report),
                Ok(InAny::ScriptDeadline(_)) => {}
                Ok(message) => return message,
                Err(error) => {
                    panic!("{error}: {:?}", self.child.wait_timeout(Duration::from_secs(1)))
                }
            }
        }
    }

    pub(crate) fn painted(&mut self) -> PageState {
        match self.next() {
            InAny::Painted(state) => state,
            other => panic!("expected a frame, not {other:?}"),
        }
    }

    pub(crate) fn settled(&mut self) -> PageState {
        std::iter::repeat_with(|| self.painted())
            .find(|it| it.progress == Progress::Settled)
            .unwrap()
    }

    pub(crate) fn failure(&mut self) -> String {
        match self.next() {
            InAny::Failed(Refusal::Document(reason)) => reason.to_string(),
            other => panic!("expected a failure, not {other:?}"),
        }
    }

    /// Passes over frames.
    pub(crate) fn navigation(&mut self) -> (Navigation, Reply<()>) {
        loop {
            match self.next() {
                InAny::Navigate(navigation, reply) => return (navigation, reply),
                InAny::Painted(_) => {}
                other => panic!("expected a navigation, not {other:?}"),
            }
        }
    }

    pub(crate) fn ping(&self) {
        ipc_core::ping(&self.link).wait_timeout(PATIENCE).unwrap();
    }

    pub(crate) fn input(&self, input: Input) {
        self.link.input(input).wait_timeout(PATIENCE).unwrap();
    }

    pub(crate) fn click(&self, x: i32, y: i32) {
        self.input(Input::Click(Point { x, y }));
    }

    pub(crate) fn pixel(&self, x: i32, y: i32) -> [u8; 3] {
        self.services.pixel(x, y)
    }

    /// The whole of a 200x100 frame.
    pub(crate) fn picture(&self) -> Vec<[u8; 3]> {
        (0..200 * 100).map(|index| self.pixel(index % 200, index / 200)).collect()
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.services.state.lock().requests.clone()
    }

    pub(crate) fn reported(&self) -> Vec<String> {
        self.reports.iter().map(Report::to_string).collect()
    }
}

//! The event loop of one document's life.
//!
//! It takes in all that is ready before it does any work, so that changes share a layout and a
//! frame. It never waits for one peer alone.

use std::error::Error;
use std::task::Poll;
use std::time::{Duration, Instant};

use contracts::rendering::renderer::{InBlank, InShowing};
use contracts::{ContentType, Document, Framing, Input, Progress, Report, granting, rendering};
use ipc_core::TryError;
use ipc_core::process::Outcome;
use url::Url;

use crate::fonts::Fonts;
use crate::links::{Broker, CutShort, Decodes, Download, Hub, Key, Loads, Screen, Stores};
use crate::page::{Effect, Page, PictureId, Purpose, View, Waiting};

/// How long a change waits for the loads that are still out, to share a layout with them.
const LAYOUT_DELAY: Duration = Duration::from_millis(100);

/// Events to take in at one go, so that a flood of them cannot hold a frame back.
const BATCH: usize = 256;

/// What ends a session early. The broker is told, if it is still there.
type Fallible = Result<(), Box<dyn Error + Send + Sync>>;

pub(crate) fn run(broker: rendering::Renderer) -> Outcome {
    serve(broker.recv()?)
}

/// The role's function, from its first message on.
pub fn serve(InBlank::Load { document, grants, next: broker }: InBlank) -> Outcome {
    let broker = Broker::new(broker);
    // The session's `LinkSet` is dropped before `fail` is sent, so that message is written out
    // before the role ends.
    let outcome = Session::serve(broker.clone(), grants.open()?, document);
    outcome.or_else(|reason| broker.fail(reason))
}

/// A document that is on its way.
struct Arrival {
    url: Url,
    content_type: ContentType,
    refresh: String,
    download: Download,
    view: View,
}

struct Session {
    broker: Broker,
    hub: Hub,
    loads: Loads<Purpose>,
    decodes: Decodes<PictureId>,
    outlet: Outlet,
    framing: Framing,
    /// `None` once there is a page.
    arrival: Option<Arrival>,
    page: Option<Page>,
    navigations: Vec<ipc_core::Pending<()>>,
    /// When to stop waiting for loads, and lay out what has come.
    due: Option<Instant>,
    /// When scripts next have work.
    scripts_due: Option<Instant>,
    halt: Option<StopPhase>,
}

/// Where the page goes once it is laid out.
enum Outlet {
    Screen(Box<Screen>),
    Pdf { is_sent: bool },
}

impl Outlet {
    fn has_shown(&self) -> bool {
        match self {
            Self::Screen(screen) => screen.has_frame(),
            &Self::Pdf { is_sent } => is_sent,
        }
    }

    fn has_settled(&self) -> bool {
        match self {
            Self::Screen(screen) => screen.has_settled(),
            &Self::Pdf { is_sent } => is_sent,
        }
    }
}

/// What has come of the broker's `Stop`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StopPhase {
    /// Nothing is loaded until what had arrived is painted.
    Begun,
    /// What the user does from here on may load more.
    Over,
}

impl Session {
    fn serve(broker: Broker, grants: granting::Renderer, document: Document) -> Fallible {
        let Document {
            url,
            content_type,
            refresh,
            body,
            viewport,
            framing,
            scroll,
            scripts,
            presentation,
            budget,
        } = document;
        let mut hub = Hub::new(grants)?;
        broker.join(&mut hub.set)?;
        let outlet = match framing {
            Framing::Sheets => Outlet::Pdf { is_sent: false },
            _ => Outlet::Screen(Screen::new(&mut hub).into()),
        };
        let download = Download::open(body, Key::Document, &mut hub.set)?;
        let view = View { viewport, framing, scroll, scripts, presentation: *presentation };
        let mut session = Self {
            broker,
            hub,
            loads: Loads::new(budget),
            decodes: Decodes::default(),
            outlet,
            framing,
            arrival: Some(Arrival { url, content_type, refresh, download, view }),
            page: None,
            navigations: Vec::new(),
            due: None,
            scripts_due: None,
            halt: None,
        };
        loop {
            session.take_events()?;
            session.advance()?;
        }
    }

    fn take_events(&mut self) -> Fallible {
        let due = self.due.into_iter().chain(self.scripts_due).min();
        let mut timeout = due.map(|due| due.saturating_duration_since(Instant::now()));
        for _ in 0..BATCH {
            let key = match timeout.replace(Duration::ZERO) {
                Some(timeout) => self.hub.set.wait_timeout(timeout)?,
                None => Some(self.hub.set.wait()?),
            };
            let Some(key) = key else { break };
            self.handle(key)?;
            self.exchange();
        }
        Ok(())
    }

    fn handle(&mut self, key: Key) -> Fallible {
        match key {
            Key::Broker => match self.broker.next_order()? {
                Some(InShowing::Input(input, reply)) => {
                    reply.send(())?;
                    self.input(input);
                }
                Some(InShowing::Stop) => self.stop()?,
                None => {}
            },
            Key::Document => self.read_document()?,
            Key::Loader => self.loads.send_queued(&mut self.hub),
            Key::Load(id) => self.loads.advance(id, &mut self.hub),
            Key::Decode(id) => self.decodes.advance(id, &self.hub),
            Key::Navigation => {
                let answers = self.navigations.drain(..).map(|call| call.try_wait());
                let unanswered = answers.filter_map(|answer| match answer {
                    Err(TryError::Again(call, _)) => Some(call),
                    _ => None,
                });
                self.navigations = unanswered.collect();
            }
            Key::Compositor => {
                if let Outlet::Screen(screen) = &mut self.outlet
                    && let Some(state) = screen.advance(&mut self.hub)?
                {
                    self.broker.painted(state);
                }
            }
            // If this link closes, its pending calls fail under their own keys.
            Key::Grants => {}
        }
        Ok(())
    }

    fn input(&mut self, input: Input) {
        match (&mut self.page, &mut self.arrival, input) {
            (Some(page), _, input) => {
                page.input(input);
                self.due = Some(Instant::now());
            }
            (_, Some(arrival), Input::Resize(size)) => arrival.view.viewport = size,
            (_, Some(arrival), Input::Jump(url, place)) => {
                (arrival.url, arrival.view.scroll) = (url, Some(place));
            }
            _ => {}
        }
    }

    fn read_document(&mut self) -> Fallible {
        let Some(arrival) = &mut self.arrival else { return Ok(()) };
        match arrival.download.read(&mut self.loads.budget) {
            Poll::Ready(outcome) => self.open_page(outcome.err()),
            Poll::Pending => Ok(()),
        }
    }

    fn open_page(&mut self, cut: Option<CutShort>) -> Fallible {
        let Some(Arrival { url, content_type, refresh, download, view }) = self.arrival.take()
        else {
            return Ok(());
        };
        let bytes = download.into_bytes();
        match cut {
            Some(cut) if bytes.is_empty() => return Err(cut.to_string().into()),
            Some(cut) => self.broker.report(Report::Incomplete(cut.to_string().into())),
            None => {}
        }
        let fonts = Fonts::new(&self.broker, &self.hub.grants);
        let page = self.page.insert(Page::open(url, &content_type, bytes, view, fonts)?);
        page.refresh(&refresh);
        page.start_scripts(&self.broker, Stores::new(&self.broker, &self.hub.grants));
        Ok(())
    }

    fn stop(&mut self) -> Fallible {
        self.read_document()?;
        if self.arrival.is_some() || !self.outlet.has_settled() || self.is_busy() {
            self.halt = Some(StopPhase::Begun);
            self.broker.set_finishing_stop(true);
            self.loads.abort();
            self.decodes = Decodes::default();
            self.navigations.clear();
            self.open_page(Some(CutShort::Stopped))?;
            if let Some(page) = &mut self.page {
                page.end_scripts();
            }
        }
        Ok(())
    }

    /// Gives the page what has come for it, and does what it asks, until neither has more.
    fn exchange(&mut self) {
        let Some(page) = &mut self.page else { return };
        loop {
            match page.next_effect() {
                Some(Effect::Report(report)) => self.broker.report(report),
                Some(Effect::OpenWindow(url)) => self.broker.open_window(url),
                Some(Effect::Load(..) | Effect::Decode(..) | Effect::Navigate(_))
                    if self.halt == Some(StopPhase::Begun) => {}
                Some(Effect::Load(purpose, request)) => {
                    self.loads.start(purpose, *request, &mut self.hub);
                }
                Some(Effect::Decode(picture, job)) => {
                    self.decodes.start(picture, job, &self.hub);
                }
                Some(Effect::Navigate(navigation)) => {
                    let call = self.broker.navigate(navigation);
                    self.hub.set.watch(Key::Navigation, &call);
                    self.navigations.push(call);
                }
                None => {
                    if let Some((purpose, url, outcome)) = self.loads.next_done() {
                        page.loaded(purpose, url, outcome);
                    } else if let Some((picture, outcome)) = self.decodes.next_done() {
                        page.decoded(picture, outcome);
                    } else {
                        return;
                    }
                }
            }
        }
    }

    fn is_busy(&self) -> bool {
        self.loads.purposes().next().is_some()
            || self.decodes.is_busy()
            || !self.navigations.is_empty()
            || self.page.as_ref().is_some_and(|page| !page.scripts_have_settled())
    }

    /// Takes the page as far towards a frame as is worth it now.
    fn advance(&mut self) -> Fallible {
        let due = self.due.take();
        self.scripts_due = None;
        let is_live = self.framing == Framing::Live;
        if !is_live && self.outlet.has_shown() {
            return Ok(());
        }
        // Scripts run for only one time slice here, so that the broker's messages are read between
        // slices.
        let mut may_run_scripts = true;
        // Each step can ask for more, and a `data:` URL is answered at once.
        while let Some(page) = &mut self.page {
            if page.discover() {
                self.exchange();
                continue;
            }
            let is_first = !page.was_laid_out();
            if is_first && self.loads.purposes().any(Purpose::blocks_rendering) {
                break;
            }
            if std::mem::take(&mut may_run_scripts) && page.run_scripts() {
                self.exchange();
                continue;
            }
            // This comes first so that `load` waits for the fonts, which a script may then draw with.
            if page.follow_styles() {
                self.exchange();
                continue;
            }
            let is_loading = self.loads.purposes().any(Purpose::delays_load_event);
            let is_waiting = self.loads.purposes().next().is_some()
                || self.decodes.is_busy()
                || !self.navigations.is_empty();
            let waiting = match (self.loads.awaits_a_server(), is_waiting) {
                (true, _) => Waiting::ForServers,
                (false, true) => Waiting::ForTheEngine,
                (false, false) => Waiting::No,
            };
            self.scripts_due = page.scripts_due(is_loading || self.decodes.is_busy(), waiting);
            if !page.is_stale() && !is_waiting && page.scripts_have_settled() {
                page.shrink_to_fit();
            }
            if !page.is_stale() {
                return self.show();
            }
            // Even a page that is painted only once is laid out early if it has to wait, since
            // only a layout finds its backgrounds.
            if self.is_busy() && !((is_live || is_first) && self.is_due(due)) {
                break;
            }
            if let Some(page) = &mut self.page {
                page.lay_out();
            }
            self.exchange();
        }
        Ok(())
    }

    /// Whether the wait of `LAYOUT_DELAY` for more loads is over. If not, the loop wakes when it is.
    fn is_due(&mut self, due: Option<Instant>) -> bool {
        let now = Instant::now();
        self.due = Some(due.unwrap_or(now + LAYOUT_DELAY)).filter(|&due| due > now);
        self.due.is_none()
    }

    fn show(&mut self) -> Fallible {
        if self.halt == Some(StopPhase::Begun) && self.framing == Framing::Live {
            self.halt = Some(StopPhase::Over);
            self.broker.set_finishing_stop(false);
        }
        let progress = match self.halt {
            Some(_) => Progress::Stopped,
            None if !self.is_busy() => Progress::Settled,
            None if self.framing == Framing::Live => Progress::Loading,
            None => return Ok(()),
        };
        let Some(page) = &mut self.page else { return Ok(()) };
        let missing = page.check_selectors()?;
        // The broker hears of a frame only later, so these reports come before it too.
        let printout = match &mut self.outlet {
            Outlet::Screen(screen) => screen.show(page, progress, &self.hub).map(|()| None)?,
            Outlet::Pdf { is_sent } => {
                *is_sent = true;
                Some(page.print(progress)?)
            }
        };
        let gaps = if progress == Progress::Loading { Vec::new() } else { page.find_gaps() };
        missing.into_iter().chain(gaps).for_each(|report| self.broker.report(report));
        printout.into_iter().for_each(|printout| self.broker.printed(printout));
        Ok(())
    }
}

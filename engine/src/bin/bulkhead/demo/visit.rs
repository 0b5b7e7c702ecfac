//! Reads a tab's events until its page has settled.

use std::time::Duration;

use engine::{Event, Events, Frame, Location, Progress, Report, Tab};

use crate::Failure;

pub(super) struct Reader {
    pub events: Events,
    pub timeout: Duration,
}

/// What happened in a tab on the way to a settled frame.
pub(super) struct Visit {
    pub location: Option<Location>,
    pub frame: Frame,
    pub reports: Vec<Report>,
}

impl Reader {
    /// The next event of `tab`. The demo works one tab at a time, so any other's crash is a fault.
    pub(super) fn next(&mut self, tab: &Tab) -> Result<Event, Failure> {
        loop {
            match self.events.next_timeout(self.timeout).map_err(|_| "the demo timed out")? {
                event if event.tab() == Some(tab.id()) => return Ok(event),
                Event::TabCrashed { error, .. } => return Err(error.into()),
                _ => {}
            }
        }
    }

    /// Waits for a settled frame that `is_wanted` accepts.
    pub(super) fn until(
        &mut self,
        tab: &Tab,
        is_wanted: impl Fn(&Visit) -> bool,
    ) -> Result<Visit, Failure> {
        let (mut location, mut reports) = (None, Vec::new());
        loop {
            match self.next(tab)? {
                Event::NavigationCommitted { location: new, .. } => {
                    (location, reports) = (Some(new), Vec::new())
                }
                Event::Reported { report, .. } => reports.push(report),
                Event::FrameReady { frame, .. } if frame.page.progress == Progress::Settled => {
                    let visit = Visit { location, frame, reports };
                    if is_wanted(&visit) {
                        return Ok(visit);
                    }
                    Visit { location, reports, .. } = visit;
                }
                Event::TabRefused { error, .. }
                | Event::NavigationFailed { error, .. }
                | Event::PageFailed { error, .. }
                | Event::TabCrashed { error, .. } => return Err(error.into()),
                _ => {}
            }
        }
    }

    pub(super) fn next_page(&mut self, tab: &Tab) -> Result<Visit, Failure> {
        self.until(tab, |visit| visit.location.is_some())
    }
}

impl Visit {
    /// What the page's script shows under this id.
    pub(super) fn shows(&self, id: &str) -> &str {
        let shown = self.reports.iter().find_map(|report| match report {
            Report::Console(_, text) => text.as_raw().strip_prefix(id)?.strip_prefix(": "),
            _ => None,
        });
        shown.unwrap_or("nothing")
    }
}

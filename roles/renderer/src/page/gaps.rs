//! Tells of what the picture lacks, once the page has settled.

use std::iter::successors;

use blitz_dom::{BaseDocument, Node, local_name};
use contracts::Report;
use peniko::kurbo::Rect;

use super::Page;
use super::frame::{HtmlFrame, elements};
use crate::gaps::is_in_picture;

impl Page {
    /// What has not been told of yet.
    pub(crate) fn find_gaps(&mut self) -> Vec<Report> {
        let is_new = self.searched.replace(self.revision) != Some(self.revision);
        let mut reports = if is_new { self.search_frames() } else { Vec::new() };
        self.pictures.gaps().for_each(|what| self.gaps.add(what));
        reports.extend(self.gaps.take().map(|what| Report::Unsupported(what.into())));
        reports
    }

    /// Gives the reports of the blocked iframes that show.
    fn search_frames(&mut self) -> Vec<Report> {
        let picture = self.pictured_area();
        let area = |frame: &HtmlFrame| match frame.host {
            None => picture,
            Some(_) => viewport(&frame.document.borrow()),
        };
        let shows = |frame: &HtmlFrame, iframe| {
            let document = frame.document.borrow();
            is_in_picture(&document, iframe, area(frame)) && !is_speck(&document.tree()[iframe])
        };
        let mut reports = Vec::new();
        for frame in self.frames.values() {
            let mut hosts = successors(frame.host, |(parent, _)| self.frames.get(parent)?.host);
            if !hosts.all(|(parent, iframe)| {
                self.frames.get(&parent).is_some_and(|it| shows(it, iframe))
            }) {
                continue;
            }
            let document = frame.document.borrow();
            self.gaps.search(&document, area(frame));
            if self.view.scripts && frame.host.is_some() && has_scripts(&document) {
                self.gaps.add("a script in an iframe");
            }
            let blocked = self
                .blocked
                .extract_if(.., |&(host, iframe), _| host == frame.id && shows(frame, iframe));
            reports.extend(blocked.map(|(_, url)| Report::FrameBlocked(url.as_str().into())));
        }
        reports
    }
}

/// Pages hide an iframe by making it a pixel large.
fn is_speck(iframe: &Node) -> bool {
    let layout = iframe.final_layout();
    layout.content_box_width().min(layout.content_box_height()) <= 1.0
}

fn viewport(document: &BaseDocument) -> Rect {
    let (width, height) = document.viewport().window_size;
    Rect::new(0.0, 0.0, width.into(), height.into())
}

/// A `<script>` of JSON or of a template's text does not count.
fn has_scripts(document: &BaseDocument) -> bool {
    elements(document, local_name!("script")).any(|(_, script)| {
        let kind = script.attr(local_name!("type")).unwrap_or_default().to_ascii_lowercase();
        kind.is_empty() || kind == "module" || kind.ends_with("script")
    })
}

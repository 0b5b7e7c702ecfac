//! Iframes. One of the page's own origin is a frame in this renderer. Any other is never requested.

use std::iter::successors;
use std::rc::Rc;

use blitz_dom::{Node, NodeId, local_name};
use contracts::{
    Body, ContentType, HistoryStep, LoadError, MAX_IFRAMES, Method, Mode, Navigation, Report,
    Subrequest,
};
use http::header::{CONTENT_TYPE, X_FRAME_OPTIONS};
use url::{Position, Url};

use super::frame::{HtmlFrame, HtmlFrameId};
use super::{Effect, Page, Purpose};
use crate::links::Fetched;

/// Levels of elements that an iframe's document needs to be worth showing.
const MIN_DEPTH: usize = 8;

/// What an iframe's attributes ask for.
#[derive(Clone, PartialEq)]
pub(super) enum Contents {
    Markup(String),
    Url(Url),
}

impl HtmlFrame {
    /// The iframes whose attributes ask for something new.
    fn changed_iframes(&mut self) -> Vec<(HtmlFrameId, NodeId, Contents)> {
        let (document, before) = (self.document.borrow(), std::mem::take(&mut self.iframes));
        let mut changed = Vec::new();
        let notable = self.notable.iter(&document);
        for (id, iframe) in notable.filter(|(_, it)| it.name.local == local_name!("iframe")) {
            let source = iframe.attr(local_name!("src")).filter(|source| !source.is_empty());
            let url = source.and_then(|source| self.resolve_url(source)).map(Contents::Url);
            let markup = iframe.attr(local_name!("srcdoc")).map(|it| Contents::Markup(it.into()));
            let Some(contents) = markup.or(url) else { continue };
            if before.get(&id) != Some(&contents) {
                changed.push((self.id, id, contents.clone()));
            }
            self.iframes.insert(id, contents);
        }
        changed
    }
}

impl Page {
    pub(super) fn find_iframes(&mut self) {
        let changed: Vec<_> =
            self.frames.values_mut().flat_map(HtmlFrame::changed_iframes).collect();
        for (parent, node, contents) in changed {
            match contents {
                Contents::Url(url) if self.is_within(parent, &url) => {}
                Contents::Url(url) => {
                    self.load_iframe(
                        parent,
                        node,
                        Navigation { url, post: None, history: HistoryStep::Replace },
                    );
                }
                Contents::Markup(markup) if self.admit_iframe("about:srcdoc") => {
                    let base = self.frames[&parent].document.borrow().base_url().clone();
                    let content_type = ContentType::parse("text/html;charset=utf-8");
                    // Such a document is never in quirks mode.
                    let markup = format!("<!doctype html>{markup}");
                    let fetched =
                        Fetched { content_type, bytes: markup.into(), ..Fetched::default() };
                    if let Err(error) = self.add_iframe(parent, node, &base, fetched) {
                        self.outbox.report(Report::LoadFailed("about:srcdoc".into(), error));
                    }
                }
                Contents::Markup(_) => {}
            }
        }
    }

    /// Whether `frame` or one around it shows `url`.
    fn is_within(&self, frame: HtmlFrameId, url: &Url) -> bool {
        successors(self.frames.get(&frame), |frame| self.frames.get(&frame.host?.0))
            .any(|frame| frame.url[..Position::AfterQuery] == url[..Position::AfterQuery])
    }

    /// Counts one more document, and reports the first that is too many.
    fn admit_iframe(&mut self, url: &str) -> bool {
        self.iframes += 1;
        if self.iframes == MAX_IFRAMES + 1 {
            self.outbox.report(Report::LoadFailed(url.into(), LoadError::TooManyIframes));
        }
        self.iframes <= MAX_IFRAMES
    }

    pub(super) fn load_iframe(
        &mut self,
        parent: HtmlFrameId,
        node: NodeId,
        navigation: Navigation,
    ) {
        let Navigation { url, post, .. } = navigation;
        self.blocked.remove(&(parent, node));
        if url.scheme() == "about" {
            return;
        }
        let own = &self.top().url;
        let mode = match (url.scheme(), own.scheme()) {
            // A file has no origin. The broker lets a page embed those beneath its directory.
            ("file", "file") => Mode::NoCors,
            _ if url.origin() == own.origin() => Mode::SameOrigin,
            _ => return drop(self.blocked.insert((parent, node), url)),
        };
        let mut request = Subrequest { mode, ..Subrequest::embed(url) };
        if let Some((content_type, data)) = post {
            request.method = Method(http::Method::POST);
            request.headers.extend(content_type.as_raw().parse().map(|it| (CONTENT_TYPE, it)));
            request.body = Some(Body::Inline(data));
        }
        if self.admit_iframe(request.url.as_str()) {
            self.outbox.push(Effect::Load(Purpose::Iframe(parent, node), request.into()));
        }
    }

    pub(super) fn add_iframe(
        &mut self,
        parent: HtmlFrameId,
        node: NodeId,
        url: &Url,
        fetched: Fetched,
    ) -> Result<(), LoadError> {
        let options =
            fetched.head().into_iter().flat_map(|head| head.headers.get_all(X_FRAME_OPTIONS));
        if options.into_iter().any(|value| value.as_bytes().eq_ignore_ascii_case(b"deny")) {
            return Err(LoadError::Forbidden);
        }
        if fetched.content_type.is_attachment {
            return Err(LoadError::WrongType);
        }
        let Some(host) = self.frames.get(&parent) else { return Ok(()) };
        let outer = Rc::clone(&host.document);
        let is_iframe = |node: &Node| {
            node.flags.is_in_document()
                && node.data.is_element_with_tag_name(&local_name!("iframe"))
        };
        if !outer.borrow().get_node(node).is_some_and(is_iframe) {
            return Ok(());
        }
        // Painting recurses through an iframe, so its document shares the limit on depth.
        let depth = host.depth.saturating_sub(outer.borrow().node_chain(node).len());
        if depth < MIN_DEPTH {
            return Err(LoadError::TooDeep);
        }
        self.newest_frame.0 += 1;
        let url = fetched.base().unwrap_or(url).clone();
        let mut frame =
            HtmlFrame::new(self.newest_frame, url, depth, &self.view, &self.fonts.borrow());
        frame.host = Some((parent, node));
        let inner = Rc::clone(&frame.document);
        self.fill(frame, &fetched.content_type, fetched.bytes).map_err(|_| LoadError::WrongType)?;
        outer.borrow_mut().mutate().set_sub_document(node, Box::new(inner));
        Ok(())
    }
}

//! The viewport: its size, where it is in the page, and what a frame of it shows.

use blitz_dom::{BaseDocument, Node, NodeId};
use contracts::{Framing, Input, PageState, Point, Presentation, Progress, Scale, Size};
use peniko::kurbo::{Rect, Vec2};
use percent_encoding::percent_decode_str;
use style::computed_values::background_attachment::single_value::T as Attachment;
use style::computed_values::position::T as Position;
use url::Url;

use super::frame::{HtmlFrameId, viewport};
use super::{Page, Stale, View};
use crate::paint::{PaintRequest, Tiling};

/// The farthest that a page scrolls, in pixels. Layout uses `f32`, which is not exact beyond this.
const MAX_EXTENT: f32 = (1 << 24) as f32;

/// A place to scroll to, which can move or come within reach as the page loads.
pub(super) enum Anchor {
    Place(Point),
    Fragment(String),
}

impl Anchor {
    pub(super) fn first(view: &View, url: &Url) -> Option<Self> {
        view.scroll.map(Self::Place).or_else(|| Some(Self::Fragment(url.fragment()?.into())))
    }
}

impl Page {
    pub(crate) fn input(&mut self, input: Input) {
        self.announce_layout();
        match input {
            Input::Resize(size) => {
                self.view.viewport = size;
                self.top().document.borrow_mut().set_viewport(viewport(&self.view));
                self.invalidate(Stale::Layout);
            }
            Input::Scroll(by) => {
                let Point { x, y } = self.scroll();
                self.anchor = None;
                self.scroll_to(Point { x: x.saturating_add(by.x), y: y.saturating_add(by.y) });
            }
            Input::Click(place) => self.click(place),
            Input::Jump(url, place) => self.jump(url, Anchor::Place(place)),
        }
    }

    /// Goes to another place in the same document.
    pub(super) fn jump(&mut self, url: Url, anchor: Anchor) {
        self.announce_jump(&url);
        self.frames.entry(HtmlFrameId::TOP).and_modify(|top| top.url = url);
        self.anchor = Some(anchor);
        // `:target` may match another element now. The layout goes to the anchor.
        self.invalidate(Stale::Elements);
    }

    /// Without an anchor, it only keeps the viewport inside the page.
    pub(super) fn return_to_anchor(&mut self) {
        let place = match &self.anchor {
            Some(Anchor::Place(place)) => Some(*place),
            Some(Anchor::Fragment(name)) => find_fragment(&self.top().document.borrow(), name),
            None => None,
        };
        self.scroll_to(place.unwrap_or_else(|| self.scroll()));
    }

    fn scroll(&self) -> Point {
        let scroll = self.top().document.borrow().viewport_scroll();
        Point { x: scroll.x as i32, y: scroll.y as i32 }
    }

    fn scroll_to(&self, Point { x, y }: Point) {
        let scrolls = matches!(self.view.framing, Framing::Live | Framing::Viewport);
        if scrolls && self.view.presentation.selector.is_none() {
            let ((width, height), viewport) = (self.extent(), self.view.viewport);
            let x = f64::from(x).clamp(0.0, width.saturating_sub(viewport.width()).into());
            let y = f64::from(y).clamp(0.0, height.saturating_sub(viewport.height()).into());
            self.top().document.borrow_mut().set_viewport_scroll(blitz_dom::Point { x, y });
        }
    }

    /// The whole page's width and height.
    pub(super) fn extent(&self) -> (u32, u32) {
        let document = self.top().document.borrow();
        document.try_root_element().map(Node::final_layout).map_or((0, 0), |root| {
            let side = |own: f32, overflow| own.max(overflow).min(MAX_EXTENT).ceil() as u32;
            let overflow = root.scrollable_overflow_rect;
            (side(root.size.width, overflow.right), side(root.size.height, overflow.bottom))
        })
    }

    pub(crate) fn state(&self, progress: Progress) -> PageState {
        let mut state = PageState::new(progress);
        (state.scroll, state.height) = (self.scroll(), self.extent().1);
        (state.title, state.meta) = (self.summary.title.clone(), self.summary.meta.clone());
        state.selected = self.subject().map(|(_, size)| size);
        state
    }

    /// The corner and the size of what a frame shows, in CSS pixels.
    fn frame_in_viewport(&self) -> (Vec2, Size) {
        let View { viewport, framing, .. } = self.view;
        self.subject().unwrap_or_else(|| match framing {
            Framing::FullPage => (Vec2::ZERO, viewport.grown_to(self.extent().1)),
            Framing::Live | Framing::Viewport | Framing::Sheets => (Vec2::ZERO, viewport),
        })
    }

    /// The part of the page that is in the picture. In a tab or a PDF that is all of it.
    pub(super) fn pictured_area(&self) -> Rect {
        let ((corner, size), scroll) = (self.frame_in_viewport(), self.scroll());
        let origin = (corner + Vec2::new(scroll.x.into(), scroll.y.into())).to_point();
        let area =
            Rect::from_origin_size(origin, (f64::from(size.width()), f64::from(size.height())));
        let (width, height) = self.extent();
        match self.view.framing {
            Framing::Live | Framing::Sheets => {
                area.union(Rect::new(0.0, 0.0, width.into(), height.into()))
            }
            Framing::Viewport | Framing::FullPage => area,
        }
    }

    pub(crate) fn shot(&mut self) -> PaintRequest<'_> {
        let (scroll, View { framing, presentation, .. }) = (self.scroll(), &self.view);
        let (corner, size) = self.frame_in_viewport();
        let &Presentation { scale, is_transparent, .. } = presentation;
        let document = &self.frames[&HtmlFrameId::TOP].document;
        let cut = match framing {
            _ if corner != Vec2::ZERO || scale != Scale::default() => Tiling::Pinned,
            _ if document.borrow().tree().iter().any(|(_, node)| is_pinned(node)) => Tiling::Pinned,
            Framing::Live => Tiling::Bands,
            Framing::Viewport | Framing::FullPage | Framing::Sheets => Tiling::Whole,
        };
        PaintRequest {
            document,
            pictures: &mut self.pictures,
            gaps: &mut self.gaps,
            size: contracts::scaled(size, scale),
            scroll,
            corner,
            scale: scale.get().into(),
            is_transparent,
            cut,
            recording: None,
        }
    }
}

/// Whether it is drawn relative to the viewport. In Blitz a sticky box scrolls like any other.
fn is_pinned(node: &Node) -> bool {
    node.primary_styles().is_some_and(|styles| {
        let attachments = &styles.get_background().background_attachment.0;
        (styles.clone_position() == Position::Fixed || attachments.contains(&Attachment::Fixed))
            && !styles.clone_display().is_none()
    })
}

/// The element that a URL's fragment names.
pub(super) fn fragment_target(document: &BaseDocument, fragment: &str) -> Option<NodeId> {
    let decoded = percent_decode_str(fragment).decode_utf8_lossy();
    let mut names = [fragment, &decoded].into_iter().filter(|name| !name.is_empty());
    names.find_map(|name| document.get_fragment_target(name))
}

/// Where to scroll to for a URL's fragment.
pub(crate) fn find_fragment(document: &BaseDocument, fragment: &str) -> Option<Point> {
    let Some(target) = fragment_target(document, fragment) else {
        return (fragment.is_empty() || fragment.eq_ignore_ascii_case("top")).then(Point::default);
    };
    // An empty anchor has no box, so the nearest one around it stands in.
    let mut around = document.node_chain(target).into_iter();
    let bounds = around.find_map(|id| markup::guard::bounds(document, id))?;
    Some(Point { x: 0, y: (bounds.y + document.viewport_scroll().y).round() as i32 })
}

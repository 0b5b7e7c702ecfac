//! Measures the elements of an inline SVG, as scripts ask.

use std::rc::Rc;

use blitz_dom::{BaseDocument, NodeId};
use markup::guard::{self, MAX_DEPTH};
use peniko::kurbo::{Affine, Rect, Shape, Vec2};
use scripting::{SvgAnswer, SvgQuestion};

use super::element::{Axis, Element};
use super::shapes;
use super::text::Characters;
use crate::fonts::Fonts;

/// Bytes of attributes that one [`Geometry`] reads. `<use>` can make a small SVG stand for billions
/// of elements.
const MAX_WORK: usize = 32 << 20;

/// The bytes that an element counts as, and a character of text.
const NODE_WORK: usize = 128;

/// The elements whose children are drawn.
const CONTAINERS: [&str; 5] = ["a", "g", "svg", "switch", "symbol"];

/// What is drawn where it stands.
const DRAWN: [&str; 15] = [
    "a",
    "circle",
    "ellipse",
    "foreignObject",
    "g",
    "image",
    "line",
    "path",
    "polygon",
    "polyline",
    "rect",
    "svg",
    "switch",
    "text",
    "use",
];

/// The document's styles and layout must be up to date.
pub(in crate::page) fn measure(
    document: &BaseDocument,
    id: NodeId,
    question: SvgQuestion,
    fonts: &mut Fonts,
) -> SvgAnswer {
    let mut geometry = Geometry::new(fonts);
    let numbers = Element::at(document, id).and_then(|element| geometry.answer(&element, question));
    SvgAnswer { numbers: numbers.unwrap_or_default(), unsupported: geometry.unsupported }
}

pub(super) struct Geometry<'a> {
    fonts: &'a mut Fonts,
    work_left: usize,
    /// Levels of elements that are being measured, through `<use>`.
    depth: usize,
    /// What has made a result inexact.
    unsupported: Option<&'static str>,
}

impl<'a> Geometry<'a> {
    pub(super) fn new(fonts: &'a mut Fonts) -> Self {
        Self { fonts, work_left: MAX_WORK, depth: 0, unsupported: None }
    }

    fn answer(&mut self, element: &Rc<Element<'_>>, question: SvgQuestion) -> Option<Vec<f64>> {
        let sides = |it: Rect| vec![it.x0, it.y0, it.width(), it.height()];
        let is_shown = element.node.primary_styles().is_some()
            && element.node.flags.is_in_document()
            && element.lineage().all(Element::is_displayed);
        Some(match question {
            SvgQuestion::Bounds if is_shown => sides(self.bounds(element)?),
            SvgQuestion::ClientRect if is_shown => {
                sides(self.screen_matrix(element).transform_rect_bbox(self.bounds(element)?))
            }
            SvgQuestion::CharacterCount if is_shown => {
                vec![Characters::of(element)?.count() as f64]
            }
            SvgQuestion::TextLength(units) if is_shown => {
                vec![Characters::of(element)?.length(units, self.fonts)]
            }
            SvgQuestion::PathLength => vec![shapes::length(&shapes::outline(element)?)],
            SvgQuestion::PointAt(distance) => {
                let point = shapes::point_at(&shapes::outline(element)?, distance);
                vec![point.x, point.y]
            }
            SvgQuestion::ToViewport => {
                self.ancestor_matrix(element, |it| it.tag == "svg").as_coeffs().into()
            }
            SvgQuestion::ToScreen => self.screen_matrix(element).as_coeffs().into(),
            SvgQuestion::Length(name) => {
                let axis = match &*name {
                    "r" => Axis::Diagonal,
                    _ if name == "height" || name.contains('y') => Axis::Y,
                    _ => Axis::X,
                };
                vec![element.length(&name, axis)?]
            }
            _ => return None,
        })
    }

    /// From an element's own units to its parent's.
    pub(super) fn transform(&mut self, element: &Rc<Element<'_>>) -> Affine {
        element.transform(|| self.bounds(element))
    }

    /// From an element's units to those around the nearest ancestor that `is_last`, or the root.
    fn ancestor_matrix(
        &mut self,
        element: &Rc<Element<'_>>,
        is_last: fn(&Element<'_>) -> bool,
    ) -> Affine {
        let mut total = Affine::IDENTITY;
        for (index, it) in std::iter::successors(Some(element), |it| it.parent.as_ref()).enumerate()
        {
            total = self.transform(it) * shapes::viewport_transform(it) * total;
            if index > 0 && is_last(it) {
                break;
            }
        }
        total
    }

    fn screen_matrix(&mut self, element: &Rc<Element<'_>>) -> Affine {
        let root = element.lineage().last().unwrap_or(element).node;
        let inset = root.final_layout().border + root.final_layout().padding;
        let corner = guard::bounds(element.document, root.id)
            .map(|it| Vec2::new(it.x + f64::from(inset.left), it.y + f64::from(inset.top)));
        Affine::translate(corner.unwrap_or_default()) * self.ancestor_matrix(element, |_| false)
    }

    /// The box around what it fills, in its own units. `None` if there is nothing.
    fn bounds(&mut self, element: &Rc<Element<'_>>) -> Option<Rect> {
        if self.work_left == 0 || self.depth == MAX_DEPTH {
            self.unsupported = Some("measuring an SVG that is this large or deep");
            return None;
        }
        self.spend(element.attributes.values().map(|it| it.len()).sum());
        self.spend(NODE_WORK * (1 + element.node.children.len()));
        self.depth += 1;
        let bounds = match element.tag {
            "foreignObject" | "image" => Some(element.area()),
            "text" | "textPath" | "tspan" => Characters::of(element).and_then(|characters| {
                self.spend(NODE_WORK * characters.size());
                if characters.is_bent() {
                    self.unsupported =
                        Some("measuring SVG text that is turned, stretched or on a path");
                }
                characters.bounds(self.fonts)
            }),
            "use" => self.used(element).map(|it| it + element.area().origin().to_vec2()),
            tag if CONTAINERS.contains(&tag) => {
                let drawn = element.children().filter(|it| DRAWN.contains(&it.tag));
                let drawn = drawn.take(if tag == "switch" { 1 } else { usize::MAX });
                drawn.filter_map(|it| self.placed(&it)).reduce(|a, b| a.union(b))
            }
            _ => shapes::outline(element).filter(|it| !it.is_empty()).map(|it| it.bounding_box()),
        };
        self.depth -= 1;
        bounds
    }

    fn spend(&mut self, work: usize) {
        self.work_left = self.work_left.saturating_sub(work);
    }

    fn used(&mut self, user: &Rc<Element<'_>>) -> Option<Rect> {
        let id = user.document.get_element_by_id(user.get("href")?.strip_prefix('#')?)?;
        let is_cycle = user.lineage().any(|it| it.node.id == id);
        self.placed(&user.child(id).filter(|_| !is_cycle)?)
    }

    /// Its box in its parent's units, if it counts towards the parent's own.
    fn placed(&mut self, element: &Rc<Element<'_>>) -> Option<Rect> {
        let bounds = element.is_displayed().then(|| self.bounds(element))??;
        let needs_area =
            matches!(element.tag, "circle" | "ellipse" | "foreignObject" | "image" | "rect");
        let transform = element.transform(|| Some(bounds)) * shapes::viewport_transform(element);
        (!needs_area || !bounds.is_zero_area()).then(|| transform.transform_rect_bbox(bounds))
    }
}
